/*
 * `searching`, `awake`, the sleepers' bits, the size and the limits are sequentially consistent. A
 * worker writes that it sleeps or retires, and then looks for work. Its partner in pool/ makes work
 * or changes a limit, and then looks for workers. See README.md.
 */
#include "runtime/scheduler/idle.h"

#include <assert.h>

#include "runtime/pool/blocking.h"
#include "runtime/pool/threads.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"
#include "runtime/sources/sources.h"
#include "runtime/time/timers.h"

/* A search may miss work, since the last searcher to give up looks everywhere. */
#define SLOTS_PER_PROBE 4

/* How long a worker stays idle if it would keep the process alive, or has too low a priority. */
#define EARLY_LEAVE (100 * MILLISECONDS)

/* Long enough for a thief to ask for a fork, and to force the steal if no answer comes. */
#define STEAL_TIME (FILCH_STEAL_PATIENCE + 5 * MICROSECONDS)

static int64_t usual_retirement_time(const filch_pool *pool, int64_t idle_since) {
  const struct filch_thread_set *threads = &pool->threads;
  if (filch_threads_are_over_ceiling(pool)) return 0;
  int64_t as_spare = filch_spares_retirement_time(pool, idle_since);
  if (idle_since == FILCH_FOREVER) return as_spare;
  if (LOAD(&threads->phase, SEQ_CST) != FILCH_PHASE_OPEN) {
    bool lingers = LOAD(&threads->forks_while_closed, RELAXED) && LOAD(&threads->size, SEQ_CST) > 1;
    return lingers ? idle_since + FILCH_LENT_LINGER : 0;
  }
  unsigned spares = filch_spares_wanted(pool);
  if (LOAD(&threads->size, SEQ_CST) <= LOAD(&threads->min, SEQ_CST) + spares) return as_spare;
  int64_t lowered_at = LOAD(&threads->lowered_at, SEQ_CST);
  if (idle_since < lowered_at) idle_since = lowered_at;
  int64_t as_idle = filch_clock_add(idle_since, LOAD(&threads->keep_alive_ns, SEQ_CST));
  return as_idle < as_spare ? as_idle : as_spare;
}

static int64_t retirement_time(const filch_pool *pool, int64_t idle_since) {
  int64_t usual = usual_retirement_time(pool, idle_since);
  if (!filch_process_is_unattended() && !filch_thread_is_demoted()) return usual;
  int64_t early = filch_clock_add(idle_since, EARLY_LEAVE);
  return early < usual ? early : usual;
}

bool filch_worker_retire(filch_pool *pool, int64_t idle_since) {
  struct filch_thread_set *threads = &pool->threads;
  int64_t due = retirement_time(pool, idle_since);
  if (due == FILCH_FOREVER) return false;
  int64_t now = filch_clock_now();
  if (due > now) return false;
  pthread_mutex_lock(&pool->lock);
  unsigned size = LOAD(&threads->size, RELAXED);
  bool retires = retirement_time(pool, idle_since) <= now;
  bool is_surplus = size > 1 && retirement_time(pool, FILCH_FOREVER) <= now;
  /* Only a surplus worker leaves queued tasks behind. The last one closes the queue as it goes. */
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

/* Returns whether the new searcher may spin, or enough others do. */
static bool begin_search(filch_pool *pool) {
  return FETCH_ADD(&pool->searching, 1, SEQ_CST) * 2 < filch_cpus_seen();
}

/* Returns whether the caller was the last searcher. */
static bool end_search(filch_pool *pool) {
  unsigned searching = FETCH_SUB(&pool->searching, 1, SEQ_CST);
  assert(searching > 0);
  return searching == 1;
}

/* Producers woke nobody while there was a searcher, so the last one supplies what they left. */
static void pass_search_on(filch_pool *pool, const struct filch_source *spotted) {
  if (!end_search(pool) || !filch_supply_has_reserves(pool, FILCH_DEMAND_PIECE)) return;
  if (filch_sources_may_have_more(pool, FILCH_DEMAND_TASK, spotted))
    filch_supply(pool, FILCH_DEMAND_TASK);
  if (filch_sources_may_have_more(pool, FILCH_DEMAND_PIECE, spotted))
    filch_supply(pool, FILCH_DEMAND_PIECE);
}

static inline __attribute__((always_inline)) bool spot(const struct filch_source *source,
                                                       struct filch_search *search,
                                                       bool may_probe) {
  assert(source->estimate || (source->spot && !source->probe));
  if (!source->probe) return source->spot ? source->spot(search) : source->estimate(search->pool);
  if (!may_probe || !source->estimate(search->pool)) return false;
  struct filch_bitmap_walk walk = filch_walk_slots(search->worker);
  size_t left = search->saw_work ? SIZE_MAX : SLOTS_PER_PROBE;
  while (left-- > 0 && (search->victim = filch_bitmap_next(&walk))) {
    if (source->probe(search)) return true;
  }
  return false;
}

/* It stops counting as a searcher first, so that being suspended in a take keeps nobody asleep. */
static inline __attribute__((always_inline)) bool take(const struct filch_source *source,
                                                       struct filch_search *search,
                                                       struct filch_work *work) {
  pass_search_on(search->pool, source);
  assert(source->take || source->next);
  if (source->take ? source->take(search, work) : source->next(search->worker, work)) return true;
  begin_search(search->pool);
  return false;
}

/* Whether spinning would only delay a wait for quiet or a retirement, or miss a hand-off. */
static bool is_wanted_asleep(const filch_pool *pool) {
  bool all_search = LOAD(&pool->quiet_is_awaited, RELAXED) &&
                    LOAD(&pool->awake, RELAXED) <= LOAD(&pool->searching, RELAXED);
  if (all_search) return true; /* no task is left to make work */
  bool is_closed = LOAD(&pool->threads.phase, RELAXED) != FILCH_PHASE_OPEN;
  return (is_closed || LOAD(&pool->threads.hands_off, RELAXED)) &&
         !filch_bitmap_any_set(&pool->arena.slots);
}

/* Looks once, or for a while if it `may_spin`. With work, the worker is no longer a searcher. */
static bool find_work(struct filch_worker *worker, bool may_spin, bool was_called, bool saw_work,
                      struct filch_work *work) {
  filch_pool *pool = worker->slot.pool;
  struct filch_search search = {
      .worker = worker,
      .pool = pool,
      .spin = filch_spin_begin(&worker->spin_history, filch_pool_spin_limit(pool)),
      .saw_work = saw_work};
  if (is_wanted_asleep(pool)) may_spin = false;
  /* A worker that has been called to a job stays for that, however its spins have fared. */
  if (was_called && !search.spin.limit && !worker->spin_history.shares_cpu &&
      filch_pool_spin_limit(pool) && filch_bitmap_any_set(&pool->arena.slots))
    search.spin.limit = STEAL_TIME;
  /* Loops tend to follow each other, and a look at their caller's slot would delay the next. */
  if (worker->took_offer) filch_spin_put_off_probe(&search.spin, MICROSECONDS);
  worker->took_offer = false;
  do {
    bool may_probe = filch_spin_may_probe(&search.spin);
#define TRY(source)                                                          \
  if (spot(&(source), &search, may_probe) && take(&(source), &search, work)) \
    return filch_spin_end(&search.spin, true);
    FILCH_SOURCES(TRY)
  } while (may_spin && filch_spin_again(&search.spin));
  return filch_spin_end(&search.spin, false);
}

/* False if it was not woken before it was due to retire. */
static bool park(struct filch_worker *worker, int64_t idle_since) {
  filch_pool *pool = worker->slot.pool;
  filch_sources_leave(worker);
  if (LOAD(&pool->threads.hands_off, RELAXED)) {
    /* It cut its search short to be ready for a hand-off, and spins here instead. */
    struct filch_spin spin = filch_spin_begin(&worker->spin_history, filch_pool_spin_limit(pool));
    STORE(&worker->awaits_hand_off, spin.limit > 0, RELAXED);
    while (!filch_parker_has_permit(&worker->parker) && filch_spin_again(&spin)) {
    }
    STORE(&worker->awaits_hand_off, false, RELAXED);
    if (filch_spin_end(&spin, filch_parker_has_permit(&worker->parker)))
      return filch_park(&worker->parker, FILCH_FOREVER);
  }
  filch_signals_close(&worker->signals);
  int64_t since = filch_clock_now();
  COUNT(&worker->sleeps);
  filch_idle_count_out(pool);
  bool woken = false;
  for (bool is_due = false; !woken && !is_due;) {
    int64_t trim_at = filch_trim_if_due(worker);
    int64_t retire_at = retirement_time(pool, idle_since);
    is_due = retire_at <= trim_at;
    woken = filch_park(&worker->parker, is_due ? retire_at : trim_at);
  }
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  filch_spin_note_sleep(&worker->spin_history, since);
  return woken;
}

static bool has_any_work(filch_pool *pool, enum filch_look look) {
  return filch_sources_have_work(pool, FILCH_DEMAND_TASK, look) ||
         filch_sources_have_work(pool, FILCH_DEMAND_PIECE, look);
}

/* Takes a searcher to sleep and back to searching. False if it has retired instead. */
static bool go_to_sleep(struct filch_worker *worker, int64_t idle_since, bool *saw_work) {
  filch_pool *pool = worker->slot.pool;
  assert(!worker->handed.fn && !filch_bitmap_is_set(worker->bit));
  filch_bitmap_set(worker->bit);
  filch_eventcount_notify(&pool->room); /* a submitter may be waiting to hand off */
  RACE_POINT("idle flagged");
  *saw_work = end_search(pool) && has_any_work(pool, FILCH_LOOK_LAST);
  RACE_POINT("idle looked");
  if (!*saw_work && park(worker, idle_since)) return true;
  /* No task can be taken until a compaction ends, and that may need this CPU. */
  if (*saw_work && filch_queue_is_being_compacted(&pool->queue)) filch_nap();

  /* Whoever clears the bit counts this worker as searching, and a waker also unparks it. */
  if (!filch_bitmap_clear(worker->bit)) {
    filch_park(&worker->parker, FILCH_FOREVER);
    return true;
  }
  if (!*saw_work && filch_worker_retire(pool, idle_since)) return false;
  begin_search(pool);
  return true;
}

bool filch_idle_await_work(struct filch_worker *worker, struct filch_work *work) {
  filch_pool *pool = worker->slot.pool;
  int64_t idle_since = filch_clock_now();
  filch_cpu_watch_poll(idle_since);
  filch_sampler_refresh(&pool->sampler, FILCH_NOW_GIVEN(idle_since));
  filch_hand_off_sampler_refresh(&worker->hand_offs, FILCH_NOW_GIVEN(idle_since));
  assert(!filch_spawns_in(&worker->slot)); /* thieves skip a slot that has withdrawn */
  filch_slot_withdraw(&worker->slot);
  bool saw_work = false;
  if (find_work(worker, begin_search(pool), false, saw_work, work)) return true;
  do {
    if (!go_to_sleep(worker, idle_since, &saw_work)) return false;
  } while (!find_work(worker, true, true, saw_work, work));
  return true;
}

/* A worker counts as awake before it takes a task, so this reads `awake` after the sources. */
static bool is_quiet(void *context) {
  filch_pool *pool = context;
  /* Pieces that no thread could be started for are run as the pool ends. */
  bool has_work = filch_pool_thread_count(pool) && has_any_work(pool, FILCH_LOOK_GLANCE);
  return !has_work && !LOAD(&pool->awake, SEQ_CST);
}

void filch_idle_await_quiet(filch_pool *pool) {
  STORE(&pool->quiet_is_awaited, true, SEQ_CST);
  filch_wait_until(is_quiet, pool, &pool->quiet);
  STORE(&pool->quiet_is_awaited, false, RELAXED);
}
