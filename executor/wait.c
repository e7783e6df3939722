#include "executor/wait.h"

#include <filch/blocking.h>

#include "executor/executor.h"
#include "executor/link.h"
#include "executor/scope.h"
#include "runtime/once.h"
#include "runtime/spin.h"
#include "runtime/status.h"
#include "runtime/timers.h"

/* After this long, the thread that is waited for may well be waiting for this CPU. */
#define YIELD_AFTER (4 * MICROSECONDS)

/* A sleeper that can be interrupted says here which gate to open for that. */
struct sleeper {
  struct sleeper *next, **from;
  const filch_future *task;
  const filch_executor *employer;
  struct filch_gate *gate;
};

#define BUCKETS 64
static struct bucket {
  alignas(CACHE_LINE) pthread_mutex_t lock;
  struct sleeper *first;
} buckets[BUCKETS];
static unsigned cpus;
static struct filch_once once = FILCH_ONCE_INIT;

static void prepare(void) {
  for (size_t i = 0; i < BUCKETS; i++)
    buckets[i] = (struct bucket){PTHREAD_MUTEX_INITIALIZER, NULL};
  cpus = filch_cpu_count();
}

static void forget_sleepers(void) { filch_once_reset(&once); }

FILCH_MODULE(WAITS, .in_child = forget_sleepers)

static struct bucket *bucket_for(const void *address) {
  return &buckets[((uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15U >> 32) % BUCKETS];
}

static filch_future *current_task(void) {
  return filch_innermost_scope ? filch_innermost_scope->task : NULL;
}

bool filch_is_interrupted(void) {
  const filch_future *task = current_task();
  if (task && (filch_future_flags(task) & FUTURE_INTERRUPTED)) return true;
  const filch_executor *employer = filch_scope_employer();
  return employer && filch_executor_is_stopping(employer);
}

static void enlist(struct bucket *bucket, struct sleeper *sleeper) {
  pthread_mutex_lock(&bucket->lock);
  sleeper->next = bucket->first;
  sleeper->from = &bucket->first;
  if (sleeper->next) sleeper->next->from = &sleeper->next;
  bucket->first = sleeper;
  pthread_mutex_unlock(&bucket->lock);
}

static void delist(struct bucket *bucket, struct sleeper *sleeper) {
  pthread_mutex_lock(&bucket->lock);
  *sleeper->from = sleeper->next;
  if (sleeper->next) sleeper->next->from = sleeper->from;
  pthread_mutex_unlock(&bucket->lock);
}

static void interrupt_in(struct bucket *bucket, const void *task_or_employer) {
  filch_once(&once, prepare);
  pthread_mutex_lock(&bucket->lock);
  for (struct sleeper *sleeper = bucket->first; sleeper; sleeper = sleeper->next) {
    if (sleeper->task == task_or_employer || sleeper->employer == task_or_employer) {
      filch_gate_open(sleeper->gate);
    }
  }
  pthread_mutex_unlock(&bucket->lock);
}

void filch_wait_interrupt_task(const filch_future *task) { interrupt_in(bucket_for(task), task); }

void filch_wait_interrupt_workers(const filch_executor *executor) {
  for (size_t i = 0; i < BUCKETS; i++) interrupt_in(&buckets[i], executor);
}

/* What a worker waits for may need the spare that could not be started for it. */
static int64_t waking_time(int64_t deadline) {
  struct filch_worker *worker = filch_current_worker();
  if (!worker || !filch_spares_retry(worker->lane.pool)) return deadline;
  int64_t soon = filch_clock_now() + FILCH_TIMER_RETRY;
  return soon < deadline ? soon : deadline;
}

static filch_status sleep_at(struct filch_gate *gate, bool (*is_ready)(void *), void *context,
                             int64_t deadline) {
  filch_future *task = current_task();
  struct sleeper sleeper = {.task = task, .employer = filch_scope_employer(), .gate = gate};
  struct bucket *bucket = task ? bucket_for(task) : sleeper.employer ? bucket_for(&sleeper) : NULL;
  if (bucket) enlist(bucket, &sleeper);
  if (task) FETCH_OR(&task->state, FUTURE_BLOCKED, SEQ_CST);

  filch_blocking_begin();
  filch_status status = FILCH_OK;
  for (bool in_time = true; !status;) {
    uint32_t ticket = filch_gate_ticket(gate);
    if (is_ready(context)) break;
    status = filch_is_interrupted() ? FILCH_INTERRUPTED : in_time ? FILCH_OK : FILCH_TIMED_OUT;
    RACE_POINT("wait sleep");
    if (!status) filch_gate_wait(gate, ticket, waking_time(deadline));
    /* The kernel does not look at the deadline if the gate has opened meanwhile. */
    in_time = filch_clock_now() < deadline;
  }
  filch_blocking_end();
  if (bucket) delist(bucket, &sleeper);
  return status;
}

filch_status filch_wait(struct filch_gate *gate, bool (*is_ready)(void *), void *context,
                        int64_t timeout_ns) {
  if (is_ready(context)) return FILCH_OK;
  filch_links_flush();
  if (timeout_ns <= 0) {
    return is_ready(context)        ? FILCH_OK
           : filch_is_interrupted() ? FILCH_INTERRUPTED
                                    : FILCH_TIMED_OUT;
  }
  filch_once(&once, prepare);
  struct filch_spin spin = filch_spin_begin(cpus > 1 ? FILCH_SPIN_PAUSING : FILCH_SPIN_NEVER);
  while (filch_spin_again(&spin) && filch_spin_elapsed(&spin) < timeout_ns) {
    if (is_ready(context)) return FILCH_OK;
    if (filch_spin_elapsed(&spin) >= YIELD_AFTER) spin.style = FILCH_SPIN_YIELDING;
  }
  return sleep_at(gate, is_ready, context, filch_clock_add(spin.start, timeout_ns));
}

static bool never(void *unused) {
  (void)unused;
  return false;
}

filch_status filch_sleep(int64_t duration_ns) {
  filch_once(&once, prepare);
  struct filch_gate gate = {0};
  filch_status status =
      sleep_at(&gate, never, NULL, filch_clock_add(filch_clock_now(), duration_ns));
  return status == FILCH_INTERRUPTED ? filch_fail(status) : FILCH_OK;
}
