/* Waiting for a group: running its tasks, helping with their forks, and sleeping. */
#include "runtime/algorithms/split.h"
#include "runtime/fork/publish.h"
#include "runtime/fork/steal.h"
#include "runtime/group/group.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/wait.h"

static bool has_only_running_tasks(const filch_group *group) {
  return !filch_group_is_done(group) && !filch_group_has_tasks(group);
}

/* A thread that is waiting for a group. */
struct waiter {
  filch_group *group;
  struct filch_lane *lane;
  bool may_steal; /* false if it lacked the memory to change its scope */
};

/* One wait for a group that has only running tasks. */
struct pause {
  const struct waiter *waiter;
  bool is_sleeper; /* it has said which group it sleeps on */
  bool stole;
  struct filch_job fork;
};

static struct filch_subset helpers_of(const filch_group *group) {
  return filch_subset_copy(&group->helpers); /* against run_in_context and enrol_as_helper */
}

/* Takes a fork that descends from a task that a worker is running. */
static bool steal_descendant(const struct waiter *waiter, bool insist, struct filch_job *fork) {
  struct filch_subset helpers = helpers_of(waiter->group);
  return waiter->may_steal &&
         filch_steal_among(waiter->lane, &helpers, &waiter->group->root, insist, fork);
}

static bool poll_helpers(void *context, struct filch_spin *spin) {
  struct pause *pause = context;
  const filch_group *group = pause->waiter->group;
  if (filch_group_is_done(group)) return true;
  if (!filch_spin_may_probe(spin)) return false;
  if (filch_group_has_tasks(group)) return true;
  bool insist = filch_spin_elapsed(spin) >= FILCH_STEAL_PATIENCE;
  pause->stole = steal_descendant(pause->waiter, insist, &pause->fork);
  return pause->stole;
}

/* A spawn, the end of the last run and the publication of a descendant all end the sleep. */
static bool has_news(void *context) {
  struct pause *pause = context;
  if (pause->is_sleeper) return true; /* it has been woken, and polling is cheaper than this look */
  pause->is_sleeper = true;
  filch_group *group = pause->waiter->group;
  struct filch_lane *lane = pause->waiter->lane;
  STORE(&lane->sleeps_on, &group->root, RELAXED);        /* like a joiner, it is not stalled */
  FETCH_ADD(&group->pool->sleeping_joiners, 1, SEQ_CST); /* against wake_joiners_above */
  struct filch_subset helpers = helpers_of(group);
  filch_ask_lanes(group->pool, &helpers, lane);
  pause->stole = steal_descendant(pause->waiter, true, &pause->fork);
  RACE_POINT("group sleep");
  return pause->stole || !has_only_running_tasks(group);
}

static void help_running_tasks(const struct waiter *waiter) {
  filch_group *group = waiter->group;
  struct pause pause = {.waiter = waiter};
  filch_wait(&(struct filch_wait){.poll = poll_helpers,
                                  .is_ready = has_news,
                                  .arg = &pause,
                                  .gate = &group->news,
                                  .timeout_ns = FILCH_FOREVER,
                                  .joins_in = group->pool});
  if (pause.is_sleeper) {
    FETCH_SUB(&group->pool->sleeping_joiners, 1, RELAXED);
    STORE(&waiter->lane->sleeps_on, NULL, RELAXED);
  }
  if (pause.stole) {
    filch_help_with_stolen(waiter->lane, pause.fork, filch_lane_cursor(waiter->lane));
  }
}

static void help_until_done(const struct waiter *waiter) {
  while (!filch_group_is_done(waiter->group)) {
    if (filch_group_has_tasks(waiter->group)) {
      filch_group_run_tasks(waiter->group);
    } else {
      help_running_tasks(waiter);
    }
  }
}

static void accept_invitation(void *payload, filch_frame *cursor) {
  (void)cursor;
  filch_group *group;
  __builtin_memcpy((void *)&group, payload, sizeof(filch_group *));
  while (LOAD(&group->waiters, RELAXED) && filch_group_run_tasks(group)) {
  }
}

/* Whoever waits for the caller may take only forks, so one fork invites it to run tasks too. */
static void await(void *context, filch_frame *frame) {
  filch_group *group = context;
  struct filch_lane *lane = filch_current_lane;
  bool invites = LOAD(&lane->scope, RELAXED) && filch_group_has_tasks(group);
  filch_frame *cursor = frame;
  FETCH_ADD(&group->waiters, 1, RELAXED);
  if (invites) {
    __builtin_memcpy(frame->payload, (void *)&group, sizeof(filch_group *));
    cursor = filch_frame_fork(frame, accept_invitation);
  }
  help_until_done(&(struct waiter){group, lane, filch_lane_publish_all(lane, cursor)});
  FETCH_SUB(&group->waiters, 1, RELAXED);
  if (invites) filch_frame_join(frame);
  lane->frames.hint = frame;
}

void filch_group_await(filch_group *group) {
  struct filch_worker *worker = filch_current_worker;
  const filch_group *outer = worker ? LOAD(&worker->awaited_group, RELAXED) : NULL;
  if (worker) STORE(&worker->awaited_group, group, RELAXED);
  filch_split_enter(group->pool, await, group);
  if (worker) STORE(&worker->awaited_group, outer, RELAXED);
}
