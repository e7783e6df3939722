#include "runtime/guest.h"

#include <stdlib.h>

#include "runtime/idle.h"
#include "runtime/os/futex.h"
#include "runtime/os/jump_guard.h"
#include "runtime/os/memory.h"

/* Sharing a job costs both threads some cache misses, which a shorter one does not repay. */
#define RIPE_AGE (5 * MICROSECONDS)

enum loan { FREE, LENT, AWAITED };

/* The lane that this thread had last, which is still in its cache. */
static _Thread_local struct {
  uint64_t pool_serial;
  struct filch_lane *lane;
} last_loan __attribute__((tls_model("initial-exec")));

static struct filch_lane *first_guest(filch_pool *pool) {
  return LOAD(&pool->guests, ACQUIRE); /* from add_lane */
}

static bool try_borrow(struct filch_lane *lane) {
  uint32_t loan = FREE;
  return CAS(&lane->loan, &loan, LENT, ACQUIRE, RELAXED); /* from give_back */
}

/* The exchange is a guest's last access to the pool, which may be freed right after. */
static void give_back(struct filch_lane *lane) {
  /* Releases to try_borrow and filch_guests_await. */
  if (EXCHANGE(&lane->loan, FREE, RELEASE) == AWAITED) filch_futex_wake(&lane->loan);
}

static struct filch_lane *add_lane(filch_pool *pool) {
  if (filch_pool_is_inherited(pool)) return NULL; /* its lock and its workers were left behind */
  struct filch_lane *lane = filch_allocate_lines(sizeof *lane);
  if (!lane) return NULL;
  filch_lane_init(lane, pool, NULL);
  atomic_init(&lane->loan, LENT);

  pthread_mutex_lock(&pool->lock);
  bool added = filch_roster_reserve(&pool->lanes);
  if (added) {
    filch_roster_add(&pool->lanes, lane, &lane->seat);
    lane->next_guest = first_guest(pool);
    STORE(&pool->guests, lane, RELEASE); /* to first_guest */
  }
  pthread_mutex_unlock(&pool->lock);
  if (added) return lane;
  free(lane);
  return NULL;
}

static struct filch_lane *borrow(filch_pool *pool) {
  if (last_loan.pool_serial == pool->serial && try_borrow(last_loan.lane)) return last_loan.lane;
  struct filch_lane *lane = first_guest(pool);
  while (lane && !(LOAD(&lane->loan, RELAXED) == FREE && try_borrow(lane))) lane = lane->next_guest;
  if (!lane) lane = add_lane(pool);
  if (lane) {
    last_loan.pool_serial = pool->serial;
    last_loan.lane = lane;
  }
  return lane;
}

static void run_in(struct filch_lane *lane, filch_frame_fn *root, void *payload) {
  lane->outer = filch_current_lane;
  filch_current_lane = lane;
  filch_jump_guard guard;
  filch_jump_guard_enter(&guard);
  root(payload, filch_lane_cursor(lane));
  filch_jump_guard_leave(&guard);
  filch_current_lane = lane->outer;
}

/* A lane that the pool does not list gets no frames, so every fork runs at its join. */
__attribute__((noinline)) static void run_alone(filch_pool *pool, filch_frame_fn *root,
                                                void *payload) {
  struct filch_lane lane = {0};
  filch_lane_init(&lane, pool, NULL);
  run_in(&lane, root, payload);
}

static inline __attribute__((always_inline)) void visit(filch_pool *pool, filch_frame_fn *root,
                                                        void *payload, bool publishes) {
  struct filch_lane *lane = borrow(pool);
  if (!lane) {
    run_alone(pool, root, payload);
    return;
  }
  STORE(&lane->job_seen_at, 0, RELAXED);
  /* The first fork is the largest, and may be the only one. */
  if (publishes) STORE(&lane->attention, FILCH_ATTENTION_ASKED, RELAXED);
  run_in(lane, root, payload);
  if (lane->may_have_grown) lane->may_have_grown = filch_lane_is_oversized(lane);
  if (lane->may_have_grown) filch_idle_request_tidy(pool);
  give_back(lane);
}

void filch_guest_run(filch_pool *pool, filch_frame_fn *root, void *payload) {
  visit(pool, root, payload, true);
}

void filch_guest_run_quietly(filch_pool *pool, filch_frame_fn *root, void *payload) {
  visit(pool, root, payload, false);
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
  struct filch_roster_walk walk = filch_roster_walk(&pool->lanes, 0);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    if (!lane->worker) apply_if_free(lane, filch_lane_withdraw);
  }
}

void filch_guests_shrink(filch_pool *pool) {
  for (struct filch_lane *lane = first_guest(pool); lane; lane = lane->next_guest) {
    apply_if_free(lane, filch_lane_shrink);
  }
}

/* Untested order (loan): success may be no weaker than failure, which must acquire. */
void filch_guests_await(filch_pool *pool) {
  for (struct filch_lane *lane = first_guest(pool); lane; lane = lane->next_guest) {
    uint32_t loan = LENT;
    /* Acquires from give_back. */
    while (CAS(&lane->loan, &loan, AWAITED, ACQUIRE, ACQUIRE) || loan == AWAITED) {
      filch_futex_wait(&lane->loan, AWAITED, FILCH_FOREVER);
      loan = LENT;
    }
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
