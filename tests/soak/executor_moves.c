// Submits, stages, timers, cancels, resizes and shutdowns.
#include <filch/filch.h>

#include "tests/soak/moves.h"
#include "tests/support/pools.h"
#include "tests/support/random.h"

#define NEVER (3600 * SECOND)

// Drivers swap futures through these, so that one thread's future meets another's cancel.
static _Atomic(filch_future *) traded[8];

void release_traded_futures(void) {
  for (size_t i = 0; i < LENGTH(traded); i++) {
    filch_future_release(atomic_exchange(&traded[i], NULL));
  }
}

static bool record(struct entry *entry, filch_status status) {
  CHECK(status == FILCH_OK || status == FILCH_REJECTED || status == FILCH_SHUT_DOWN);
  ledger_record(entry, status == FILCH_OK);
  return status == FILCH_OK;
}

static int64_t brief_time(uint64_t *random) { return random_size(random, 11) * MICROSECOND; }

// A task's value is its entry, so whoever sees a value can check that its task has run.
static int call(void *entry, void **result) {
  perform(entry);
  *result = entry;
  return ledger_dice(entry) >> 60 == 0;
}

static void check_value(const struct entry *value) { CHECK(!value || value->runs == 1); }

static int continue_with(void *entry, void *value, void **result) {
  check_value(value);
  return call(entry, result);
}

static void add_stage(const struct venue *venue, filch_future **chain, uint64_t *random) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.executor = venue->executor;
  options.run_inline = random_below(random, 2);
  options.cleanup = ledger_clean_up;
  struct entry *entry = ledger_open(STAGE, 1);
  CHECK_OK(filch_future_then(chain, continue_with, entry, &options));
  ledger_record(entry, true);
}

static filch_future *trade(filch_future *future, uint64_t *random) {
  _Atomic(filch_future *) *slot = &traded[random_below(random, LENGTH(traded))];
  return atomic_exchange(slot, filch_future_retain(future));
}

static void gather(filch_future **future, uint64_t *random) {
  filch_future *pair[] = {*future, trade(*future, random)};
  if (!pair[1]) return;
  CHECK_OK((random_below(random, 2) ? filch_future_all_of : filch_future_any_of)(pair, 2, future));
  filch_future_release(pair[0]);
  filch_future_release(pair[1]);
}

// Does a few things to the future, and releases it.
static void meddle(const struct venue *venue, filch_future *future, uint64_t *random) {
  for (unsigned steps = random_below(random, 4); future && steps > 0; steps--) {
    unsigned choice = random_below(random, 32);
    if (choice < 14) {
      add_stage(venue, &future, random);
    } else if (choice < 22) {
      filch_future *other = trade(future, random);
      filch_future_release(future);
      future = other;
    } else if (choice < 26) {
      filch_future_cancel(future, choice % 2, NULL);
    } else if (choice < 29) {
      CHECK_OK(filch_future_timeout(future, choice % 2 ? NEVER : brief_time(random)));
    } else if (choice < 31) {
      gather(&future, random);
    } else {
      void *value = NULL;
      if (filch_future_get(future, brief_time(random) / 16, &value) == FILCH_OK) check_value(value);
    }
  }
  filch_future_release(future);
}

void execute_a_burst(const struct venue *venue, uint64_t *random) {
  size_t size = venue->may_discard ? 0 : random_size(random, 11);
  for (struct entry *entry = ledger_open(EXECUTE, size); size > 0; size--, entry++) {
    record(entry, filch_execute(venue->executor, perform, entry));
  }
}

static filch_callable callable_of(enum kind kind) {
  return (filch_callable){call, ledger_open(kind, 1), ledger_clean_up, NULL};
}

void submit_futures(const struct venue *venue, uint64_t *random) {
  for (unsigned left = random_size(random, 9); left > 0; left--) {
    filch_callable callable = callable_of(FUTURE);
    filch_future *future = NULL;
    if (!record(callable.arg, filch_submit_callable(venue->executor, &callable, &future))) continue;
    // A wait without a limit shows up a lost wake-up.
    if (left == 1) CHECK(filch_future_get(future, FILCH_FOREVER, NULL) != FILCH_TIMED_OUT);
    meddle(venue, future, random);
  }
}

void keep_a_promise(const struct venue *venue, uint64_t *random) {
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  CHECK_OK(filch_promise_create(NULL, &promise, &future));
  for (unsigned left = random_size(random, 6); left > 0; left--) {
    meddle(venue, filch_future_retain(future), random);
  }
  filch_future_release(future);
  if (random_below(random, 8) > 0) filch_promise_complete(promise, NULL);
  filch_promise_release(promise);
}

void schedule_a_task(const struct venue *venue, uint64_t *random) {
  for (unsigned left = random_size(random, 8); left > 0; left--) {
    filch_callable callable = callable_of(TIMER);
    int64_t delay = random_below(random, 4) ? brief_time(random) : NEVER;
    filch_future *future = NULL;
    if (!record(callable.arg, filch_schedule(venue->executor, &callable, delay, &future))) continue;
    if (delay == NEVER) filch_future_cancel(future, false, NULL);
    meddle(venue, future, random);
  }
}

// The series has one entry, which its last run marks. Each other run opens one of its own.
static int tick(void *entry, uint64_t missed) {
  (void)missed;
  struct entry *own = ledger_open(SPAWN, 1);
  ledger_record(own, true);
  perform(own);
  if (ledger_dice(own) >> 62 != 0) return 0;
  ledger_run(entry);
  return FILCH_END_SERIES;
}

void schedule_a_series(const struct venue *venue, uint64_t *random) {
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = tick;
  periodic.arg = ledger_open(TIMER, 1);
  periodic.cleanup = ledger_clean_up;
  periodic.period_ns = brief_time(random) / 4;
  periodic.cadence = (filch_cadence)random_below(random, FILCH_FIXED_DELAY + 1);
  filch_future *future = NULL;
  if (record(periodic.arg, filch_schedule_periodic(venue->executor, &periodic, &future))) {
    meddle(venue, future, random);
  }
}

filch_executor_config random_config(const struct venue *venue, uint64_t *random) {
  static const size_t capacities[] = {0, 4, 200, FILCH_UNBOUNDED, FILCH_UNBOUNDED};
  static const filch_policy policies[] = {FILCH_POLICY_ABORT, FILCH_POLICY_CALLER_RUNS,
                                          FILCH_POLICY_WAIT, FILCH_POLICY_DISCARD,
                                          FILCH_POLICY_DISCARD_OLDEST};
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.name = "executor";
  config.max_threads = 1 + random_below(random, venue->workers);
  config.core_threads = random_below(random, config.max_threads + 1);
  config.queue_capacity = capacities[random_below(random, LENGTH(capacities))];
  config.keep_alive_ns = brief_time(random);
  config.core_threads_time_out = random_below(random, 2);
  config.grow_before_queueing = random_below(random, 4) == 0;
  config.cancel_delayed_on_shutdown = random_below(random, 2);
  config.policy = policies[random_below(random, venue->may_discard ? 5 : 3)];
  // Workers submit stages, and would wait for themselves without a limit.
  config.wait_timeout_ns = 20 * MICROSECOND;
  return config;
}

void resize_the_executor(const struct venue *venue, uint64_t *random) {
  if (!venue->executor) return;
  filch_executor_config config = random_config(venue, random);
  CHECK_OK(filch_executor_reconfigure(venue->executor, &config));
}

// The others are dropped through their cleanups.
static void drop_if_plain(void *unused, const filch_task_view *task) {
  (void)unused;
  if (task->run) ledger_drop(task->arg);
}

void shut_the_executor_down(const struct venue *venue, uint64_t *random) {
  CHECK_OK(random_below(random, 2)
               ? filch_executor_shutdown(venue->executor)
               : filch_executor_shutdown_now(venue->executor, drop_if_plain, NULL));
}
