#include "runtime/pool/external.h"

#include <assert.h>
#include <stdlib.h>

#include "runtime/os/memory.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"

/* Slots beyond one for each worker and this many keep no memory while they are not in use. */
#define KEPT_SLOTS CAPACITY(16, 1)

enum loan { FREE, LENT, AWAITED /* lent, and filch_externals_await wants to hear of its return */ };

/* The slot that this thread had last, which is still in its cache. */
static _Thread_local struct {
  uint64_t pool_serial;
  struct filch_slot *slot;
} last_loan __attribute__((tls_model("initial-exec")));

static struct filch_slot *first_external(const filch_pool *pool) {
  return LOAD(&pool->externals, ACQUIRE); /* from add_slot */
}

static bool try_borrow(struct filch_slot *slot) {
  uint32_t loan = FREE;
  return CAS(&slot->loan, &loan, LENT, ACQUIRE, RELAXED); /* from give_back */
}

/* The exchange is an external thread's last access to the pool, which may be freed right after. */
static void give_back(struct filch_slot *slot) {
  /* Releases to try_borrow, and is ordered against has_left. */
  uint32_t loan = EXCHANGE(&slot->loan, FREE, SEQ_CST);
  assert(loan != FREE);
  if (loan == AWAITED) filch_eventcount_notify(filch_eventcount_at(slot));
}

static struct filch_slot *add_slot(filch_pool *pool) {
  if (filch_pool_is_inherited(pool)) return NULL; /* its lock and its workers were left behind */
  struct filch_slot *slot = filch_allocate_lines(sizeof *slot);
  if (!slot) return NULL;
  filch_slot_init(slot, pool, &pool->arena, NULL);
  atomic_init(&slot->loan, LENT);

  pthread_mutex_lock(&pool->lock);
  bool added = filch_bitmap_reserve(&pool->arena.slots);
  if (added) {
    filch_bitmap_add(&pool->arena.slots, slot, &slot->bit);
    slot->next_external = first_external(pool);
    STORE(&pool->externals, slot, RELEASE); /* to first_external */
  }
  pthread_mutex_unlock(&pool->lock);
  if (added) return slot;
  free(slot);
  return NULL;
}

static struct filch_slot *borrow_any(filch_pool *pool) {
  for (struct filch_slot *slot = first_external(pool); slot; slot = slot->next_external) {
    if (LOAD(&slot->loan, RELAXED) == FREE && try_borrow(slot)) return slot;
  }
  return add_slot(pool);
}

struct filch_slot *filch_external_borrow(filch_pool *pool) {
  uint64_t serial = LOAD(&pool->serial, RELAXED);
  struct filch_slot *slot = last_loan.slot;
  if (last_loan.pool_serial != serial || !try_borrow(slot)) {
    if (!(slot = borrow_any(pool))) return NULL;
    last_loan.pool_serial = serial;
    last_loan.slot = slot;
  }
  STORE(&slot->job_seen_at, 0, RELAXED);
  /* Any other pool waits for its external threads before it closes. An executor closes first. */
  slot->holds_threads = UNLIKELY(pool->is_executors) && filch_pool_hold(pool);
  return slot;
}

static bool is_surplus(const struct filch_slot *slot) {
  return slot->bit.index >= LOAD(&slot->pool->threads.largest, RELAXED) + KEPT_SLOTS;
}

void filch_external_give_back(struct filch_slot *slot) {
  filch_pool *pool = slot->pool;
  bool holds_threads = slot->holds_threads;
  if (slot->may_have_grown)
    slot->may_have_grown = is_surplus(slot) || filch_slot_is_oversized(slot);
  if (slot->may_have_grown) filch_trim_later(pool);
  give_back(slot);
  if (LIKELY(!holds_threads) || filch_pool_is_inherited(pool)) return;
  filch_pool_check_starvation(pool); /* a wait for room may have counted on this thread */
  filch_pool_let_go(pool);
}

static void apply_if_free(struct filch_slot *slot, void (*action)(struct filch_slot *)) {
  if (!try_borrow(slot)) return;
  action(slot);
  give_back(slot);
}

void filch_externals_withdraw(filch_pool *pool) {
  struct filch_bitmap_walk walk = filch_bitmap_walk(&pool->arena.slots, 0);
  for (struct filch_slot *slot; (slot = filch_bitmap_next(&walk));) {
    if (!slot->worker) apply_if_free(slot, filch_slot_withdraw);
  }
}

void filch_externals_shrink(filch_pool *pool) {
  for (struct filch_slot *slot = first_external(pool); slot; slot = slot->next_external) {
    apply_if_free(slot, is_surplus(slot) ? filch_slot_release : filch_slot_shrink);
  }
}

bool filch_externals_are_inside(const filch_pool *pool) {
  struct filch_slot *slot = first_external(pool);
  while (slot && LOAD(&slot->loan, SEQ_CST) == FREE) slot = slot->next_external;
  return slot != NULL; /* those loads are against give_back */
}

static bool has_left(void *context) {
  struct filch_slot *slot = context;
  uint32_t loan = LENT;
  /* Against give_back. */
  return !CAS(&slot->loan, &loan, AWAITED, SEQ_CST, SEQ_CST) && loan == FREE;
}

void filch_externals_await(filch_pool *pool) {
  for (struct filch_slot *slot = first_external(pool); slot; slot = slot->next_external) {
    filch_wait_until(has_left, slot, filch_eventcount_at(slot));
  }
}

void filch_externals_destroy(filch_pool *pool) {
  for (struct filch_slot *slot = first_external(pool), *next; slot; slot = next) {
    next = slot->next_external;
    filch_slot_release(slot);
    free(slot);
  }
}
