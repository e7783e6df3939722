#include "runtime/pool/wait.h"

#include <filch/blocking.h>
#include <filch/future.h>

#include "runtime/base/status.h"
#include "runtime/context/flag.h"
#include "runtime/fork/join.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/supply.h"
#include "runtime/time/timers.h"

/* Most joins end sooner, and are not worth a look at the whole pool or a spare thread. */
#define JOIN_PATIENCE MILLISECONDS

/* A callback that waits for less keeps those behind it on its own thread, and in their order. */
#define CALLBACK_PATIENCE (10 * MILLISECONDS)

bool (*filch_release_callbacks)(const struct filch_wait *wait, bool is_long);

static FILCH_THREAD_LOCAL struct filch_spin_history join_history, other_history;

static bool spin_until_ready(const struct filch_wait *wait, struct filch_spin *spin) {
  do {
    if (wait->poll ? wait->poll(wait->arg, spin) : wait->is_ready(wait->arg)) return true;
  } while (filch_spin_elapsed(spin) < wait->timeout_ns && filch_spin_again(spin));
  return false;
}

struct sleeper {
  const struct filch_wait *wait;
  const struct filch_flag *flag; /* NULL unless the wait is interruptible */
  int64_t deadline;
  const struct filch_subscriber *place; /* in `wait->line`, until it is the first */
  bool is_declared;
  _Atomic unsigned *lender_count; /* where it is counted if it lends, instead of blocking */
  int64_t release_at;             /* when to let go of the callbacks that it has kept, or 0 */
};

/* The common pool is one worker short because callers take part, which a sleeping one does not. */
static bool may_lend_cpu(void) {
  const filch_pool *common = &filch_the_common_pool;
  return filch_once_is_done(&filch_common_pool_once) && !filch_process_is_finalising() &&
         LOAD(&common->threads.core, RELAXED) < filch_cpus_seen();
}

/* Tells the caller's pool, or the common one, that this thread is blocked. May start a spare. */
static void declare(struct sleeper *sleeper) {
  const struct filch_wait *wait = sleeper->wait;
  if (filch_release_callbacks && filch_release_callbacks(wait, false)) {
    sleeper->release_at = filch_clock_now() + CALLBACK_PATIENCE;
  }
  sleeper->is_declared = true;
  struct filch_worker *worker = filch_current_worker;
  filch_pool *pool = worker ? worker->slot.pool : &filch_the_common_pool;
  if (worker && wait->joins_in == pool && !LOAD(&worker->blocking_depth, RELAXED)) {
    filch_lending_begin(pool, sleeper->lender_count = &pool->spares.joiners);
  } else if (!worker && wait->joins_in != pool && may_lend_cpu()) {
    filch_lending_begin(pool, sleeper->lender_count = &pool->spares.host_sleepers);
  } else {
    filch_blocking_begin();
  }
  if (!worker || wait->timeout_ns != FILCH_FOREVER) return;
  FETCH_ADD(&pool->spares.untimed_sleepers, 1, SEQ_CST); /* against filch_pool_is_starved */
  filch_pool_check_starvation(pool);
}

static void undeclare(const struct sleeper *sleeper) {
  struct filch_worker *worker = filch_current_worker;
  filch_pool *pool = worker ? worker->slot.pool : &filch_the_common_pool;
  if (worker && sleeper->wait->timeout_ns == FILCH_FOREVER) {
    FETCH_SUB(&pool->spares.untimed_sleepers, 1, SEQ_CST); /* as in declare */
  }
  /* Against filch_worker_join_ticket, and before the group with the eventcount may be freed. */
  if (worker) STORE(&worker->join_eventcount, NULL, SEQ_CST);
  if (sleeper->lender_count) {
    filch_lending_end(pool, sleeper->lender_count);
  } else {
    filch_blocking_end();
  }
}

/* Why the sleeper should give up, if it should. */
static filch_status reason_to_leave(const struct sleeper *sleeper) {
  const struct filch_wait *wait = sleeper->wait;
  if (filch_flag_is_raised(sleeper->flag)) return FILCH_INTERRUPTED;
  if (sleeper->deadline != FILCH_FOREVER && filch_clock_now() >= sleeper->deadline) {
    return FILCH_TIMED_OUT;
  }
  bool is_stuck = wait->last_resort && filch_pool_is_starved(wait->last_resort_in) &&
                  wait->last_resort(wait->arg);
  return is_stuck ? FILCH_WOULD_DEADLOCK : FILCH_OK;
}

/* It keeps one ticket through all its timed sleeps, so a timeout cannot mask a lost wake-up. */
static void sleep_once(struct sleeper *sleeper, struct filch_eventcount *eventcount,
                       uint32_t ticket) {
  RACE_POINT("wait sleep");
  struct filch_worker *worker = filch_current_worker;
  if (!sleeper->is_declared) { /* a join */
    if (filch_eventcount_wait(eventcount, ticket, filch_clock_now() + JOIN_PATIENCE)) return;
    if (worker && worker->slot.pool == sleeper->wait->joins_in) {
      STORE(&worker->join_ticket, ticket, RELAXED);
      STORE(&worker->join_eventcount, eventcount, RELEASE); /* to filch_worker_join_ticket */
    }
    declare(sleeper);
  }
  if (sleeper->release_at) {
    if (filch_eventcount_wait(eventcount, ticket, sleeper->release_at)) return;
    sleeper->release_at = 0;
    filch_release_callbacks(sleeper->wait, true);
  }
  /* What it waits for may need the spare that could not be started. */
  int64_t deadline = sleeper->deadline;
  while (worker && filch_spares_retry(worker->slot.pool)) {
    int64_t soon = filch_clock_now() + FILCH_TIMER_RETRY;
    if (soon >= deadline) break;
    if (filch_eventcount_wait(eventcount, ticket, soon)) return;
  }
  filch_eventcount_wait(eventcount, ticket, deadline);
}

/* True once the wait has ended, with `*status`. False if the sleeper became first in its line. */
static bool sleep_at(struct sleeper *sleeper, struct filch_eventcount *eventcount,
                     filch_status *status) {
  const struct filch_wait *wait = sleeper->wait;
  struct filch_subscriber events[FILCH_FLAG_SOURCES + 2] = {
      {.list = wait->also, .key = wait->also_key, .eventcount = eventcount},
      {.list = wait->last_resort ? &wait->last_resort_in->last_resorts : NULL,
       .eventcount = eventcount}};
  filch_flag_sources(sleeper->flag, eventcount, &events[2]);
  for (size_t i = 0; i < FILCH_FLAG_SOURCES + 2; i++) filch_subscribe(&events[i]);

  bool has_ended = false;
  for (;;) {
    uint32_t ticket = filch_eventcount_ticket(eventcount);
    if (sleeper->place && filch_subscriber_is_first(sleeper->place)) break;
    *status = FILCH_OK;
    has_ended = wait->is_ready(wait->arg) || (*status = reason_to_leave(sleeper));
    if (has_ended) break;
    sleep_once(sleeper, eventcount, ticket);
  }
  for (size_t i = 0; i < FILCH_FLAG_SOURCES + 2; i++) filch_unsubscribe(&events[i]);
  return has_ended;
}

static filch_status sleep_in_line(struct sleeper *sleeper) {
  struct filch_eventcount turn = {0};
  struct filch_subscriber place = {.list = sleeper->wait->line, .eventcount = &turn};
  filch_status status = FILCH_OK;
  filch_subscribe(&place);
  sleeper->place = &place;
  bool has_ended = place.list && sleep_at(sleeper, &turn, &status);
  sleeper->place = NULL;
  if (!has_ended) sleep_at(sleeper, sleeper->wait->eventcount, &status);
  filch_leave_line(&place);
  return status;
}

__attribute__((noinline)) static filch_status sleep_until(const struct filch_wait *wait,
                                                          int64_t deadline) {
  struct sleeper sleeper = {.wait = wait, .deadline = deadline};
  if (wait->is_interruptible) sleeper.flag = filch_current_flag();
  if (filch_flag_is_raised(sleeper.flag)) return FILCH_INTERRUPTED;
  if (wait->timeout_ns <= 0) return FILCH_TIMED_OUT;
  if (!wait->joins_in) declare(&sleeper);
  filch_status status = sleep_in_line(&sleeper);
  if (sleeper.is_declared) undeclare(&sleeper);
  return status;
}

filch_status filch_wait(const struct filch_wait *wait) {
  if (!wait->poll && wait->is_ready(wait->arg)) return FILCH_OK;
  if (wait->timeout_ns <= 0) return sleep_until(wait, 0);
  struct filch_spin spin =
      wait->joins_in ? filch_spin_begin(&join_history, filch_pool_spin_limit(wait->joins_in))
                     : filch_spin_begin(&other_history, FILCH_SPIN_TIME);
  if (filch_spin_end(&spin, spin_until_ready(wait, &spin))) return FILCH_OK;
  filch_cpu_watch_poll(spin.now);
  filch_status status = sleep_until(wait, filch_clock_add(spin.start, wait->timeout_ns));
  filch_spin_note_sleep(spin.history, spin.now);
  return status;
}

void filch_wait_in_join(struct filch_joiner *joiner) {
  filch_wait(&(struct filch_wait){.poll = filch_joiner_poll,
                                  .is_ready = filch_joiner_has_news,
                                  .arg = joiner,
                                  .eventcount = joiner->news,
                                  .timeout_ns = FILCH_FOREVER,
                                  .joins_in = joiner->slot->pool});
}

bool filch_is_interrupted(void) { return filch_flag_is_raised(filch_current_flag()); }

static bool never(void *unused) {
  (void)unused;
  return false;
}

filch_status filch_sleep(int64_t duration_ns) {
  struct filch_wait wait = {.is_ready = never,
                            .eventcount = &(struct filch_eventcount){0},
                            .timeout_ns = duration_ns,
                            .is_interruptible = true};
  filch_status status = sleep_until(&wait, filch_clock_add(filch_clock_now(), duration_ns));
  return status == FILCH_INTERRUPTED ? filch_fail(status) : FILCH_OK;
}
