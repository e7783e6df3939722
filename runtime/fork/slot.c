#include "runtime/fork/slot.h"

#include "runtime/os/barrier.h"
#include "runtime/rcu/rcu.h"

#define LEAST_DEQUE CAPACITY(256, 2)

_Thread_local struct filch_lane *filch_held_lanes __attribute__((tls_model("initial-exec")));

void filch_lane_init(struct filch_lane *lane, filch_pool *pool, struct filch_arena *arena,
                     struct filch_worker *worker) {
  atomic_init(&lane->attention, FILCH_ATTENTION_ASKED);
  atomic_init(&lane->all_fence, !filch_barrier_works());
  filch_frames_init(&lane->frames);
  lane->pool = pool;
  lane->arena = arena;
  lane->worker = worker;
  filch_deque_init(&lane->forks, LEAST_DEQUE, &filch_rcu);
  filch_deque_init(&lane->spawns, LEAST_DEQUE, &filch_rcu);
}

void filch_lane_withdraw(struct filch_lane *lane) {
  if (!lane->is_advertised) return;
  filch_lane_raise_attention(lane); /* so that the next fork advertises it again */
  lane->is_advertised = false;
  filch_roster_unflag(lane->seat);
}

bool filch_lane_is_oversized(const struct filch_lane *lane) {
  return filch_frames_are_oversized(&lane->frames) || filch_deque_is_oversized(&lane->forks) ||
         filch_deque_is_oversized(&lane->spawns);
}

static void release_deques(struct filch_lane *lane) {
  filch_deque_shrink(&lane->forks);
  filch_deque_shrink(&lane->spawns);
}

void filch_lane_shrink(struct filch_lane *lane) {
  if (!filch_lane_is_oversized(lane)) return;
  filch_frames_shrink(&lane->frames);
  release_deques(lane);
}

void filch_lane_release(struct filch_lane *lane) {
  filch_lane_withdraw(lane);
  filch_frames_release(lane);
  release_deques(lane);
}
