#include "runtime/fork/slot.h"

#include "runtime/os/barrier.h"
#include "runtime/rcu/rcu.h"

#define MIN_DEQUE CAPACITY(256, 2)

_Thread_local struct filch_slot *filch_held_slots __attribute__((tls_model("initial-exec")));

void filch_slot_init(struct filch_slot *slot, filch_pool *pool, struct filch_arena *arena,
                     struct filch_worker *worker) {
  atomic_init(&slot->steal_request, FILCH_REQUEST_PENDING);
  atomic_init(&slot->all_fence, !filch_barrier_works());
  filch_frames_init(&slot->frames);
  slot->pool = pool;
  slot->arena = arena;
  slot->worker = worker;
  filch_deque_init(&slot->forks, MIN_DEQUE, &filch_rcu);
  filch_deque_init(&slot->spawns, MIN_DEQUE, &filch_rcu);
}

void filch_slot_withdraw(struct filch_slot *slot) {
  if (!slot->is_advertised) return;
  filch_slot_request_steal(slot); /* so that the next fork advertises it again */
  slot->is_advertised = false;
  filch_bitmap_clear(slot->bit);
}

bool filch_slot_is_oversized(const struct filch_slot *slot) {
  return filch_frames_are_oversized(&slot->frames) || filch_deque_is_oversized(&slot->forks) ||
         filch_deque_is_oversized(&slot->spawns);
}

static void release_deques(struct filch_slot *slot) {
  filch_deque_shrink(&slot->forks);
  filch_deque_shrink(&slot->spawns);
}

void filch_slot_shrink(struct filch_slot *slot) {
  if (!filch_slot_is_oversized(slot)) return;
  filch_frames_shrink(&slot->frames);
  release_deques(slot);
}

void filch_slot_release(struct filch_slot *slot) {
  filch_slot_withdraw(slot);
  filch_frames_release(slot);
  release_deques(slot);
}
