#include "runtime/parallel/split.h"

#include "runtime/guest.h"
#include "runtime/parallel/offer.h"

/* Long enough to hide a clock read, and short enough to answer a thief before it insists. */
#define PIECE_TIME (8 * MICROSECONDS)
/* The least that sharing a loop costs its caller. Between distant cores it is several times more.
 */
#define LEAST_TOLL 250
/* A longer loop can afford to find its grain afresh, which is safer if its body is uneven. */
#define WORTH_PROBING (200 * MICROSECONDS)
/* About how much later than the caller the taker of an offer gets going and reports back. */
#define HEAD_START 100
/* How far pieces may grow: to this fraction of a thread's share. */
#define PIECES_PER_SHARE 8
/* One in this many runs of a short loop is timed. */
#define TRUST 128

/* A frame's payload. */
struct part {
  struct filch_loop loop;
  size_t begin, end;
  size_t grain, most_grain;
};
_Static_assert(sizeof(struct part) <= FILCH_FRAME_BYTES, "a part travels in a frame");

/* One thread's way through its part, from left to right. */
struct sweep {
  const struct filch_loop *loop;
  struct filch_lane *lane;
  size_t grain, most_grain;
  bool is_timed, was_robbed;
  int64_t clock; /* when the piece under way began */
  int64_t busy;  /* the time that `done` iterations took */
  size_t done;
};

static size_t power_of_two_in(size_t count) {
  return (size_t)1 << (63 - __builtin_clzll(count | 1));
}

static void adapt_grain(struct sweep *sweep, size_t count) {
  int64_t now = filch_clock_now();
  int64_t took = now - sweep->clock;
  sweep->clock = now;
  sweep->busy += took;
  sweep->done += count;
  if (took > PIECE_TIME * 3 / 2) {
    size_t fitting = power_of_two_in(count / (size_t)(took / PIECE_TIME + 1));
    sweep->grain = filch_most(fitting, sweep->loop->least);
  } else if (took < PIECE_TIME / 2 && count > sweep->grain / 2) {
    sweep->grain = sweep->grain < sweep->most_grain / 2 ? 2 * sweep->grain : sweep->most_grain;
  }
}

static inline void run_piece(struct sweep *sweep, size_t begin, size_t end) {
  if (UNLIKELY(filch_stop_is_set(sweep->loop->stop))) return;
  sweep->loop->body(begin, end, sweep->loop->ctx);
  if (sweep->is_timed) adapt_grain(sweep, end - begin);
}

static inline bool is_piece(const struct sweep *sweep, size_t count) {
  return count <= sweep->grain || count / 2 < sweep->loop->least;
}

/* Half of the pieces that `count` iterations make, so that only the last one is short. */
static inline size_t left_half(size_t count, size_t grain, size_t least) {
  size_t half = count - grain <= grain ? grain : filch_divide_up(count, grain) / 2 * grain;
  return filch_least(half, count - least);
}

static filch_frame_fn run_stolen;

static inline void pack(filch_frame *frame, const struct sweep *sweep, size_t begin, size_t end) {
  struct part *part = (struct part *)(void *)frame->payload;
  *part = (struct part){*sweep->loop, begin, end, sweep->grain, sweep->most_grain};
}

/* Each right half stays a latent frame, which costs a few stores unless a thief asks for it. */
static void cover(struct sweep *sweep, size_t begin, size_t end, filch_frame *frame) {
  while (!is_piece(sweep, end - begin)) {
    if (UNLIKELY(filch_stop_is_set(sweep->loop->stop))) return;
    size_t middle = begin + left_half(end - begin, sweep->grain, sweep->loop->least);
    pack(frame, sweep, middle, end);
    filch_frame *cursor = sweep->lane->frames.hint = filch_frame_fork(frame, run_stolen);
    if (is_piece(sweep, middle - begin)) {
      run_piece(sweep, begin, middle);
    } else {
      cover(sweep, begin, middle, cursor);
    }
    bool stolen = filch_frame_join(frame);
    sweep->lane->frames.hint = frame;
    if (stolen) {
      sweep->was_robbed = true;
      return;
    }
    begin = middle;
  }
  run_piece(sweep, begin, end);
}

static void cover_part(const struct part *part, filch_frame *cursor) {
  struct sweep sweep = {.loop = &part->loop,
                        .lane = filch_current_lane,
                        .grain = part->grain,
                        .most_grain = part->most_grain};
  sweep.is_timed = !is_piece(&sweep, part->end - part->begin);
  if (sweep.is_timed) sweep.clock = filch_clock_now();
  cover(&sweep, part->begin, part->end, cursor);
}

void filch_split_offered(void *payload, filch_frame *cursor) {
  struct part part;
  __builtin_memcpy(&part, payload, sizeof part);
  cover_part(&part, cursor);
}

/* What the owner learnt may not hold for this part, so a thief starts small. */
static void run_stolen(void *payload, filch_frame *cursor) {
  struct part part;
  __builtin_memcpy(&part, payload, sizeof part);
  part.grain = part.loop.least;
  cover_part(&part, cursor);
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
  size_t threads = filch_most(LOAD(&pool->crew.size, RELAXED), 1) + 1;
  size_t share = threads == 2 ? count - count / 2 : filch_divide_up(count, threads);
  if (share >= 256) share = (share + 15) & ~(size_t)15;
  return filch_most(share, call->loop->least);
}

/* False if the slot was full. */
static bool cover_with_offer(struct sweep *sweep, size_t begin, size_t middle, size_t end,
                             filch_frame *frame) {
  pack(frame, sweep, middle, end);
  filch_frame *cursor = filch_offer_make(sweep->lane, frame);
  if (!cursor) return false;
  sweep->clock = filch_clock_now();
  cover(sweep, begin, middle, cursor);
  if (filch_offer_join(sweep->lane, frame)) {
    sweep->was_robbed = true;
  } else {
    cover(sweep, middle, end, frame);
  }
  return true;
}

/* Whether a loop that would take `estimate` alone is better left to its caller. */
static inline bool is_short(struct filch_lane *lane, float estimate, const filch_frame *cursor) {
  return estimate < 2 * (LEAST_TOLL + lane->costs.toll) ||
         (estimate < PIECE_TIME && !filch_offer_is_possible(lane, cursor));
}

/* Sets the grain for a loop whose time is known roughly. Returns the caller's head start. */
static size_t fit_grain(struct sweep *sweep, size_t count, size_t share, float estimate) {
  float fitting = (float)count * PIECE_TIME / (estimate + 1);
  if (fitting < (float)share) {
    sweep->grain = filch_most(power_of_two_in((size_t)fitting), sweep->grain);
    return 0;
  }
  sweep->grain = share;
  float lead = fitting * HEAD_START / PIECE_TIME;
  return power_of_two_in(lead < (float)share / 2 ? (size_t)lead : share / 2) / 2;
}

static void learn(const struct sweep *sweep, const struct call *call) {
  if (!sweep->done) return;
  struct filch_costs *costs = &sweep->lane->costs;
  float each = (float)sweep->busy / (float)sweep->done;
  float waited = sweep->was_robbed ? (float)(filch_clock_now() - sweep->clock) : 0;
  if (waited > PIECE_TIME) {
    each += waited / (float)(call->end - call->begin); /* the thieves' part was dearer */
  } else if (sweep->busy < PIECE_TIME / 2) {
    /* A loop that is kept to itself lowers the toll too, so that sharing is tried again. */
    costs->toll += (waited + 1 - costs->toll) / 16;
  }
  filch_costs_record(costs, (struct filch_cost){call->site, each / call->weight, TRUST});
}

/* `estimate` is for the whole loop, and negative if there is none. */
__attribute__((noinline)) static void cover_timed(struct filch_lane *lane, const struct call *call,
                                                  float estimate, filch_frame *cursor) {
  size_t count = call->end - call->begin;
  size_t least = call->loop->least;
  size_t share = share_of(call, lane->pool);
  struct sweep sweep = {.loop = call->loop, .lane = lane, .grain = least, .is_timed = true};
  size_t lead = 0;
  if (estimate >= 0 && estimate < WORTH_PROBING) lead = fit_grain(&sweep, count, share, estimate);
  sweep.most_grain = filch_most(sweep.grain, power_of_two_in(share / PIECES_PER_SHARE));

  bool was_offered = false;
  if (count / 2 >= least && (estimate < 0 || !is_short(lane, estimate, cursor))) {
    size_t left = left_half(count, share, least);
    if (count - left >= lead + least) {
      left += lead;
      sweep.grain += lead;
    }
    if (!lane->worker && sweep.grain < left) filch_guest_ripen(lane);
    was_offered = filch_offer_is_possible(lane, cursor) &&
                  cover_with_offer(&sweep, call->begin, call->begin + left, call->end, cursor);
  }
  if (!was_offered) {
    sweep.clock = filch_clock_now();
    cover(&sweep, call->begin, call->end, cursor);
  }
  learn(&sweep, call);
}

static void run_call(void *payload, filch_frame *cursor) {
  const struct call *call = payload;
  struct filch_lane *lane = filch_current_lane;
  struct filch_cost *cost = filch_costs_find(&lane->costs, call->site);
  float estimate = cost ? cost->nanoseconds * call->weight * (float)(call->end - call->begin) : -1;
  if (UNLIKELY(!cost || !cost->trust || !is_short(lane, estimate, cursor))) {
    cover_timed(lane, call, estimate, cursor);
    return;
  }
  cost->trust--;
  size_t share = share_of(call, lane->pool);
  struct sweep sweep = {.loop = call->loop, .lane = lane, .grain = share, .most_grain = share};
  cover(&sweep, call->begin, call->end, cursor);
  if (UNLIKELY(sweep.was_robbed)) filch_costs_forget(&lane->costs, call->site);
}

void filch_split_enter(filch_pool *pool, filch_frame_fn *root, void *payload) {
  struct filch_lane *lane = filch_lane_in(pool);
  if (lane) {
    root(payload, filch_lane_cursor(lane));
  } else {
    filch_guest_run_quietly(pool ? pool : filch_common_pool(), root, payload);
  }
}

void filch_split(filch_pool *pool, const struct filch_loop *loop, size_t begin, size_t end,
                 uintptr_t site, float weight) {
  if (begin < end)
    filch_split_enter(pool, run_call, &(struct call){loop, begin, end, site, weight});
}
