#include "runtime/pool/cpu_watch.h"

#include "runtime/os/cancel_guard.h"
#include "runtime/os/clock.h"
#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"

/* Half of the second within which a change is followed. The rest is for a task to end. */
#define LOOK_GAP (500 * MILLISECONDS)

struct filch_cpu_watch filch_cpu_watch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for looking; nobody waits for it */

unsigned filch_cpu_watch_count(void) {
  unsigned count = filch_cpu_count();
  if (!filch_cpus_seen()) STORE(&filch_cpu_watch.due, filch_clock_now() + LOOK_GAP, RELAXED);
  if (count != filch_cpus_seen()) STORE(&filch_cpu_watch.count, count, RELAXED);
  return count;
}

/* Threads are added only as work wants them, and a surplus one leaves after its task. */
static void resize_common_pool(unsigned workers) {
  filch_pool *common = &filch_the_common_pool;
  if (filch_process_is_finalising() || !filch_once_is_done(&filch_common_pool_once)) return;
  if (!common->threads.follows_cpus || workers == LOAD(&common->threads.core, RELAXED)) return;
  struct filch_thread_limits limits = filch_pool_fixed_size(workers);
  filch_threads_set_limits(common, &limits);
  filch_supply_recheck(common, FILCH_DEMAND_TASK);
}

__attribute__((cold)) void filch_cpu_watch_look(int64_t now) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  FILCH_CANCEL_GUARD();
  STORE(&filch_cpu_watch.due, now + LOOK_GAP, RELAXED);
  resize_common_pool(filch_default_workers(filch_cpu_watch_count()));
  pthread_mutex_unlock(&lock);
}

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  STORE(&filch_cpu_watch.count, 0, RELAXED);
  STORE(&filch_cpu_watch.due, 0, RELAXED);
}

FILCH_MODULE(CPU_WATCH, .in_child = forget)
