#include "runtime/fork/owner_fence.h"

/* A holder that knows membarrier is refused never lowers its request to NONE. So once all have
 * been raised, and after one last barrier, no fork or join in the pool takes the fast path. */
static void make_owners_fence(struct filch_arena *arena) {
  atomic_thread_fence(SEQ_CST); /* against filch_slot_clear_request, on a slot that is new */
  struct filch_bitmap_cursor all = filch_bitmap_all(&arena->slots);
  for (struct filch_slot *slot; (slot = filch_bitmap_each(&all));) filch_slot_request_steal(slot);
  filch_barrier_slowly();
}

void filch_fence_owners(struct filch_arena *arena) {
  if (filch_barrier()) return;
  struct filch_slot *oldest = filch_bitmap_at(&arena->slots, 0);
  if (!LOAD(&oldest->all_fence, ACQUIRE)) { /* from the store below */
    make_owners_fence(arena);
    STORE(&oldest->all_fence, true, RELEASE); /* to the load above */
  }
  atomic_thread_fence(SEQ_CST); /* against filch_fence_own_frame */
}
