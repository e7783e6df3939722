/* How a group asks its pool for workers: with one entry, at most, in the pool's queue of pieces. */
#include "runtime/idle.h"
#include "runtime/job.h"
#include "runtime/parallel/group.h"
#include "runtime/search.h"

/* A worker that has caught up with a spawner stays off its cache lines for this long. */
#define BACK_OFF (4 * MICROSECONDS)

/* Nobody is likely to be spawning once there is a waiter. */
static void back_off(const filch_group *group) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(group->pool));
  while (!LOAD(&group->waiters, RELAXED) && filch_spin_elapsed(&spin) < BACK_OFF &&
         filch_spin_again(&spin)) {
  }
}

/* Untested order (scope): as in filch_run_stolen, but no scenario rescues under a new record. */
static void run_a_turn(void *payload, filch_frame *cursor) {
  (void)cursor;
  filch_group *group = payload;
  struct filch_lane *lane = filch_current_lane;
  filch_frame *outer_scope = LOAD(&lane->scope, RELAXED);
  STORE(&lane->scope, &group->root, RELEASE); /* to rescuers */
  filch_lane_raise_attention(lane);           /* so that the first fork wakes a sleeping waiter */
  bool has_more = filch_group_run_tasks(group);
  STORE(&lane->scope, outer_scope, RELEASE);
  if (!has_more) back_off(group);
}

/* This unlists the group and then looks for tasks; a push does the reverse. */
static void serve(void *context) {
  filch_group *group = context;
  RACE_POINT("group unlist");
  STORE(&group->is_listed, false, SEQ_CST);
  if (filch_group_has_tasks(group)) {
    filch_job_run(group->pool, run_a_turn, group, FILCH_FIRST_FORK_LATENT);
  }
  if (!filch_is_inherited(group->generation)) filch_group_release(group);
}

/* Without memory for the queue, entries go on a stack that needs none. */
static void overflow(filch_group *group) {
  _Atomic(filch_group *) *stack = &group->pool->group_records.overflow;
  group->next_overflow = LOAD(stack, RELAXED);
  while (!CAS(stack, &group->next_overflow, group, SEQ_CST, RELAXED)) { /* as for a push */
  }
}

static void enter(filch_group *group) {
  struct filch_job entry = {serve, group};
  if (filch_queue_push(&group->pool->pieces, entry, FILCH_QUEUE_UNBOUNDED) != FILCH_PUSH_DONE) {
    overflow(group);
  }
}

void filch_group_list(filch_group *group) {
  if (EXCHANGE(&group->is_listed, true, SEQ_CST)) return;
  filch_group_hold(group);
  enter(group);
  /* Nobody else would take the entry if the pool has just ended. */
  if (UNLIKELY(filch_group_is_orphan(group))) filch_groups_discard_entries(group->pool);
}

bool filch_take_overflowed_group(filch_pool *pool, struct filch_job *job) {
  filch_group *group = EXCHANGE(&pool->group_records.overflow, NULL, SEQ_CST);
  if (!group) return false;
  bool has_others = group->next_overflow;
  for (filch_group *newer; group->next_overflow; enter(newer)) {
    newer = group;
    group = newer->next_overflow;
  }
  if (has_others) filch_supply(pool, FILCH_DEMAND_PIECE);
  *job = (struct filch_job){serve, group};
  return true;
}

static bool take_entry(filch_pool *pool, struct filch_job *job) {
  /* Against filch_group_list. Taking is not sequentially consistent, and could miss its entry. */
  if (!filch_search_sees_shared_pieces(pool, FILCH_SIGHTED_OFFER)) return false;
  struct filch_queue_reader reader = {0};
  bool took = filch_take_piece(pool, &reader, job);
  filch_queue_release_reader(&pool->pieces, &reader);
  return took;
}

static void take_entries(filch_pool *pool, bool finishes_tasks) {
  for (struct filch_job job; take_entry(pool, &job);) {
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

void filch_groups_serve_all(filch_pool *pool) { take_entries(pool, true); }

void filch_groups_discard_entries(filch_pool *pool) { take_entries(pool, false); }
