#include "runtime/scheduler/callback_pool.h"
#include "runtime/base/status.h"
#include "runtime/os/memory.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/spares.h"
#include "runtime/scheduler/admit.h"
#include "runtime/scheduler/lifecycle.h"
#include "runtime/scheduler/registry.h"

/*
 * Its own threads, so that a timeout needs no free worker; several, so that a slow callback holds
 * up no other. Those that block get spares beyond this.
 */
#define MOST_THREADS 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for making it */
static _Atomic(filch_pool *) relay;

static filch_pool *get(void) { return LOAD(&relay, ACQUIRE); /* from make */ }

static void make(void) {
  filch_pool *pool = filch_allocate_lines(sizeof *pool);
  if (!pool) return;
  filch_pool_init(pool, &(struct filch_thread_config){.name = "filch-timeout"});
  atomic_init(&pool->crew.is_permanent, true);
  filch_crew_set_limits(pool, &(struct filch_crew_limits){.most = MOST_THREADS,
                                                          .keep_alive_ns = SECONDS,
                                                          .spares_are_extra = true,
                                                          .hands_off = true,
                                                          .grows_first = true});
  filch_spares_configure(pool, FILCH_MAX_WORKERS, true);
  filch_registry_add(pool);
  STORE(&relay, pool, RELEASE); /* to get */
}

filch_status filch_relay_prepare(void) {
  if (LIKELY(get())) return FILCH_OK;
  if (!filch_timers_start()) return filch_fail(FILCH_NO_THREAD);
  pthread_mutex_lock(&lock);
  if (!get()) make();
  pthread_mutex_unlock(&lock);
  return get() ? FILCH_OK : filch_fail(FILCH_NO_MEMORY);
}

bool filch_relay_run(void (*fn)(void *), void *arg) {
  filch_pool *pool = get();
  return filch_pool_phase(pool) == FILCH_PHASE_OPEN &&
         !filch_pool_admit(pool, (struct filch_job){fn, arg}, FILCH_QUEUE_UNBOUNDED, filch_inject);
}

void filch_relay(struct filch_timer *timer, void (*fn)(void *), void *arg) {
  if (filch_relay_run(fn, arg)) return;
  timer->deadline = filch_now() + FILCH_TIMER_RETRY;
  filch_timer_arm(timer, NULL);
}

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  STORE(&relay, NULL, RELAXED);
}

static void stop(void) {
  if (!get()) return;
  filch_crew_close(get());
  filch_pool_await_stop(get());
}

static void release(void) {
  if (!get()) return;
  stop(); /* a later module's `stop` may have made it */
  filch_registry_remove(get());
  filch_pool_unpin(EXCHANGE(&relay, NULL, RELAXED));
}

FILCH_MODULE(RELAY, .in_child = forget, .stop = stop, .release = release)
