#include "runtime/scheduler/callback_pool.h"

#include "runtime/base/status.h"
#include "runtime/os/memory.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/phase.h"
#include "runtime/scheduler/admit.h"
#include "runtime/scheduler/lifecycle.h"
#include "runtime/scheduler/registry.h"

/*
 * Its own threads, so that a timeout needs no free worker; several, so that a slow callback holds
 * up no other. Those that block get spares beyond this.
 */
#define MAX_THREADS 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for making it */
static _Atomic(filch_pool *) callback_pool;

static filch_pool *get(void) { return LOAD(&callback_pool, ACQUIRE); /* from make */ }

static void make(void) {
  filch_pool *pool = filch_allocate_lines(sizeof *pool);
  if (!pool) return;
  filch_pool_init(pool, &(struct filch_thread_config){.name = "filch-timeout"});
  atomic_init(&pool->threads.is_permanent, true);
  filch_threads_set_limits(pool, &(struct filch_thread_limits){.max = MAX_THREADS,
                                                               .keep_alive_ns = SECONDS,
                                                               .spares_are_extra = true,
                                                               .hands_off = true,
                                                               .grows_first = true});
  filch_spares_configure(pool, FILCH_MAX_WORKERS, true);
  filch_registry_add(pool);
  STORE(&callback_pool, pool, RELEASE); /* to get */
}

filch_status filch_callback_pool_prepare(void) {
  if (LIKELY(get())) return FILCH_OK;
  if (!filch_timers_start()) return filch_fail(FILCH_NO_THREAD);
  pthread_mutex_lock(&lock);
  if (!get()) make();
  pthread_mutex_unlock(&lock);
  return get() ? FILCH_OK : filch_fail(FILCH_NO_MEMORY);
}

bool filch_callback_pool_run(void (*fn)(void *), void *arg) {
  filch_pool *pool = get();
  return filch_pool_phase(pool) == FILCH_PHASE_OPEN &&
         !filch_pool_admit(pool, (struct filch_job){fn, arg}, FILCH_QUEUE_UNBOUNDED, filch_inject);
}

void filch_callback_pool_run_or_retry(struct filch_timer *timer, void (*fn)(void *), void *arg) {
  if (filch_callback_pool_run(fn, arg)) return;
  timer->deadline = filch_now() + FILCH_TIMER_RETRY;
  filch_timer_arm(timer, NULL);
}

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  STORE(&callback_pool, NULL, RELAXED);
}

static void stop(void) {
  if (!get()) return;
  filch_pool_close(get());
  filch_pool_await_stop(get());
}

static void release(void) {
  if (!get()) return;
  stop(); /* a later module's `stop` may have made it */
  filch_registry_remove(get());
  filch_pool_unpin(EXCHANGE(&callback_pool, NULL, RELAXED));
}

FILCH_MODULE(CALLBACK_POOL, .in_child = forget, .stop = stop, .release = release)
