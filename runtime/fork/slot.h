/* What a thread needs to work in a pool. A worker keeps its slot; other threads borrow one. */
#ifndef FILCH_RUNTIME_FORK_SLOT_H
#define FILCH_RUNTIME_FORK_SLOT_H

#include "deque/deque.h"
#include "runtime/fork/costs.h"
#include "runtime/fork/frames.h"
#include "runtime/sync/bitmap.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/spin_lock.h"

struct filch_joiner;

/* The slots of one pool. Forks and joins know the pool only through this. */
struct filch_arena {
  struct filch_bitmap slots;         /* a set bit says that the slot may hold work */
  void (*on_work)(filch_pool *pool); /* a fork has been published, and should get a thread */
  void (*wait)(struct filch_joiner *joiner); /* until filch_joiner_has_news */

  alignas(2 * CACHE_LINE) _Atomic unsigned sleeping_joiners; /* each counts itself */
  struct filch_spin_lock prune_lock; /* held to clear empty slots' bits; only ever tried */
};

/* What the forks of a group's tasks descend from, in place of a stolen frame. */
struct filch_root {
  filch_frame frame;                                /* it is in no chunk */
  struct filch_shared_bitset helpers;               /* slots add themselves as they run that work */
  alignas(CACHE_LINE) struct filch_eventcount news; /* where its joiners sleep */
};

static inline struct filch_root *filch_root_of(const filch_frame *frame) {
  return CONTAINER_OF(frame, struct filch_root, frame);
}

enum filch_steal_request {
  FILCH_REQUEST_NONE,
  FILCH_REQUEST_PENDING,
  FILCH_REQUEST_FENCING, /* nobody has asked, but forks and joins must take the slow path */
};

struct filch_frames {
  struct filch_chunk *lowest; /* NULL until the first fork */
  filch_frame *hint;          /* where the cursor was last seen */
  /* Without memory, forks go to spare[1], which no thief sees. spare[0] is its floor. */
  filch_frame spare[2];
};

struct filch_slot {
  /* Read by every fork and join. Anyone raises it to ask for work; the holder lowers it. */
  alignas(2 * CACHE_LINE) filch_signal steal_request;

  /* For the holder alone, or constant. */
  alignas(2 * CACHE_LINE) struct filch_frames frames;
  bool is_advertised;       /* since it last withdrew, though a pruner may have cleared its bit */
  bool may_have_grown;      /* it has added a chunk or published since it was last found small */
  struct filch_slot *outer; /* the slot that this thread held when it borrowed this one */
  _Atomic uint64_t steals;  /* anyone may read it */
  struct filch_costs costs;
  alignas(CACHE_LINE) filch_pool *pool;
  struct filch_arena *arena;
  struct filch_worker *worker; /* NULL in an external slot */
  struct filch_bitmap_bit bit; /* in arena->slots; none if there was no memory to join it */

  /* What thieves look at. The holder writes the three pointers; forced steals also `boundary`. */
  alignas(2 * CACHE_LINE) struct filch_deque forks; /* published frames */
  _Atomic(filch_frame *) boundary;                  /* no frame below it is private */
  _Atomic(filch_frame *) stolen_frame;    /* the stolen frame that the holder is running, if any */
  _Atomic(struct filch_slot *) waits_for; /* the thief of the frame that the holder is joining */
  alignas(CACHE_LINE) struct filch_deque spawns; /* a worker's spawned tasks, taken oldest first */
  _Atomic uintptr_t next_tag;                    /* forcing thieves draw from it */
  _Atomic bool all_fence; /* in slot 0, a thief sets it once all owners fence for themselves */

  /* The private frames' context. The holder writes it for each job, so it has its own line. */
  alignas(CACHE_LINE) _Atomic(const struct filch_context *) context;

  /* A joiner sleeps here. */
  alignas(CACHE_LINE) _Atomic(filch_frame *) sleeps_on; /* the holder writes it */
  struct filch_eventcount news;
  struct filch_shared_bitset helpers; /* thieves of descendants of `stolen_frame` add themselves */

  /* For external slots; see runtime/pool/external.c. */
  alignas(2 * CACHE_LINE) _Atomic uint32_t loan;
  _Atomic int64_t job_seen_at; /* the holder zeroes it, and the first thief to look sets it */
  struct filch_slot *next_external;
  bool holds_threads;
};

/* The slots that the calling thread holds, as a rule one for each pool that it is inside. */
extern _Thread_local struct filch_slot *filch_held_slots __attribute__((tls_model("initial-exec")));

static inline struct filch_slot *filch_slot_held_in(const filch_pool *pool) {
  struct filch_slot *slot = filch_held_slots;
  while (slot && slot->pool != pool) slot = slot->outer;
  return slot;
}

/* The slot of the job under way, if that is on `pool`. */
static inline struct filch_slot *filch_slot_in(const filch_pool *pool) {
  struct filch_slot *slot = filch_current_slot;
  return LIKELY(slot && (!pool || pool == slot->pool)) ? slot : NULL;
}

/* `slot` is zeroed. Allocates nothing. */
void filch_slot_init(struct filch_slot *slot, filch_pool *pool, struct filch_arena *arena,
                     struct filch_worker *worker);

/* Seq_cst against filch_slot_clear_request: a request that it wipes out precedes a wake-up. */
static inline __attribute__((always_inline)) bool filch_slot_has_request(struct filch_slot *slot) {
  return GLANCE(&slot->steal_request, SEQ_CST) == FILCH_REQUEST_PENDING;
}

static inline void filch_slot_request_steal(struct filch_slot *slot) {
  if (!filch_slot_has_request(slot)) STORE(&slot->steal_request, FILCH_REQUEST_PENDING, SEQ_CST);
}

/* Sends a frame's fork and join to the slow path. */
extern filch_signal filch_always_raised;

/* What a frame's `signal` points to unless it has been published or marked. */
filch_signal *filch_frame_usual_signal(const filch_frame *frame);

/* A `run` that only says that its frame is in use. */
filch_frame_fn filch_frame_placeholder;

/* The rest is for the holder. */

/* The cursor after `frame`, growing the stack if need be. */
filch_frame *filch_frames_advance(filch_frame *frame);

filch_frame *filch_frames_search(struct filch_slot *slot);

static inline filch_frame *filch_slot_cursor(struct filch_slot *slot) {
  if (UNLIKELY(!filch_frame_is_cursor(slot->frames.hint))) {
    slot->frames.hint = filch_frames_search(slot);
  }
  return slot->frames.hint;
}

/* Sets the slot's bit, so that thieves visit it. Call after adding work, and before notifying. */
static inline void filch_slot_advertise(struct filch_slot *slot) {
  slot->is_advertised = true;
  filch_bitmap_keep_set(slot->bit);
}

/* These need the slot to hold no work. */
void filch_slot_withdraw(struct filch_slot *slot);
bool filch_slot_is_oversized(const struct filch_slot *slot);
void filch_slot_shrink(struct filch_slot *slot);
/* Gives back all that it has allocated. It can be used again, by a worker's next thread. */
void filch_slot_release(struct filch_slot *slot);

#endif
