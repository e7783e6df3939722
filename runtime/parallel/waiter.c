/* Waiting for a group: running its tasks, helping with their forks, and sleeping. */
#include "runtime/idle.h"
#include "runtime/parallel/group.h"
#include "runtime/parallel/hold.h"
#include "runtime/parallel/split.h"
#include "runtime/publish.h"
#include "runtime/steal.h"

/* A latent frame counts as forked in its lane's present scope, so none may see the scope change. */
static bool publish_all(struct filch_lane *lane, filch_frame *cursor) {
  if (!cursor->chunk) return false;
  for (filch_frame *boundary; (boundary = LOAD(&lane->boundary, RELAXED)) != cursor;) {
    filch_lane_raise_attention(lane);
    filch_lane_publish(lane, cursor);
    if (LOAD(&lane->boundary, RELAXED) == boundary) return false;
  }
  return true;
}

static bool has_only_running_tasks(const filch_group *group) {
  return !filch_group_is_done(group) && !filch_group_has_tasks(group);
}

/* A thread that is waiting for a group. */
struct waiter {
  filch_group *group;
  struct filch_lane *lane;
  bool may_steal; /* false if it lacked the memory to change its scope */
};

static struct filch_subset helpers_of(const filch_group *group) {
  return filch_subset_copy(&group->helpers); /* against begin_slow_task and enrol_as_helper */
}

/* Takes a fork that descends from a task that a worker is running. */
static bool steal_descendant(const struct waiter *waiter, bool insist, struct filch_job *fork) {
  struct filch_subset helpers = helpers_of(waiter->group);
  return waiter->may_steal &&
         filch_steal_among(waiter->lane, &helpers, &waiter->group->root, insist, fork);
}

/* A spawn, the end of the last run and the publication of a descendant all end the sleep. */
static bool sleep_or_steal(const struct waiter *waiter, struct filch_job *fork) {
  filch_group *group = waiter->group;
  uint32_t ticket = filch_gate_ticket(&group->news);
  STORE(&waiter->lane->sleeps_on, &group->root, RELAXED); /* like a joiner, it is not stalled */
  FETCH_ADD(&group->pool->sleeping_joiners, 1, SEQ_CST);  /* against wake_joiners_above */
  struct filch_subset helpers = helpers_of(group);
  filch_ask_lanes(group->pool, &helpers, waiter->lane);
  bool stole = steal_descendant(waiter, true, fork);
  RACE_POINT("group sleep");
  if (!stole && has_only_running_tasks(group)) filch_gate_wait(&group->news, ticket, FILCH_FOREVER);
  FETCH_SUB(&group->pool->sleeping_joiners, 1, RELAXED);
  STORE(&waiter->lane->sleeps_on, NULL, RELAXED);
  return stole;
}

/* Returns with a fork to run, or else when the group may have changed. */
static bool await_news(const struct waiter *waiter, struct filch_job *fork) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(waiter->group->pool));
  do {
    if (filch_group_is_done(waiter->group)) return false;
    if (!filch_spin_may_probe(&spin)) continue;
    if (filch_group_has_tasks(waiter->group)) return false;
    bool insist = filch_spin_elapsed(&spin) >= FILCH_STEAL_PATIENCE;
    if (steal_descendant(waiter, insist, fork)) return true;
  } while (filch_spin_again(&spin));
  return sleep_or_steal(waiter, fork);
}

static void help_until_done(const struct waiter *waiter) {
  while (!filch_group_is_done(waiter->group)) {
    struct filch_job fork;
    if (filch_group_has_tasks(waiter->group)) {
      filch_group_run_tasks(waiter->group);
    } else if (await_news(waiter, &fork)) {
      filch_run_stolen(waiter->lane, fork, filch_lane_cursor(waiter->lane));
    }
  }
}

static void help_while_awaited(const struct waiter *helper) {
  while (LOAD(&helper->group->waiters, RELAXED) && filch_group_run_tasks(helper->group)) {
  }
}

/*
 * The scope tells the forks of the tasks that `help` runs which group they belong to.
 * Untested order (scope): as in filch_run_stolen, but no scenario waits in a new chunk.
 */
static void in_scope_of(filch_group *group, filch_frame *frame,
                        void (*help)(const struct waiter *)) {
  struct filch_lane *lane = filch_current_lane;
  struct waiter waiter = {group, lane, publish_all(lane, frame)};
  if (!waiter.may_steal) {
    help(&waiter);
    return;
  }
  filch_frame *outer_scope = LOAD(&lane->scope, RELAXED);
  filch_group_put_in_frame(group, frame);
  filch_frame_hold(lane, frame, filch_group_scope);
  STORE(&lane->scope, frame, RELEASE); /* to rescuers */
  help(&waiter);
  STORE(&lane->scope, outer_scope, RELEASE);
  filch_frame_let_go(lane, frame);
}

static void accept_invitation(void *payload, filch_frame *cursor) {
  filch_group *group;
  __builtin_memcpy((void *)&group, payload, sizeof(filch_group *));
  in_scope_of(group, cursor, help_while_awaited);
}

/* Whoever waits for the caller may take only forks, so one fork invites it to run tasks too. */
static void await(void *context, filch_frame *frame) {
  filch_group *group = context;
  struct filch_lane *lane = filch_current_lane;
  bool invites = LOAD(&lane->scope, RELAXED) && filch_group_has_tasks(group);
  filch_frame *cursor = frame;
  FETCH_ADD(&group->waiters, 1, RELAXED);
  if (invites) {
    filch_group_put_in_frame(group, frame);
    cursor = filch_frame_fork(frame, accept_invitation);
  }
  in_scope_of(group, cursor, help_until_done);
  FETCH_SUB(&group->waiters, 1, RELAXED);
  if (invites) filch_frame_join(frame);
  lane->frames.hint = frame;
  filch_group_withdraw(group);
}

void filch_group_await(filch_group *group) { filch_split_enter(group->pool, await, group); }
