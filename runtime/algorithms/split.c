#include "runtime/algorithms/split.h"

#include <assert.h>

#include "runtime/base/status.h"
#include "runtime/context/user_call.h"
#include "runtime/fork/steal.h"
#include "runtime/pool/external.h"
#include "runtime/scheduler/job.h"
#include "runtime/sources/offers.h"

/* Long enough to hide a clock read, and short enough to answer a thief before it forces. */
#define PIECE_TIME (8 * MICROSECONDS)
/* The least that sharing a loop costs its caller, in nanoseconds. Distant cores cost far more. */
#define MIN_SHARING_COST 250
/* A longer loop can afford to find its grain afresh, which is safer if its body is uneven. */
#define WORTH_PROBING (200 * MICROSECONDS)
/* About how many nanoseconds the taker of an offer loses in starting and reporting back. */
#define HEAD_START 100
/* Pieces grow until a thread's share has FEWEST_PIECES, or up to MAX_PIECES if they are dear. */
#define FEWEST_PIECES 16
#define MAX_PIECES 1024
/* A sweep that has lasted this long reads the clock only once for several pieces. */
#define STEADY_TIME (100 * MICROSECONDS)
#define STEADY_PIECES 8
/* One in this many runs of a short loop is timed. */
#define TRUST 128

/* The payload of a fork. */
struct part {
  const struct filch_loop *loop;
  size_t begin, end;
  size_t max_grain;
  bool is_slow;
};

/* The payload of an offer. With the loop in it, the taker has one cache miss less. */
struct offered_part {
  struct filch_loop loop;
  size_t begin, end;
  size_t grain, max_grain;
};
_Static_assert(sizeof(struct offered_part) <= FILCH_OFFER_BYTES, "a part travels in a frame");

struct timing {
  int64_t clock;          /* its latest reading */
  size_t pieces, untimed; /* pieces and iterations since then */
  int64_t busy;           /* the time that `done` iterations took */
  size_t done;
};

/* One thread's way through its part, from left to right. */
struct sweep {
  const struct filch_loop *loop;
  struct filch_slot *slot;
  size_t grain, max_grain;
  struct timing *timing; /* NULL if the grain is to stay as it is */
  bool is_slow;          /* even the shortest piece outlasts a thief's patience */
  bool was_robbed;
};

static size_t power_of_two_in(size_t count) {
  return (size_t)1 << (63 - __builtin_clzll(count | 1));
}

__attribute__((noinline)) static void adapt_grain(struct sweep *sweep, size_t count) {
  struct timing *timing = sweep->timing;
  timing->untimed += count;
  if (++timing->pieces < STEADY_PIECES && timing->busy > STEADY_TIME) return;
  int64_t now = filch_clock_now();
  filch_cpu_watch_poll(now);
  int64_t took = now - timing->clock;
  timing->clock = now;
  timing->busy += took;
  timing->done += timing->untimed;
  if (timing->pieces > 1) {
    took /= STEADY_PIECES;
    count = timing->untimed / STEADY_PIECES;
  }
  timing->pieces = timing->untimed = 0;

  sweep->is_slow = took > FILCH_STEAL_PATIENCE && sweep->grain == sweep->loop->min;
  if (took > PIECE_TIME * 3 / 2) {
    size_t fitting = power_of_two_in(count / (size_t)(took / PIECE_TIME + 1));
    sweep->grain = filch_max(fitting, sweep->loop->min);
  } else if (took < PIECE_TIME / 2 && count > sweep->grain / 2) {
    sweep->grain = sweep->grain < sweep->max_grain / 2 ? 2 * sweep->grain : sweep->max_grain;
  }
}

static inline void run_piece(struct sweep *sweep, size_t begin, size_t end, filch_frame *cursor) {
  if (UNLIKELY(filch_stop_is_set(sweep->loop->stop))) return;
  CALL_USER(sweep->loop->body, begin, end, sweep->loop->ctx);
  filch_slot_check_nesting(sweep->slot, cursor);
  if (sweep->timing) adapt_grain(sweep, end - begin);
}

static inline bool is_piece(const struct sweep *sweep, size_t count) {
  return count <= sweep->grain || count / 2 < sweep->loop->min;
}

/* Half of the pieces that `count` iterations make, so that only the last one is short. */
static inline size_t left_half(size_t count, size_t grain, size_t min) {
  size_t half = count - grain <= grain ? grain : filch_divide_up(count, grain) / 2 * grain;
  return filch_min(half, count - min);
}

static filch_frame_fn run_stolen;

static void cover(struct sweep *sweep, size_t begin, size_t end, filch_frame *frame);

/* Each right half stays a private frame, which costs a few stores unless a thief asks for it. */
static inline __attribute__((always_inline)) void cover_inline(struct sweep *sweep, size_t begin,
                                                               size_t end, filch_frame *frame) {
  while (!is_piece(sweep, end - begin)) {
    if (UNLIKELY(filch_stop_is_set(sweep->loop->stop))) return;
    size_t middle = begin + left_half(end - begin, sweep->grain, sweep->loop->min);
    assert(begin < middle && middle < end);
    *(struct part *)(void *)frame->payload =
        (struct part){sweep->loop, middle, end, sweep->max_grain, sweep->is_slow};
    if (UNLIKELY(sweep->is_slow)) filch_slot_request_steal(sweep->slot); /* spares a forced steal */
    filch_frame *cursor = sweep->slot->frames.hint = filch_frame_fork(frame, run_stolen);
    if (is_piece(sweep, middle - begin)) {
      run_piece(sweep, begin, middle, cursor);
    } else {
      cover(sweep, begin, middle, cursor);
    }
    bool stolen = filch_frame_join(frame);
    sweep->slot->frames.hint = frame;
    if (stolen) {
      sweep->was_robbed = true;
      return;
    }
    begin = middle;
  }
  run_piece(sweep, begin, end, frame);
}

__attribute__((noinline)) static void cover(struct sweep *sweep, size_t begin, size_t end,
                                            filch_frame *frame) {
  cover_inline(sweep, begin, end, frame);
}

static void cover_part(const struct part *part, size_t grain, filch_frame *cursor) {
  struct sweep sweep = {.loop = part->loop,
                        .slot = filch_current_slot,
                        .grain = grain,
                        .max_grain = part->max_grain,
                        .is_slow = part->is_slow};
  struct timing timing = {0};
  if (!is_piece(&sweep, part->end - part->begin)) {
    timing.clock = filch_clock_now();
    sweep.timing = &timing;
  }
  cover(&sweep, part->begin, part->end, cursor);
}

static void run_offered(void *payload, filch_frame *cursor) {
  struct offered_part offered;
  __builtin_memcpy(&offered, payload, sizeof offered);
  struct part part = {&offered.loop, offered.begin, offered.end, offered.max_grain, false};
  cover_part(&part, offered.grain, cursor);
}

/* The owner's grain may not suit this part, so a thief starts small. */
static void run_stolen(void *payload, filch_frame *cursor) {
  struct part part;
  __builtin_memcpy(&part, payload, sizeof part);
  cover_part(&part, part.loop->min, cursor);
}

/* A whole loop, as its caller sees it. */
struct call {
  const struct filch_loop *loop;
  size_t begin, end;
  uintptr_t site;
  float weight;
};

/* One thread's fair share. Long ones end where vectors and cache lines are likely to. */
static inline size_t share_of(const struct call *call, const filch_pool *pool) {
  size_t count = call->end - call->begin;
  size_t threads = filch_max(filch_pool_thread_count(pool), 1) + 1;
  size_t share = threads == 2 ? count - count / 2 : filch_divide_up(count, threads);
  if (share >= 256) share = (share + 15) & ~(size_t)15;
  return filch_max(share, call->loop->min);
}

/* False if the pool has an offer already. */
static bool cover_with_offer(struct sweep *sweep, size_t begin, size_t middle, size_t end,
                             filch_frame *frame) {
  *(struct offered_part *)(void *)frame->payload =
      (struct offered_part){*sweep->loop, middle, end, sweep->grain, sweep->max_grain};
  filch_frame *cursor = filch_offer_make(sweep->slot, frame, run_offered);
  if (!cursor) return false;
  sweep->timing->clock = filch_clock_now();
  cover(sweep, begin, middle, cursor);
  if (filch_offer_join(sweep->slot, frame)) {
    sweep->was_robbed = true;
  } else {
    cover(sweep, middle, end, frame);
  }
  return true;
}

/* Whether a loop that would take `estimate` alone is better left to its caller. */
static inline bool is_short(struct filch_slot *slot, float estimate, const filch_frame *cursor) {
  return estimate < 2 * (MIN_SHARING_COST + slot->costs.sharing_cost) ||
         (estimate < PIECE_TIME && !filch_offer_is_possible(slot, cursor));
}

/* Sets how long pieces are at first, and how long they may get. Returns the caller's head start. */
static size_t fit_grain(struct sweep *sweep, size_t count, size_t share, float estimate) {
  size_t max = share / FEWEST_PIECES;
  size_t lead = 0;
  float fitting = (float)count * PIECE_TIME / (estimate > 1 ? estimate : 1);
  if (estimate >= WORTH_PROBING) {
    /* Cheap iterations must not make pieces so long that one swallows all the dear ones. */
    max = filch_min(max, filch_max(2 * (size_t)fitting, share / MAX_PIECES));
  } else if (estimate >= 0 && fitting < (float)share) {
    sweep->grain = filch_max(power_of_two_in((size_t)fitting), sweep->grain);
  } else if (estimate >= 0) {
    sweep->grain = share;
    float early = fitting * HEAD_START / PIECE_TIME;
    lead = power_of_two_in(early < (float)share / 2 ? (size_t)early : share / 2) / 2;
  }
  sweep->max_grain = filch_max(sweep->grain, power_of_two_in(max));
  return lead;
}

static void learn(const struct sweep *sweep, const struct call *call) {
  const struct timing *timing = sweep->timing;
  if (!timing->done) return;
  struct filch_costs *costs = &sweep->slot->costs;
  float each = (float)timing->busy / (float)timing->done;
  float waited = sweep->was_robbed ? (float)(filch_clock_now() - timing->clock) : 0;
  if (waited > PIECE_TIME) {
    each += waited / (float)(call->end - call->begin); /* the thieves' part was dearer */
  } else if (timing->busy < PIECE_TIME / 2) {
    /* A loop that is not shared lowers the sharing cost too, so that sharing is tried again.
     * The extra nanosecond keeps it from fading into subnormal numbers, which are slow. */
    costs->sharing_cost += (waited + 1 - costs->sharing_cost) / 16;
  }
  filch_costs_record(costs, (struct filch_cost){call->site, each / call->weight, TRUST});
}

/* `estimate` is for the whole loop, and negative if there is none. */
__attribute__((noinline)) static void cover_timed(struct filch_slot *slot, const struct call *call,
                                                  float estimate, filch_frame *cursor) {
  size_t count = call->end - call->begin;
  size_t min = call->loop->min;
  size_t share = share_of(call, slot->pool);
  struct timing timing = {0};
  struct sweep sweep = {.loop = call->loop, .slot = slot, .grain = min, .timing = &timing};
  size_t lead = fit_grain(&sweep, count, share, estimate);

  bool was_offered = false;
  if (count / 2 >= min && (estimate < 0 || !is_short(slot, estimate, cursor))) {
    size_t left = left_half(count, share, min);
    if (count - left >= lead + min) {
      left += lead;
      sweep.grain += lead;
    }
    if (!slot->worker && sweep.grain < left) filch_external_ripen(slot);
    was_offered = filch_offer_is_possible(slot, cursor) &&
                  cover_with_offer(&sweep, call->begin, call->begin + left, call->end, cursor);
  }
  if (!was_offered) {
    timing.clock = filch_clock_now();
    cover(&sweep, call->begin, call->end, cursor);
  }
  learn(&sweep, call);
}

static inline __attribute__((always_inline)) void run_call(void *payload, filch_frame *cursor) {
  const struct call *call = payload;
  struct filch_slot *slot = filch_current_slot;
  struct filch_cost *cost = filch_costs_find(&slot->costs, call->site);
  float estimate = cost ? cost->nanoseconds * call->weight * (float)(call->end - call->begin) : -1;
  if (UNLIKELY(!cost || !cost->trust || !is_short(slot, estimate, cursor))) {
    cover_timed(slot, call, estimate, cursor);
    return;
  }
  cost->trust--;
  size_t share = share_of(call, slot->pool);
  struct sweep sweep = {.loop = call->loop, .slot = slot, .grain = share, .max_grain = share};
  cover_inline(&sweep, call->begin, call->end, cursor);
  /* A steal shows that the estimate was wrong. A nested loop may have moved the entry. */
  cost = UNLIKELY(sweep.was_robbed) ? filch_costs_find(&slot->costs, call->site) : NULL;
  if (cost) cost->site = 0;
}

static void run_call_as_root(void *call, filch_frame *cursor) { run_call(call, cursor); }

void filch_split(filch_pool *pool, const struct filch_loop *loop, size_t begin, size_t end,
                 uintptr_t site, float weight) {
  struct call call = {loop, begin, end, site, weight};
  if (begin < end) filch_job_enter(pool, run_call_as_root, &call, FILCH_FIRST_FORK_PRIVATE);
}

/* In this file so that run_call is inlined for nested loops, which are the shortest. */
void filch_for(filch_pool *pool, size_t begin, size_t end, filch_range_fn *body, void *ctx) {
  if (UNLIKELY(!body)) {
    filch_fail_null("body");
    return;
  }
  struct filch_loop loop = {body, ctx, NULL, 1};
  struct filch_slot *slot = filch_job_to_continue(pool);
  if (slot && begin < end) {
    run_call(&(struct call){&loop, begin, end, (uintptr_t)body, 1}, filch_slot_cursor(slot));
  } else {
    filch_split(pool, &loop, begin, end, (uintptr_t)body, 1);
  }
}
