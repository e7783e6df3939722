/* All accesses to `searching`, `awake` and the flags are sequentially consistent; see README.md. */
#include "runtime/scheduler/sleep.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"
#include "runtime/scheduler/retire.h"
#include "runtime/sources/sources.h"

/* A worker is counted before it takes a task, so this looks at the queues first. */
static bool is_quiet(void *context) {
  filch_pool *pool = context;
  /* Pieces that no thread could be started for are run as the pool ends. */
  bool has_work = filch_pool_thread_count(pool) && filch_sources_have_any(pool, FILCH_LOOK_GLANCE);
  return !has_work && !LOAD(&pool->awake, SEQ_CST);
}

void filch_idle_await_quiet(filch_pool *pool) {
  STORE(&pool->quiet_is_awaited, true, SEQ_CST);
  filch_wait_until(is_quiet, pool, &pool->quiet);
  STORE(&pool->quiet_is_awaited, false, RELAXED);
}

/* Where workers skip their search to be ready for a hand-off, they spin here instead. */
static void spin_for_hand_off(struct filch_worker *worker) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(worker->slot.pool));
  while (!filch_parker_has_permit(&worker->parker) && filch_spin_again(&spin)) {
  }
}

/* False if it was not woken before it was due to retire. */
static bool park(struct filch_worker *worker, int64_t idle_since) {
  filch_pool *pool = worker->slot.pool;
  filch_sources_leave(worker);
  if (LOAD(&pool->threads.hands_off, RELAXED)) spin_for_hand_off(worker);
  COUNT(&worker->sleeps);
  filch_idle_count_out(pool);
  bool woken = false;
  for (bool is_due = false; !woken && !is_due;) {
    int64_t trim_at = filch_trim_if_due(worker);
    int64_t retire_at = filch_worker_retirement_time(pool, idle_since);
    is_due = retire_at <= trim_at;
    woken = filch_park(&worker->parker, is_due ? retire_at : trim_at);
  }
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  return woken;
}

enum filch_waking filch_idle_sleep(struct filch_worker *worker, int64_t idle_since) {
  filch_pool *pool = worker->slot.pool;
  filch_bitmap_set(worker->bit);
  filch_eventcount_notify(&pool->room);
  RACE_POINT("idle flagged");
  bool was_last = FETCH_SUB(&pool->searching, 1, SEQ_CST) == 1;
  bool saw_work = was_last && filch_sources_have_any(pool, FILCH_LOOK_LAST);
  RACE_POINT("idle looked");
  if (!saw_work && park(worker, idle_since)) return FILCH_WAKING_WOKEN;
  if (saw_work && filch_queue_is_being_compacted(&pool->queue))
    filch_nap(); /* it may need this CPU */

  if (!filch_bitmap_clear(worker->bit)) {
    filch_park(&worker->parker, FILCH_FOREVER); /* whoever cleared the flag is about to wake it */
    return saw_work ? FILCH_WAKING_SAW_WORK : FILCH_WAKING_WOKEN;
  }
  if (!saw_work && filch_worker_retire(pool, idle_since)) return FILCH_WAKING_RETIRED;
  FETCH_ADD(&pool->searching, 1, SEQ_CST);
  return saw_work ? FILCH_WAKING_SAW_WORK : FILCH_WAKING_WOKEN;
}
