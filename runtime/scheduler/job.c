#include "runtime/scheduler/job.h"

#include "runtime/base/status.h"
#include "runtime/fork/publish.h"
#include "runtime/os/jump_guard.h"
#include "runtime/pool/external.h"
#include "runtime/scheduler/registry.h"

struct job {
  /* Thieves read it while the owner writes the stack around it. */
  alignas(CACHE_LINE) struct filch_context context;
  filch_frame_fn *root;
  void *payload;
};

/* No frame of `slot` is private, since those count as forked in the slot's present context. */
static inline void run_in(struct filch_slot *slot, const struct job *job, filch_frame *cursor) {
  struct filch_outer_context outer = filch_context_enter(&job->context, slot);
  const struct filch_context *slots_context = LOAD(&slot->context, RELAXED);
  STORE(&slot->context, &job->context, RELEASE); /* to forcing thieves */
  job->root(job->payload, cursor);
  STORE(&slot->context, slots_context, RELEASE); /* likewise */
  filch_context_leave(outer);
}

static inline void run_as_external(struct filch_slot *slot, const struct job *job) {
  struct filch_slot *outer = slot->outer = filch_held_slots;
  filch_held_slots = slot;
  filch_jump_guard guard;
  filch_jump_guard_enter(&guard);
  run_in(slot, job, filch_slot_cursor(slot));
  filch_jump_guard_leave(&guard);
  if (LIKELY(filch_held_slots)) filch_held_slots = outer; /* unless this is a forked child */
}

/* A slot that the pool does not list gets no frames, so every fork runs at its join. */
__attribute__((noinline)) static void run_alone(filch_pool *pool, const struct job *job) {
  struct filch_slot slot = {0};
  filch_slot_init(&slot, pool, &pool->arena, NULL);
  run_as_external(&slot, job);
}

void filch_job_run(filch_pool *pool, filch_frame_fn *root, void *payload,
                   enum filch_first_fork first_fork) {
  pool = filch_pool_or_default(pool);
  struct job job = {filch_context_inherited(pool), root, payload};
  job.context.pool = pool;
  job.context.float_mode = filch_float_mode_get();

  struct filch_slot *slot = filch_slot_held_in(pool);
  if (slot) {
    filch_frame *cursor = filch_slot_cursor(slot);
    if (!slot->bit.page || filch_slot_publish_all(slot, cursor)) {
      run_in(slot, &job, cursor);
      return;
    }
  } else if ((slot = filch_external_borrow(pool))) {
    if (first_fork == FILCH_FIRST_FORK_PUBLISHED) {
      STORE(&slot->steal_request, FILCH_REQUEST_PENDING, RELAXED);
    }
    run_as_external(slot, &job);
    filch_external_give_back(slot);
    return;
  }
  run_alone(pool, &job);
}

void filch_frame_enter(filch_pool *pool, filch_frame_fn *root, void *payload) {
  filch_job_enter(pool, root, payload, FILCH_FIRST_FORK_PUBLISHED);
}

static void run_second(void *payload, filch_frame *cursor) {
  (void)cursor;
  struct filch_job job;
  __builtin_memcpy(&job, payload, sizeof job);
  job.fn(job.arg);
}

static inline void join_at(struct filch_slot *slot, filch_frame *frame, struct filch_job a,
                           struct filch_job b) {
  __builtin_memcpy(frame->payload, &b, sizeof b);
  slot->frames.hint = filch_frame_fork(frame, run_second);
  a.fn(a.arg);
  bool stolen = filch_frame_join(frame);
  slot->frames.hint = frame;
  if (!stolen) b.fn(b.arg);
}

static void join_pair(void *payload, filch_frame *cursor) {
  const struct filch_job *pair = payload;
  if (pair[0].fn && pair[1].fn) {
    join_at(filch_current_slot, cursor, pair[0], pair[1]);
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
  struct filch_slot *slot = filch_slot_in(pool);
  if (LIKELY(slot && a && b && filch_frame_is_cursor(slot->frames.hint))) {
    join_at(slot, slot->frames.hint, (struct filch_job){a, a_arg}, (struct filch_job){b, b_arg});
  } else {
    enter_and_join(pool, a, a_arg, b, b_arg);
  }
}
