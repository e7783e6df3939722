/* What a thread needs to take part in a pool. A worker keeps one for life; a guest borrows one. */
#ifndef FILCH_RUNTIME_FORK_SLOT_H
#define FILCH_RUNTIME_FORK_SLOT_H

#include "deque/deque.h"
#include "runtime/context/context.h"
#include "runtime/fork/costs.h"
#include "runtime/fork/frames.h"
#include "runtime/sync/bitmap.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/spin_lock.h"

struct filch_joiner;

/* The lanes of one pool. Forks and joins know the pool only through this. */
struct filch_arena {
  struct filch_roster lanes;         /* flagged: may hold work */
  void (*on_work)(filch_pool *pool); /* a fork has been published, and should get a thread */
  void (*wait)(struct filch_joiner *joiner); /* until filch_joiner_has_news */

  alignas(2 * CACHE_LINE) _Atomic unsigned sleeping_joiners;
  struct filch_spin_lock prune_lock; /* for dismissing empty lanes; nobody waits for it */
};

/* What the forks of a group's tasks descend from, in place of a stolen frame. */
struct filch_root {
  filch_frame frame;                          /* it is in no chunk */
  struct filch_shared_subset helpers;         /* lanes that have run those tasks or their forks */
  alignas(CACHE_LINE) struct filch_gate news; /* where its joiners sleep */
};

static inline struct filch_root *filch_root_of(const filch_frame *frame) {
  return CONTAINER_OF(frame, struct filch_root, frame);
}

enum filch_attention {
  FILCH_ATTENTION_CALM,
  FILCH_ATTENTION_ASKED,
  FILCH_ATTENTION_FENCING, /* nobody has asked, but forks and joins must take the slow path */
};

struct filch_lane {
  /* Read by every fork and join. Anyone raises it to ask for work; the holder lowers it. */
  alignas(2 * CACHE_LINE) filch_signal attention;

  /* For the holder alone, or constant. */
  alignas(2 * CACHE_LINE) struct filch_frames frames;
  bool is_advertised;       /* since it last withdrew, though it may have been dismissed */
  bool may_have_grown;      /* it has added frames or published since a guest last found it small */
  struct filch_lane *outer; /* the lane that this thread held when it borrowed this one */
  _Atomic uint64_t steals;  /* anyone may read it */
  struct filch_costs costs;
  alignas(CACHE_LINE) filch_pool *pool;
  struct filch_arena *arena;
  struct filch_worker *worker;   /* NULL in a guest lane */
  struct filch_roster_seat seat; /* in arena->lanes; none if there was no memory to join it */

  /* What thieves look at. */
  alignas(2 * CACHE_LINE) struct filch_deque forks; /* published frames */
  _Atomic(filch_frame *) boundary; /* no frame below is latent; the holder and rescuers write it */
  _Atomic(filch_frame *) scope;    /* the stolen frame that the holder is running, if any */
  _Atomic(struct filch_lane *) waits_for; /* the thief of the frame that the holder is joining */
  alignas(CACHE_LINE) struct filch_deque spawns; /* a worker's spawned tasks, taken oldest first */
  _Atomic uintptr_t tickets;                     /* rescuers draw from it */
  _Atomic bool all_fence; /* this lane's holder and those of all later ones; see owner_fence.h */

  /* Of the latent frames. Each job writes it, so it keeps off the lines that thieves poll. */
  alignas(CACHE_LINE) _Atomic(const struct filch_context *) context;

  /* A joiner sleeps here. */
  alignas(CACHE_LINE) _Atomic(filch_frame *) sleeps_on; /* the holder writes it */
  struct filch_gate news;
  struct filch_shared_subset helpers; /* lanes that stole descendants of what the holder stole */

  /* A guest lane's; see guest.c. */
  alignas(2 * CACHE_LINE) _Atomic uint32_t loan;
  _Atomic int64_t job_seen_at; /* zeroed by the guest, then set by the first thief to look */
  struct filch_lane *next_guest;
  bool holds_crew;
};

/* The lanes that the calling thread holds, as a rule one for each pool that it is inside. */
extern _Thread_local struct filch_lane *filch_held_lanes __attribute__((tls_model("initial-exec")));

static inline struct filch_lane *filch_lane_held_in(const filch_pool *pool) {
  struct filch_lane *lane = filch_held_lanes;
  while (lane && lane->pool != pool) lane = lane->outer;
  return lane;
}

/* The lane of the job under way, if that is on `pool`. */
static inline struct filch_lane *filch_lane_in(const filch_pool *pool) {
  struct filch_lane *lane = filch_current_lane;
  return LIKELY(lane && (!pool || pool == lane->pool)) ? lane : NULL;
}

/* `lane` is zeroed. Allocates nothing. */
void filch_lane_init(struct filch_lane *lane, filch_pool *pool, struct filch_arena *arena,
                     struct filch_worker *worker);

/* Both are ordered against filch_lane_lower_attention. */

static inline __attribute__((always_inline)) bool filch_lane_is_asked(struct filch_lane *lane) {
  return GLANCE(&lane->attention, SEQ_CST) == FILCH_ATTENTION_ASKED;
}

static inline void filch_lane_raise_attention(struct filch_lane *lane) {
  if (!filch_lane_is_asked(lane)) STORE(&lane->attention, FILCH_ATTENTION_ASKED, SEQ_CST);
}

/* The rest is for the holder. */

static inline filch_frame *filch_lane_cursor(struct filch_lane *lane) {
  if (UNLIKELY(!filch_frame_is_cursor(lane->frames.hint))) {
    lane->frames.hint = filch_frames_search(lane);
  }
  return lane->frames.hint;
}

/* Lists the lane among those that thieves visit. Call after adding work, and before notifying. */
static inline void filch_lane_advertise(struct filch_lane *lane) {
  lane->is_advertised = true;
  filch_roster_confirm(lane->seat);
}

/* These need the lane to hold no work. */
void filch_lane_withdraw(struct filch_lane *lane);
bool filch_lane_is_oversized(const struct filch_lane *lane);
void filch_lane_shrink(struct filch_lane *lane);
/* Gives back all that it has allocated. It can be used again, by a worker's next thread. */
void filch_lane_release(struct filch_lane *lane);

#endif
