/*
 * Who orders an owner's store to `run` before its next load. As a rule the thief does, with
 * membarrier. Where that is refused, every fork and join takes the slow path and fences for itself.
 */
#ifndef FILCH_RUNTIME_FORK_OWNER_FENCE_H
#define FILCH_RUNTIME_FORK_OWNER_FENCE_H

#include "runtime/fork/slot.h"
#include "runtime/os/barrier.h"

/* The thief's side: as if every thread that holds one of the pool's slots had run a full fence. */
void filch_fence_owners(struct filch_arena *arena);

/* The owner's side, first thing in the slow path of a fork or join. */
static inline __attribute__((always_inline)) void filch_fence_own_frame(filch_frame *frame) {
  /* Against the fence in filch_fence_owners. */
  if (!filch_barrier_works()) STORE(&frame->run, LOAD(&frame->run, RELAXED), SEQ_CST);
}

/* For the holder, as it answers. */
static inline void filch_slot_clear_request(struct filch_slot *slot) {
  if (filch_tsan_must_be_told()) return; /* see filch_oldest_private_fork */
  /* This lowers, then checks for a refusal; make_owners_fence follows a refusal, then raises. */
  unsigned none = FILCH_REQUEST_NONE;
  STORE(&slot->steal_request, none, SEQ_CST);
  if (!filch_barrier_works()) {
    CAS(&slot->steal_request, &none, FILCH_REQUEST_FENCING, SEQ_CST, RELAXED);
  }
}

#endif
