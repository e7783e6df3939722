#include "runtime/scheduler/retire.h"
#include "runtime/pool/spares.h"
#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"
#include "runtime/sources/sources.h"

/* How long a worker stays idle if it would keep the process alive, or has too low a priority. */
#define EARLY_LEAVE (100 * MILLISECONDS)

static int64_t usual_retirement_time(const filch_pool *pool, int64_t idle_since) {
  const struct filch_thread_set *threads = &pool->threads;
  if (filch_threads_are_over_ceiling(pool)) return 0;
  int64_t as_spare = filch_spares_retirement_time(pool, idle_since);
  if (idle_since == FILCH_FOREVER) return as_spare;
  if (LOAD(&threads->phase, SEQ_CST) != FILCH_PHASE_OPEN) {
    bool lingers = LOAD(&threads->forks_while_closed, RELAXED) && LOAD(&threads->size, SEQ_CST) > 1;
    return lingers ? idle_since + FILCH_LENT_LINGER : 0;
  }
  unsigned standing_in = filch_spares_wanted(pool);
  if (LOAD(&threads->size, SEQ_CST) <= LOAD(&threads->min, SEQ_CST) + standing_in) return as_spare;
  int64_t lowered_at = LOAD(&threads->lowered_at, SEQ_CST);
  if (idle_since < lowered_at) idle_since = lowered_at;
  int64_t as_idle = filch_clock_add(idle_since, LOAD(&threads->keep_alive_ns, SEQ_CST));
  return as_idle < as_spare ? as_idle : as_spare;
}

int64_t filch_worker_retirement_time(const filch_pool *pool, int64_t idle_since) {
  int64_t usual = usual_retirement_time(pool, idle_since);
  if (!filch_process_is_unattended() && !filch_thread_is_demoted()) return usual;
  int64_t early = filch_clock_add(idle_since, EARLY_LEAVE);
  return early < usual ? early : usual;
}

bool filch_worker_retire(filch_pool *pool, int64_t idle_since) {
  struct filch_thread_set *threads = &pool->threads;
  int64_t due = filch_worker_retirement_time(pool, idle_since);
  if (due == FILCH_FOREVER) return false;
  int64_t now = filch_clock_now();
  if (due > now) return false;
  pthread_mutex_lock(&pool->lock);
  unsigned size = LOAD(&threads->size, RELAXED);
  bool retires = filch_worker_retirement_time(pool, idle_since) <= now;
  bool is_surplus = size > 1 && filch_worker_retirement_time(pool, FILCH_FOREVER) <= now;
  if (retires && !is_surplus) {
    RACE_POINT("worker retire");
    retires = size == 1 ? filch_queue_close_if_empty(&pool->queue)
                        : !filch_sources_have_work(pool, FILCH_DEMAND_TASK, FILCH_LOOK_LAST);
  }
  if (retires) filch_threads_count_out(pool);
  pthread_mutex_unlock(&pool->lock);
  if (!retires) return false;
  filch_eventcount_notify(&pool->room);
  /* Whoever made work a moment ago saw neither a sleeper nor room for another thread. */
  filch_supply_recheck_all(pool);
  filch_pool_check_starvation(pool);
  return true;
}
