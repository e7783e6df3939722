// Threads submit, cancel, reconfigure and shut down at random, and every task is accounted for.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { SUBMITTERS = 3, TASKS_EACH = 200 };

struct entry {
  bool is_accepted;
  filch_future *future;
  atomic_uint runs, cleanups, reports;
};

static struct {
  filch_executor *executor;
  unsigned number;
  atomic_uint attempts;
  atomic_ulong run_by_workers;
  struct entry entries[SUBMITTERS][TASKS_EACH];
} ledger;

static int run_entry(void *arg, void **result) {
  (void)result;
  struct entry *entry = arg;
  CHECK(entry->cleanups == 0 && entry->runs++ == 0);
  if (strncmp(own_thread_name(), "team", 4) != 0) ledger.run_by_workers++;
  if (ledger.number % 4 == 0) CHECK(FILCH_RUN(NULL, fib, 8) == 21);
  return 0;
}

static void clean_up_entry(void *entry) { ((struct entry *)entry)->cleanups++; }

static void report_entry(void *unused, const filch_task_view *task) {
  (void)unused;
  struct entry *entry = task->arg;
  CHECK(entry->cleanups == 0);
  entry->reports++;
}

static filch_executor_config random_config(uint64_t *random) {
  static const size_t capacities[] = {0, 1, 8, FILCH_UNBOUNDED};
  unsigned most = 1 + random_below(random, 4);
  filch_executor_config config = config_sized(random_below(random, most + 1), most,
                                              capacities[random_below(random, LENGTH(capacities))]);
  config.policy = (filch_policy)random_below(random, FILCH_POLICY_WAIT + 1);
  config.keep_alive_ns = random_below(random, 2) ? MICROSECOND : SECOND;
  config.core_threads_time_out = random_below(random, 2);
  config.grow_before_queueing = random_below(random, 2);
  return config;
}

static void submit_and_cancel(struct entry *entries, uint64_t *random) {
  for (unsigned i = 0; i < TASKS_EACH; i++, ledger.attempts++) {
    filch_callable task = {run_entry, &entries[i], clean_up_entry, NULL};
    filch_status status = filch_submit_callable(
        ledger.executor, &task, random_below(random, 3) ? &entries[i].future : NULL);
    CHECK(status == FILCH_OK || status == FILCH_REJECTED || status == FILCH_SHUT_DOWN);
    entries[i].is_accepted = status == FILCH_OK;
    filch_future *recent = entries[i - random_below(random, i < 4 ? i + 1 : 4)].future;
    unsigned choice = recent ? random_below(random, 12) : 12;
    if (choice < 3) filch_future_cancel(recent, choice == 0, NULL);
    if (choice == 3) CHECK(filch_future_get(recent, HANG_TIME, NULL) != FILCH_TIMED_OUT);
  }
}

static void reconfigure_and_shut_down(uint64_t *random) {
  unsigned last = random_below(random, SUBMITTERS * TASKS_EACH);
  for (unsigned next = 0; next < last; next += 1 + random_below(random, 60)) {
    AWAIT(ledger.attempts >= next);
    filch_executor_config config = random_config(random);
    CHECK_OK(filch_executor_reconfigure(ledger.executor, &config));
  }
  unsigned manner = random_below(random, 3);
  if (manner != 0) CHECK_OK(filch_executor_shutdown(ledger.executor));
  if (manner != 1) CHECK_OK(filch_executor_shutdown_now(ledger.executor, report_entry, NULL));
}

static void take_part(void *unused, unsigned index) {
  (void)unused;
  uint64_t random = random_seed((uint64_t)ledger.number << 8 | (index + 1));
  if (index < SUBMITTERS) {
    submit_and_cancel(ledger.entries[index], &random);
  } else {
    reconfigure_and_shut_down(&random);
  }
}

static void check_entry(const struct entry *entry) {
  CHECK(entry->cleanups == entry->is_accepted);
  CHECK(entry->runs + entry->reports <= entry->is_accepted);
  if (!entry->future) return;
  filch_status outcome = filch_future_get(entry->future, 0, NULL);
  if (outcome != FILCH_CANCELLED) {
    CHECK(outcome == (entry->runs ? FILCH_OK : entry->reports ? FILCH_SHUT_DOWN : FILCH_DISCARDED));
  }
  filch_future_release(entry->future);
}

Test(executor_ledger, each_accepted_task_runs_or_is_dropped_exactly_once) {
  race_delay_randomly(50);
  for (unsigned number = 0; number < scaled(400); number++) {
    memset(&ledger, 0, sizeof ledger);
    ledger.number = number;
    uint64_t random = random_seed((uint64_t)number << 8);
    ledger.executor = executor_from(random_config(&random));
    team_join(team_start(SUBMITTERS + 1, take_part, NULL));
    CHECK_OK(filch_executor_await_termination(ledger.executor, HANG_TIME));

    filch_executor_counters counters = counters_of(ledger.executor);
    cr_assert_eq(counters.completed, ledger.run_by_workers, "round %u", number);
    cr_assert_eq(counters.submitted, counters.completed, "round %u", number);
    cr_assert(counters.threads == 0 && counters.queued == 0 && counters.largest_threads <= 4);
    CHECK_OK(filch_executor_destroy(ledger.executor));
    for (unsigned i = 0; i < SUBMITTERS * TASKS_EACH; i++) {
      check_entry(&ledger.entries[i / TASKS_EACH][i % TASKS_EACH]);
    }
  }
}
