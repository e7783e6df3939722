/* The ways into a pool from code that has no cursor: FILCH_RUN, filch_join and filch_spawn. */
#include "runtime/base/status.h"
#include "runtime/scheduler/job.h"
#include "runtime/sources/injector.h"

void filch_frame_enter(filch_pool *pool, filch_frame_fn *root, void *payload) {
  filch_job_enter(pool, root, payload, FILCH_FIRST_FORK_PUBLISHED);
}

static void run_job(void *payload, filch_frame *cursor) {
  (void)cursor;
  struct filch_job job;
  __builtin_memcpy(&job, payload, sizeof job);
  job.fn(job.arg);
}

static inline void join_at(struct filch_lane *lane, filch_frame *frame, struct filch_job a,
                           struct filch_job b) {
  __builtin_memcpy(frame->payload, &b, sizeof b);
  lane->frames.hint = filch_frame_fork(frame, run_job);
  a.fn(a.arg);
  bool stolen = filch_frame_join(frame);
  lane->frames.hint = frame;
  if (!stolen) b.fn(b.arg);
}

static void join_pair(void *payload, filch_frame *cursor) {
  const struct filch_job *pair = payload;
  if (pair[0].fn && pair[1].fn) {
    join_at(filch_current_lane, cursor, pair[0], pair[1]);
    return;
  }
  filch_fail_null(pair[0].fn ? "b" : "a");
  const struct filch_job *other = &pair[pair[0].fn ? 0 : 1];
  if (other->fn) other->fn(other->arg);
}

__attribute__((noinline)) static void enter_and_join(filch_pool *pool, void (*a)(void *),
                                                     void *a_arg, void (*b)(void *), void *b_arg) {
  struct filch_job pair[] = {{a, a_arg}, {b, b_arg}};
  filch_frame_enter(pool, join_pair, pair);
}

void filch_join(filch_pool *pool, void (*a)(void *), void *a_arg, void (*b)(void *), void *b_arg) {
  struct filch_lane *lane = filch_lane_in(pool);
  if (LIKELY(lane && a && b && filch_frame_is_cursor(lane->frames.hint))) {
    join_at(lane, lane->frames.hint, (struct filch_job){a, a_arg}, (struct filch_job){b, b_arg});
  } else {
    enter_and_join(pool, a, a_arg, b, b_arg);
  }
}

static filch_status spawn_from_outside(filch_pool *pool, struct filch_job job) {
  filch_status status;
  do {
    /* A worker that failed to start gets another chance. */
    if (UNLIKELY(filch_crew_is_below_core(pool)) &&
        filch_crew_hire(pool, FILCH_HIRE_BELOW_CORE, job) == FILCH_OK) {
      return FILCH_OK;
    }
    status = filch_inject(pool, job, FILCH_QUEUE_UNBOUNDED);
    if (status == FILCH_NO_THREAD) status = filch_crew_hire(pool, FILCH_HIRE_BELOW_ONE, job);
  } while (status == FILCH_REJECTED);
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_spawn(filch_pool *pool, void (*fn)(void *), void *arg) {
  if (!fn) return filch_fail_null("fn");
  struct filch_job job = {fn, arg};
  pool = filch_pool_or_default(pool);
  struct filch_worker *worker = filch_current_worker;
  if (worker && worker->lane.pool == pool) {
    if (!filch_deque_push(&worker->lane.spawns, job)) return filch_fail(FILCH_NO_MEMORY);
    filch_lane_advertise(&worker->lane);
  } else if (!pool->is_executors) {
    return spawn_from_outside(pool, job);
  } else if (!filch_lane_held_in(pool) || filch_pool_is_inherited(pool)) {
    struct filch_front *front = filch_pool_front(pool);
    return front->admit(front, job);
  } else if (filch_pool_has_ended(pool)) {
    return filch_fail(FILCH_SHUT_DOWN);
  } else if (filch_queue_push(&pool->pieces, job, FILCH_QUEUE_UNBOUNDED) != FILCH_PUSH_DONE) {
    /* A guest runs part of the executor's task, which may spawn as it would on a worker. */
    return filch_fail(FILCH_NO_MEMORY);
  }
  filch_supply(pool, FILCH_DEMAND_PIECE);
  return FILCH_OK;
}
