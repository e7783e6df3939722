#include "runtime/pool/phase.h"

#include <assert.h>

#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"
#include "runtime/pool/wait.h"

/* Unlocks the pool, and ends it if it is closed and nothing holds it. */
static void unlock_and_try_to_end(filch_pool *pool) {
  struct filch_thread_set *threads = &pool->threads;
  bool ends = LOAD(&threads->phase, RELAXED) == FILCH_PHASE_CLOSED && threads->holds == 0;
  if (ends) STORE(&threads->phase, FILCH_PHASE_ENDING, RELAXED);
  pthread_mutex_unlock(&pool->lock);
  if (!ends) return;
  assert(filch_pool_thread_count(pool) == 0); /* each thread holds the pool */
  filch_pool_announce(pool, FILCH_POOL_ENDING);
  /* The pool may be freed once the phase is seen, but not while its lock is held. */
  pthread_mutex_lock(&pool->lock);
  STORE(&threads->phase, FILCH_PHASE_ENDED, SEQ_CST); /* against has_ended */
  filch_eventcount_notify(&threads->ended);
  pthread_mutex_unlock(&pool->lock);
}

bool filch_pool_hold(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->threads.holds++;
  bool is_in_time = !filch_pool_has_ended(pool);
  pthread_mutex_unlock(&pool->lock);
  return is_in_time;
}

void filch_pool_let_go(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->threads.holds--;
  unlock_and_try_to_end(pool);
}

void filch_pool_close(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  filch_queue_close(&pool->queue);
  uint32_t open = FILCH_PHASE_OPEN;
  /* Against a sleeper, which sets its bit and then reads the phase. */
  CAS(&pool->threads.phase, &open, FILCH_PHASE_CLOSED, SEQ_CST, RELAXED);
  filch_idle_wake_all(pool);
  unlock_and_try_to_end(pool);
}

static bool has_ended(void *pool) { return filch_pool_phase(pool) == FILCH_PHASE_ENDED; }

filch_status filch_pool_await_end(filch_pool *pool, int64_t timeout_ns) {
  return filch_wait(&(struct filch_wait){.is_ready = has_ended,
                                         .arg = pool,
                                         .eventcount = &pool->threads.ended,
                                         .timeout_ns = timeout_ns,
                                         .is_interruptible = true});
}

void filch_pool_join(filch_pool *pool) {
  filch_wait_until(has_ended, pool, &pool->threads.ended);
  pthread_mutex_lock(&pool->lock); /* waits for unlock_and_try_to_end to unlock it */
  pthread_mutex_unlock(&pool->lock);
  filch_join_finished_threads(pool);
}
