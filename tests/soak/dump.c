// The process is lost by the time this runs, so it takes locks and reads racily without qualms.
#include "tests/soak/dump.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/pool/pool.h"
#include "runtime/scheduler/registry.h"
#include "tests/soak/ledger.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

// If the dump hangs too, a second alarm ends it.
enum { DUMP_SECONDS = 10 };

static _Atomic unsigned current_workers;
static const char *_Atomic current_condition = "starting";

static int64_t length_of(const struct filch_deque *deque) {
  return (int64_t)(deque->bottom - deque->top);
}

static const char *activity_of(const struct filch_slot *slot) {
  if (slot->sleeps_on) return "asleep in a join or a group's wait";
  if (!slot->worker) return slot->loan ? "in use" : "free";
  if (!slot->worker->number) return "retired";
  if (slot->worker->blocking_depth) return "blocked";
  return filch_bitmap_is_set(slot->worker->bit) ? "asleep" : "awake";
}

static void dump_slot(const struct filch_slot *slot) {
  if (slot->worker) {
    fprintf(stderr, "  worker %u, thread %d", slot->worker->number, slot->worker->thread_id);
  } else {
    fputs("  guest", stderr);
  }
  fprintf(stderr,
          ": %s; listed %d, attention %d, %" PRId64 " forks, %" PRId64
          " spawns, runs frame %p, awaits frame %p\n",
          activity_of(slot), filch_bitmap_is_set(slot->bit), (int)slot->steal_request,
          length_of(&slot->forks), length_of(&slot->spawns), (void *)slot->stolen_frame,
          (void *)slot->sleeps_on);
}

static void dump_pool(const filch_pool *pool) {
  fprintf(stderr,
          "pool \"%s\": phase %u, %u threads, %u awake, %u searching, %u sleeping joiners, "
          "%zu queued, %zu pieces, offer %p\n",
          pool->threads.name, pool->threads.phase, pool->threads.size, pool->awake, pool->searching,
          pool->arena.sleeping_joiners, filch_queue_size(&pool->queue),
          filch_queue_size(&pool->posted), (void *)pool->offer);
  const struct filch_slot *slot;
  for (size_t i = 0; (slot = filch_bitmap_at(&pool->arena.slots, i)); i++) dump_slot(slot);
}

static void dump_and_end(int number) {
  static atomic_flag is_dumping = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_dumping)) pause();
  signal(SIGALRM, SIG_DFL);
  alarm(DUMP_SECONDS);
  fprintf(stderr, "%s with %u workers, %s, FILCH_TEST_SEED=%" PRIu64 "\n",
          number == SIGALRM ? "Hung" : "Failed", current_workers, current_condition, test_seed());
  ledger_dump_unfinished();
  for (filch_pool *pool = filch_registry_lock(); pool; pool = filch_registry_next(pool))
    dump_pool(pool);
  // The signal's own action follows, which may leave a core.
  signal(number, SIG_DFL);
  raise(number);
}

void dump_on_failure(void) {
  static const int numbers[] = {SIGALRM, SIGABRT, SIGSEGV, SIGBUS};
  struct sigaction action = {.sa_handler = dump_and_end, .sa_flags = SA_NODEFER}, before;
  for (size_t i = 0; i < LENGTH(numbers); i++) {
    // A sanitizer's own handler says more about a bad access.
    CHECK(sigaction(numbers[i], NULL, &before) == 0);
    if (before.sa_handler == SIG_DFL) CHECK(sigaction(numbers[i], &action, NULL) == 0);
  }
}

void dump_unless_done_in(unsigned seconds, unsigned workers, const char *condition) {
  current_workers = workers;
  current_condition = condition;
  alarm(seconds);
}
