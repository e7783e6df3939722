/* How a group asks its pool for workers: with one entry, at most, in the pool's queue of posted
 * jobs. */
#include "runtime/group/group.h"
#include "runtime/pool/idle.h"
#include "runtime/scheduler/job.h"
#include "runtime/sync/spin.h"

/* A worker that has caught up with a spawner stays off its cache lines for this long. */
#define BACK_OFF (4 * MICROSECONDS)

/* Nobody is likely to be spawning once there is a waiter. */
static void back_off(const filch_group *group) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(group->pool));
  while (!LOAD(&group->waiters, RELAXED) && filch_spin_elapsed(&spin) < BACK_OFF &&
         filch_spin_again(&spin)) {
  }
}

static void run_a_turn(void *payload, filch_frame *cursor) {
  (void)cursor;
  filch_group *group = payload;
  struct filch_slot *slot = filch_current_slot;
  filch_frame *outer_frame = LOAD(&slot->stolen_frame, RELAXED);
  STORE(&slot->stolen_frame, &group->root.frame, RELEASE); /* to forcing thieves */
  filch_slot_request_steal(slot); /* so that the first fork wakes a sleeping waiter */
  bool has_more = filch_group_run_tasks(group);
  STORE(&slot->stolen_frame, outer_frame, RELEASE);
  if (!has_more) back_off(group);
}

/* This unlists the group and then looks for tasks; a push does the reverse. */
static void serve(void *context) {
  filch_group *group = context;
  RACE_POINT("group unlist");
  STORE(&group->is_listed, false, SEQ_CST);
  if (filch_group_has_tasks(group)) {
    filch_job_run(group->pool, run_a_turn, group, FILCH_FIRST_FORK_PRIVATE);
  }
  if (!filch_is_inherited(group->generation)) filch_group_release(group);
}

void filch_groups_drain(filch_pool *pool, bool finishes_tasks) {
  for (struct filch_job job; filch_posted_pop(pool, &job);) {
    if (job.fn != serve) {
      job.fn(job.arg);
      continue;
    }
    filch_group *group = job.arg;
    if (finishes_tasks && filch_group_has_tasks(group)) filch_group_await(group);
    STORE(&group->is_listed, false, SEQ_CST);
    filch_group_release(group);
  }
}

void filch_group_list(filch_group *group) {
  if (EXCHANGE(&group->is_listed, true, SEQ_CST)) return;
  filch_group_hold(group);
  group->post.job = (struct filch_job){serve, group};
  filch_post(group->pool, &group->post);
  if (UNLIKELY(filch_group_is_orphan(group))) filch_groups_drain(group->pool, false);
}
