#include "executor/core/callback_pool.h"

#include "executor/core/admission.h"
#include "executor/future/listener.h"
#include "runtime/base/status.h"

/*
 * Its own threads, so that a timeout needs no free worker; several, so that a slow callback holds
 * up no other. Those that block get spares beyond this.
 */
#define MOST_THREADS 16

static _Atomic(filch_executor *) relay;

/* Destroying would run the stages that are due, and the recycler calls this with a shelf open. */
static void destroy_unused(filch_executor *executor) {
  struct filch_due_links due = filch_due;
  filch_due.first = NULL;
  filch_executor_destroy(executor);
  filch_due = due;
}

filch_status filch_relay_prepare(void) {
  if (LIKELY(LOAD(&relay, ACQUIRE))) return FILCH_OK; /* from the exchange below */
  if (!filch_timers_start()) return filch_fail(FILCH_NO_THREAD);
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.name = "filch-timeout";
  config.core_threads = 0;
  config.max_threads = MOST_THREADS;
  config.grow_before_queueing = true;
  config.keep_alive_ns = SECONDS;
  config.max_spares = FILCH_MAX_WORKERS;
  config.stall_watch = true;
  filch_executor *made = NULL, *none = NULL;
  filch_status status = filch_executor_create(&config, &made);
  if (!status) {
    STORE(&made->pool->crew.is_permanent, true, RELAXED);
    made->pool->crew.spares_are_extra = true;
  }
  /* Releases to the loads of `relay`. */
  if (!status && !CAS(&relay, &none, made, RELEASE, ACQUIRE)) destroy_unused(made);
  return status;
}

void filch_relay_retry(struct filch_timer *timer) {
  timer->deadline = filch_now() + FILCH_TIMER_RETRY;
  filch_timer_arm(timer, NULL);
}

bool filch_relay_run(void (*fn)(void *), void *arg) {
  /* Acquires from filch_relay_prepare. */
  return !filch_offer_job(LOAD(&relay, ACQUIRE), (struct filch_job){fn, arg});
}

void filch_relay(struct filch_timer *timer, void (*fn)(void *), void *arg) {
  if (!filch_relay_run(fn, arg)) filch_relay_retry(timer);
}

static void forget(void) { STORE(&relay, NULL, RELAXED); }

static void stop(void) {
  filch_executor *executor = LOAD(&relay, ACQUIRE); /* from filch_relay_prepare */
  if (!executor) return;
  filch_executor_shutdown(executor);
  filch_crew_await_end(executor->pool);
}

static void release(void) {
  filch_executor *executor = EXCHANGE(&relay, NULL, ACQUIRE); /* from filch_relay_prepare */
  if (executor) filch_executor_destroy(executor);
}

FILCH_MODULE(RELAY, .in_child = forget, .stop = stop, .release = release)
