#include "runtime/pool/stall_watch.h"

#include "runtime/os/thread.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/supply.h"
#include "runtime/time/timers.h"

/* Looks come quickly while a worker seems blocked, and thin out while all are computing. */
#define MIN_GAP (500 * MICROSECONDS)
#define MAX_GAP (4 * MILLISECONDS)
#define STUCK_GAP (16 * MILLISECONDS) /* while all are blocked, and no spare can be had */

/* Those that were stalled at the last look take turns to be asked about, so many at a time. */
#define RECHECKS_PER_LOOK 16

/* In a row, so that a brush with a lock does not count. */
#define LOOKS_TO_STALL 2

static void tick(struct filch_timer *expired);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all of these */
static struct filch_list watched;                        /* the pools whose watch is active */
static struct filch_timer timer = {.expire = tick};
static bool is_ticking;
static int64_t gap;

static bool has_watch(const filch_pool *pool) { return LOAD(&pool->spares.has_watch, RELAXED); }

static void set_active(filch_pool *pool, bool is_active) {
  unsigned state = is_active         ? FILCH_RESERVE_WATCH_ACTIVE
                   : has_watch(pool) ? FILCH_RESERVE_WATCH_DORMANT
                                     : 0;
  unsigned old =
      LOAD(&pool->reserves, RELAXED) & (FILCH_RESERVE_WATCH_DORMANT | FILCH_RESERVE_WATCH_ACTIVE);
  FETCH_ADD(&pool->reserves, state - old, SEQ_CST); /* against producers */
}

static void tick_after(int64_t delay) {
  gap = delay;
  timer.deadline = filch_now() + gap;
  is_ticking = filch_timer_arm(&timer, NULL);
}

/* A joiner is left out: if its thief is blocked, that one counts. */
static bool seems_blocked(struct filch_worker *worker, bool is_its_turn) {
  if (!worker->number || LOAD(&worker->blocking_depth, RELAXED) ||
      LOAD(&worker->slot.sleeps_on, RELAXED) || filch_bitmap_is_set(worker->bit)) {
    return false;
  }
  bool was_stalled = worker->blocked_looks == LOOKS_TO_STALL;
  if (was_stalled && !is_its_turn) return true;
  int64_t used_before = worker->cpu_time_seen;
  worker->cpu_time_seen = filch_thread_cpu_time(worker->thread);
  if (was_stalled && worker->cpu_time_seen == used_before) return true; /* it has not run since */
  return worker->cpu_time_seen - used_before < gap / 4 &&
         filch_thread_is_asleep(LOAD(&worker->thread_id, RELAXED));
}

static unsigned count_stalled(filch_pool *pool, bool *has_new_suspect) {
  unsigned stalled = 0;
  struct filch_worker *worker;
  pthread_mutex_lock(&pool->lock); /* keeps each thread alive */
  unsigned turn =
      pool->spares.looks++ % (LOAD(&pool->spares.stalled, RELAXED) / RECHECKS_PER_LOOK + 1);
  FILCH_FOR_EACH_WORKER(worker, pool) {
    if (!seems_blocked(worker, stalled / RECHECKS_PER_LOOK == turn)) {
      worker->blocked_looks = 0;
    } else if (worker->blocked_looks < LOOKS_TO_STALL) {
      worker->blocked_looks++;
    }
    stalled += worker->blocked_looks == LOOKS_TO_STALL;
    *has_new_suspect |= worker->blocked_looks == 1;
  }
  pthread_mutex_unlock(&pool->lock);
  return stalled;
}

static void unwatch(filch_pool *pool) {
  filch_list_remove(&watched, &pool->spares.watched);
  struct filch_worker *worker;
  FILCH_FOR_EACH_WORKER(worker, pool) worker->blocked_looks = 0;
  /* Against sleepers, which read `stalled` to time their retirement. */
  if (EXCHANGE(&pool->spares.stalled, 0, SEQ_CST)) filch_idle_wake_all(pool);
}

static bool work_waits(filch_pool *pool, enum filch_look look) {
  if (filch_supply_has_free_worker(pool) || filch_pool_has_ended(pool)) return false;
  if (has_watch(pool) && pool->scheduler->has_work(pool, FILCH_DEMAND_TASK, look)) return true;
  bool may_grow = has_watch(pool) || (LOAD(&pool->reserves, SEQ_CST) & FILCH_RESERVE_BELOW_MAX);
  return may_grow && pool->scheduler->has_work(pool, FILCH_DEMAND_PIECE, look);
}

/* Like a sleeper, it first says that it is dormant and then takes a last look. */
static bool goes_dormant(filch_pool *pool) {
  if (work_waits(pool, FILCH_LOOK_GLANCE)) return false;
  set_active(pool, false);
  if (!work_waits(pool, FILCH_LOOK_LAST)) return true;
  set_active(pool, true);
  return false;
}

static void tick(struct filch_timer *expired) {
  (void)expired;
  filch_cpu_watch_poll(filch_clock_now()); /* every worker may be in a long task */
  bool looks_again_soon = false, all_are_stuck = true;
  pthread_mutex_lock(&lock);
  for (struct filch_list_node *node = watched.first; node; node = node->next) {
    filch_pool *pool = CONTAINER_OF(node, filch_pool, spares.watched);
    if (goes_dormant(pool)) {
      unwatch(pool);
      continue;
    }
    unsigned stalled = count_stalled(pool, &looks_again_soon);
    looks_again_soon |= EXCHANGE(&pool->spares.stalled, stalled, SEQ_CST) < stalled;
    if (!filch_spares_retry(pool) && stalled) filch_spares_top_up(pool);
    if (stalled) filch_supply_recheck_all(pool);
    all_are_stuck &= stalled && stalled == filch_pool_thread_count(pool);
  }
  is_ticking = false;
  int64_t longest = all_are_stuck ? STUCK_GAP : MAX_GAP;
  if (watched.first) tick_after(looks_again_soon ? MIN_GAP : 2 * gap < longest ? 2 * gap : longest);
  pthread_mutex_unlock(&lock);
}

/* The load is against goes_dormant, which changes `reserves` and then looks for work. */
static bool needs_activating(const filch_pool *pool, enum filch_demand demand) {
  unsigned reserves = LOAD(&pool->reserves, SEQ_CST);
  return !(reserves & FILCH_RESERVE_WATCH_ACTIVE) &&
         (reserves & (unsigned)demand & (FILCH_RESERVE_WATCH_DORMANT | FILCH_RESERVE_BELOW_MAX)) &&
         !filch_pool_has_ended(pool);
}

void filch_stall_watch_activate(filch_pool *pool, enum filch_demand demand) {
  if (!needs_activating(pool, demand) || filch_pool_is_inherited(pool)) return;
  if (!filch_timers_start()) return;
  pthread_mutex_lock(&lock);
  if (needs_activating(pool, demand)) {
    set_active(pool, true);
    filch_list_append(&watched, &pool->spares.watched);
    if (!is_ticking || (gap > MAX_GAP && filch_timer_disarm(&timer))) tick_after(2 * MIN_GAP);
  }
  pthread_mutex_unlock(&lock);
}

void filch_stall_watch_set(filch_pool *pool, bool on) {
  pthread_mutex_lock(&lock);
  if (LOAD(&pool->reserves, RELAXED) & FILCH_RESERVE_WATCH_ACTIVE) unwatch(pool);
  STORE(&pool->spares.has_watch, on, RELAXED);
  set_active(pool, false);
  pthread_mutex_unlock(&lock);
  if (work_waits(pool, FILCH_LOOK_LAST)) filch_stall_watch_activate(pool, FILCH_DEMAND_PIECE);
}

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  watched = (struct filch_list){0};
  timer = (struct filch_timer){.expire = tick};
  is_ticking = false;
}

static void release(void) {
  filch_timer_disarm(&timer);
  is_ticking = false;
}

FILCH_MODULE(STALL_WATCH, .in_child = forget, .release = release)
