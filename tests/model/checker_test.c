// The checker itself: small programs whose outcomes under C11 are known, and planted faults.
#include <stdlib.h>

#include "runtime/os/barrier.h"
#include "runtime/rcu/rcu.h"
#include "tests/model/scenario.h"

static _Atomic int x, y;
static int data, seen[2];

static void run_pair(void *(*first)(void *), void *(*second)(void *)) {
  pthread_t other = start(first, NULL);
  second(NULL);
  finish(other);
}

static void expect_outcome(void (*scenario)(void), const char *failure) {
  const struct model_search searches[] = {BOUNDED(3, 3), RANDOM(2000)};
  for (size_t i = 0; i < 2; i++) {
    const char *found = model_find_failure(scenario, searches[i]);
    if (!failure) cr_assert_null(found, "%s", found);
    if (failure) cr_assert(found && strstr(found, failure), "found: %s", found ? found : "nothing");
  }
}

// clang-format off

// Two threads, and what must hold after both. `failure` is how the checker should say it does not.
#define LITMUS(name, first, second, condition, failure)                          \
  static void *name##_first(void *unused) { first; return unused; }   /* NOLINT */ \
  static void *name##_second(void *unused) { second; return unused; } /* NOLINT */ \
  static void name(void) { run_pair(name##_first, name##_second); EXPECT(condition); } \
  Test(checker, name) { expect_outcome(name, failure); }

#define BROKEN "does not hold"

// Each thread writes one word and reads the other.
#define DEKKER(name, write, first_fence, second_fence, read, failure)           \
  LITMUS(name, (write(&x), first_fence, seen[0] = LOAD(&y, read)),              \
         (write(&y), second_fence, seen[1] = LOAD(&x, read)), seen[0] || seen[1], failure)
#define NO_FENCE (void)0
#define FULL_FENCE atomic_thread_fence(SEQ_CST)
#define STORE_RELAXED(word) STORE(word, 1, RELAXED)
#define STORE_RELEASE(word) STORE(word, 1, RELEASE)
#define STORE_SEQ_CST(word) STORE(word, 1, SEQ_CST)
#define ADD_ACQ_REL(word) FETCH_ADD(word, 1, ACQ_REL)
#define ADD_SEQ_CST(word) FETCH_ADD(word, 1, SEQ_CST)

DEKKER(seq_cst_orders_a_store_before_a_load, STORE_SEQ_CST, NO_FENCE, NO_FENCE, SEQ_CST, NULL)
DEKKER(a_release_store_does_not, STORE_RELEASE, NO_FENCE, NO_FENCE, SEQ_CST, BROKEN)
DEKKER(an_acq_rel_update_does_not, ADD_ACQ_REL, NO_FENCE, NO_FENCE, SEQ_CST, BROKEN)
DEKKER(a_seq_cst_update_is_no_fence, ADD_SEQ_CST, NO_FENCE, NO_FENCE, ACQUIRE, BROKEN)
DEKKER(two_fences_order_it, STORE_RELAXED, FULL_FENCE, FULL_FENCE, RELAXED, NULL)
DEKKER(one_fence_does_not, STORE_RELAXED, FULL_FENCE, NO_FENCE, RELAXED, BROKEN)
DEKKER(one_membarrier_does, STORE_RELAXED, filch_barrier(), NO_FENCE, RELAXED, NULL)

LITMUS(a_fence_pairs_with_seq_cst_accesses,
       (STORE_RELAXED(&x), FULL_FENCE, seen[0] = LOAD(&y, RELAXED)),
       (STORE_SEQ_CST(&y), seen[1] = LOAD(&x, SEQ_CST)), seen[0] || seen[1], NULL)

// One thread writes plain data and then a flag.
#define MESSAGE(name, send, read, failure) \
  LITMUS(name, (data = 1, send), if (LOAD(&x, read) == 2) seen[0] = data, true, failure)

MESSAGE(release_and_acquire_pass_data, STORE(&x, 2, RELEASE), ACQUIRE, NULL)
MESSAGE(a_relaxed_store_does_not, STORE(&x, 2, RELAXED), ACQUIRE, "data race")
MESSAGE(a_relaxed_load_does_not, STORE(&x, 2, RELEASE), RELAXED, "data race")
MESSAGE(an_update_extends_a_release, (STORE_RELEASE(&x), FETCH_ADD(&x, 1, RELAXED)), ACQUIRE, NULL)
MESSAGE(a_store_ends_a_release, (STORE_RELEASE(&x), STORE(&x, 2, RELAXED)), ACQUIRE, "data race")

LITMUS(a_load_can_be_two_stores_behind,
       (STORE(&x, 1, RELAXED), STORE(&x, 2, RELAXED), STORE(&y, 1, RELAXED)),
       seen[0] = LOAD(&y, RELAXED) && LOAD(&x, RELAXED) == 0, !seen[0], BROKEN)
LITMUS(loads_of_one_word_never_go_back, (STORE(&x, 1, RELAXED), STORE(&x, 2, RELAXED)),
       (seen[0] = LOAD(&x, RELAXED), seen[1] = LOAD(&x, RELAXED)), seen[0] <= seen[1], NULL)
LITMUS(a_failed_exchange_can_be_stale, (STORE(&x, 1, RELAXED), STORE(&y, 1, RELAXED)),
       seen[0] = LOAD(&y, RELAXED) && !CAS(&x, &(int){1}, 2, RELAXED, RELAXED), !seen[0], BROKEN)

// A known blind spot: C11 and Arm allow this outcome, but here no load reads a later store.
LITMUS(load_buffering_is_not_modelled, (seen[0] = LOAD(&x, RELAXED), STORE(&y, 1, RELAXED)),
       (seen[1] = LOAD(&y, RELAXED), STORE(&x, 1, RELAXED)), !(seen[0] && seen[1]), NULL)

static cue never_given;
static _Thread_local int own;
static _Atomic(struct block { struct filch_rcu_head rcu; int content; } *) shared;

static void replace_block(void) {
  STORE(&shared, calloc(1, sizeof(struct block)), RELEASE);
  filch_rcu_defer_free(&EXCHANGE(&shared, NULL, RELAXED)->rcu);
}

static void read_block(void) {
  struct block *block = LOAD(&shared, ACQUIRE);
  if (block) seen[0] = block->content + LOAD(&x, RELAXED);
}

LITMUS(finds_a_deadlock, await_cue(&never_given), NO_FENCE, true, "deadlock")
LITMUS(finds_a_leak, STORE(&shared, malloc(1), RELAXED), NO_FENCE, true, "leak")
LITMUS(finds_a_read_outside_a_section, replace_block(), read_block(), true, " by thread 0")
LITMUS(a_section_holds_off_a_free, replace_block(),
       (filch_rcu_enter(), read_block(), filch_rcu_leave()), true, NULL)
LITMUS(threads_have_their_own_locals, (own++, STORE_RELAXED(&x), seen[0] = own),
       (own++, STORE_RELAXED(&y), seen[1] = own), seen[0] == 1 && seen[1] == 1, NULL)

// clang-format on
