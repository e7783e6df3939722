// An owner's forks and joins against thieves that request, steal and force steals. The thieves
// are external threads that call the steal themselves, so that no step goes on the worker loop.
#include "runtime/fork/steal.h"
#include "tests/model/scenario.h"

static filch_pool *pool;
static struct filch_slot *victim;
static struct parcel parcels[5];
static const struct filch_context *forked_in[5];
static cue thieves_may_go;
static unsigned thief_count, attempts, rounds = 1;

// The parcel checks the way there, and the result the way back.
FILCH_TASK(long, fetch, (long, index)) {
  deliver(&parcels[index]);
  EXPECT(filch_current_context == forked_in[index]);
  return 100 + index;
}

#define FORK(name, index)                              \
  parcels[index] = (struct parcel){.is_packed = true}; \
  forked_in[index] = filch_current_context;            \
  FILCH_FORK(name, fetch, index)
#define JOIN(name, index) \
  EXPECT(FILCH_JOIN(name) == 100 + (index) && parcels[index].deliveries == 1)

static void steal(void *unused, filch_frame *cursor) {
  (void)unused;
  await_cue(&thieves_may_go);
  for (unsigned i = 0; i < attempts; i++) {
    struct filch_job fork;
    if (filch_steal_fork(filch_current_slot, victim, NULL, true, &fork)) {
      filch_run_stolen(filch_current_slot, fork, cursor);
    }
  }
}

static void *enter_and_steal(void *unused) {
  filch_frame_enter(pool, steal, NULL);
  return unused;
}

enum script { ONE_FORK, A_FRAME_REUSED, TWO_CHUNKS, TWO_CONTEXTS };

FILCH_TASK(void, fork_one, (long, index)) {
  FORK(only, index);
  JOIN(only, index);
}

// As a task that is run in place does.
static void fork_in_a_fresh_context(long index) {
  struct filch_context fresh = filch_context_fresh(NULL, NULL);
  struct filch_outer_context outer = filch_context_enter(&fresh, NULL);
  FILCH_RUN(pool, fork_one, index);
  filch_context_leave(outer);
}

FILCH_TASK(void, follow, (enum script, script)) {
  FORK(oldest, 0);
  if (script == A_FRAME_REUSED) {
    FORK(second, 1);
    JOIN(second, 1);
    FORK(third, 2);
    JOIN(third, 2);
  }
  if (script == TWO_CHUNKS) {
    FORK(second, 1);
    FORK(third, 2);
    FORK(fourth, 3);
    JOIN(fourth, 3);
    JOIN(third, 2);
    JOIN(second, 1);
  }
  if (script == TWO_CONTEXTS) {
    fork_in_a_fresh_context(1);
    FILCH_CALL(fork_one, 2);
    fork_in_a_fresh_context(3);
  }
  JOIN(oldest, 0);
}

// What the next fork depends on. A fault here would take many more preemptions to do harm.
static void expect_a_clean_slot(void) {
  filch_frame *frame = victim->frames.lowest->frames;
  EXPECT(LOAD(&victim->boundary, RELAXED) == frame);
  for (; frame; frame = filch_frame_above(frame)) {
    enum filch_frame_stage stage = filch_stage_of(LOAD(&frame->state, RELAXED));
    EXPECT(stage == FILCH_PRIVATE ||
           (stage == FILCH_FENCED && LOAD(&frame->signal, RELAXED) == &filch_always_raised));
  }
}

FILCH_TASK(void, own, (enum script, script)) {
  // A job's first fork is always published. Those after it start out private.
  FORK(first, 4);
  JOIN(first, 4);
  victim = filch_current_slot;
  pthread_t thieves[2] = {0};
  for (unsigned i = 0; i < thief_count; i++) thieves[i] = start(enter_and_steal, NULL);
  model_await_rest();
  model_explore(true);
  give_cue(&thieves_may_go);
  for (unsigned i = 0; i < rounds; i++) FILCH_CALL(follow, script);
  for (unsigned i = 0; i < thief_count; i++) finish(thieves[i]);
  expect_a_clean_slot();
}

static void race(enum script script, unsigned thieves, unsigned attempts_each) {
  thief_count = thieves;
  attempts = attempts_each;
  pool = held_pool();
  FILCH_RUN(pool, own, script);
  destroy_pool(pool);
}

static void one_fork(void) { race(ONE_FORK, 1, 2); }
MODEL_TESTS(forced_steal, one_fork, BOUNDED(3, 1), RANDOM(3000))

static void a_frame_is_reused(void) { race(A_FRAME_REUSED, 1, 3); }
MODEL_TESTS(forced_steal, a_frame_is_reused, BOUNDED(2, 1), RANDOM(10000))

static void two_thieves(void) { race(model_choose(2) ? A_FRAME_REUSED : TWO_CHUNKS, 2, 4); }
MODEL_TEST(forced_steal, two_thieves, RANDOM(8000))

// One frame serves each context in turn, above a fork that was private when the context changed.
static void the_owner_changes_context(void) { race(TWO_CONTEXTS, 1, 5); }
MODEL_TESTS(forced_steal, the_owner_changes_context, BOUNDED(1, 1), RANDOM(5000))

// Stale marks and requests from one round meet the forks of the next.
static void many_rounds(void) {
  rounds = 8;
  if (model_choose(4) == 0) model_refuse_membarrier();
  race(model_choose(4), 1 + model_choose(2), 24);
}
MODEL_TEST(forced_steal, many_rounds, RANDOM(4000))

static void owners_fence_for_themselves(void) {
  model_refuse_membarrier();
  race(model_choose(2) ? ONE_FORK : A_FRAME_REUSED, 1, 4);
}
MODEL_TESTS(forced_steal, owners_fence_for_themselves, BOUNDED(1, 1), RANDOM(8000))

// Real threads on x86 all but never show this, so the search must.
Test(forced_steal, needs_its_barrier) {
  struct model_search search = BOUNDED(2, 1);
  search.weakening = "runtime/fork/forced_steal.c:fence_frames:barrier():relaxed";
  cr_assert_not_null(model_find_failure(one_fork, search));
}
