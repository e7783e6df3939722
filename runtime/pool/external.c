#include "runtime/pool/external.h"

#include <stdlib.h>

#include "runtime/os/memory.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"

/* Sharing a job costs both threads some cache misses, which a shorter one does not repay. */
#define RIPE_AGE (5 * MICROSECONDS)

enum loan { FREE, LENT, AWAITED };

/* The lane that this thread had last, which is still in its cache. */
static _Thread_local struct {
  uint64_t pool_serial;
  struct filch_lane *lane;
} last_loan __attribute__((tls_model("initial-exec")));

static struct filch_lane *first_guest(const filch_pool *pool) {
  return LOAD(&pool->guests, ACQUIRE); /* from add_lane */
}

static bool try_borrow(struct filch_lane *lane) {
  uint32_t loan = FREE;
  return CAS(&lane->loan, &loan, LENT, ACQUIRE, RELAXED); /* from give_back */
}

/* The exchange is a guest's last access to the pool, which may be freed right after. */
static void give_back(struct filch_lane *lane) {
  /* Releases to try_borrow, and is ordered against has_left. */
  if (EXCHANGE(&lane->loan, FREE, SEQ_CST) == AWAITED) filch_gate_open(filch_gate_at(lane));
}

static struct filch_lane *add_lane(filch_pool *pool) {
  if (filch_pool_is_inherited(pool)) return NULL; /* its lock and its workers were left behind */
  struct filch_lane *lane = filch_allocate_lines(sizeof *lane);
  if (!lane) return NULL;
  filch_lane_init(lane, pool, &pool->arena, NULL);
  atomic_init(&lane->loan, LENT);

  pthread_mutex_lock(&pool->lock);
  bool added = filch_roster_reserve(&pool->arena.lanes);
  if (added) {
    filch_roster_add(&pool->arena.lanes, lane, &lane->seat);
    lane->next_guest = first_guest(pool);
    STORE(&pool->guests, lane, RELEASE); /* to first_guest */
  }
  pthread_mutex_unlock(&pool->lock);
  if (added) return lane;
  free(lane);
  return NULL;
}

static struct filch_lane *borrow(filch_pool *pool) {
  uint64_t serial = LOAD(&pool->serial, RELAXED);
  if (last_loan.pool_serial == serial && try_borrow(last_loan.lane)) return last_loan.lane;
  struct filch_lane *lane = first_guest(pool);
  while (lane && !(LOAD(&lane->loan, RELAXED) == FREE && try_borrow(lane))) lane = lane->next_guest;
  if (!lane) lane = add_lane(pool);
  if (lane) {
    last_loan.pool_serial = serial;
    last_loan.lane = lane;
  }
  return lane;
}

struct filch_lane *filch_guest_borrow(filch_pool *pool) {
  struct filch_lane *lane = borrow(pool);
  if (!lane) return NULL;
  STORE(&lane->job_seen_at, 0, RELAXED);
  /* Any other pool waits for its guests before it closes. An executor closes first. */
  lane->holds_crew = UNLIKELY(pool->is_executors) && filch_crew_try_hold(pool);
  return lane;
}

void filch_guest_give_back(struct filch_lane *lane) {
  filch_pool *pool = lane->pool;
  bool holds_crew = lane->holds_crew;
  if (lane->may_have_grown) lane->may_have_grown = filch_lane_is_oversized(lane);
  if (lane->may_have_grown) filch_trim_later(pool);
  give_back(lane);
  if (LIKELY(!holds_crew) || filch_pool_is_inherited(pool)) return;
  filch_pool_check_starvation(pool); /* a wait for room may have been counting on this guest */
  filch_crew_let_go(pool);
}

enum filch_job_age filch_guest_job_age(struct filch_lane *lane, int64_t now) {
  int64_t seen_at = LOAD(&lane->job_seen_at, RELAXED);
  if (seen_at) return now - seen_at < RIPE_AGE ? FILCH_JOB_YOUNG : FILCH_JOB_RIPE;
  STORE(&lane->job_seen_at, now, RELAXED);
  return FILCH_JOB_NEW;
}

static void apply_if_free(struct filch_lane *lane, void (*action)(struct filch_lane *)) {
  if (!try_borrow(lane)) return;
  action(lane);
  give_back(lane);
}

void filch_guests_withdraw(filch_pool *pool) {
  struct filch_roster_walk walk = filch_roster_walk(&pool->arena.lanes, 0);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    if (!lane->worker) apply_if_free(lane, filch_lane_withdraw);
  }
}

void filch_guests_shrink(filch_pool *pool) {
  for (struct filch_lane *lane = first_guest(pool); lane; lane = lane->next_guest) {
    apply_if_free(lane, filch_lane_shrink);
  }
}

bool filch_guests_are_inside(const filch_pool *pool) {
  struct filch_lane *lane = first_guest(pool);
  while (lane && LOAD(&lane->loan, SEQ_CST) == FREE) lane = lane->next_guest;
  return lane != NULL;
}

static bool has_left(void *context) {
  struct filch_lane *lane = context;
  uint32_t loan = LENT;
  return !CAS(&lane->loan, &loan, AWAITED, SEQ_CST, SEQ_CST) &&
         loan == FREE; /* against give_back */
}

void filch_guests_await(filch_pool *pool) {
  for (struct filch_lane *lane = first_guest(pool); lane; lane = lane->next_guest) {
    filch_wait_until(has_left, lane, filch_gate_at(lane));
  }
}

void filch_guests_destroy(filch_pool *pool) {
  struct filch_lane *lane = first_guest(pool);
  while (lane) {
    struct filch_lane *next = lane->next_guest;
    filch_lane_release(lane);
    free(lane);
    lane = next;
  }
}
