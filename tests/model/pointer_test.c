// A pointer to a frame or a slot must bring that memory along. In whole pools its reader has nearly
// always acquired the memory in some other way, so here external threads take the steps by hand.
#include <stdlib.h>

#include "runtime/fork/frames.h"
#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"
#include "runtime/fork/steal.h"
#include "runtime/os/memory.h"
#include "runtime/rcu/rcu.h"
#include "runtime/sources/offers.h"
#include "tests/model/scenario.h"

static filch_frame ancestor, reused;
static struct filch_context context;

static void *walk(void *unused) {
  filch_ancestry_includes(&reused, &ancestor);
  return unused;
}

static void a_walk_meets_a_frame_that_is_reused(void) {
  filch_ancestry_record(&reused, &ancestor, &context);
  pthread_t walker = start(walk, NULL);
  filch_frame *parent = calloc(1, sizeof *parent);
  filch_ancestry_record(parent, &ancestor, &context);
  filch_ancestry_record(&reused, parent, &context);
  finish(walker);
  EXPECT(filch_ancestry_includes(&reused, &ancestor));
  free(parent);
}
MODEL_TEST(pointer, a_walk_meets_a_frame_that_is_reused, BOUNDED(2, 2))

static filch_pool *pool;
static struct filch_slot *victim;
static cue may_look, is_looking, has_grown;

static void run_as_external(filch_frame_fn *root) {
  pool = held_pool();
  filch_frame_enter(pool, root, NULL);
  destroy_pool(pool);
}

static void *enter(void *root) {
  filch_frame_enter(pool, *(filch_frame_fn **)root, NULL);
  return NULL;
}

// It has got as far as it can, on a fixed schedule.
static pthread_t start_external(filch_frame_fn *root) {
  victim = filch_current_slot;
  pthread_t external = start(enter, (void *)&root);
  model_await_rest();
  return external;
}

// Either may go first without a preemption.
static pthread_t start_looking(filch_frame_fn *look) {
  pthread_t looker = start_external(look);
  model_explore(true);
  give_cue(&may_look);
  if (model_choose(2)) await_cue(&is_looking);
  return looker;
}

static void await_turn_to_look(void) {
  await_cue(&may_look);
  give_cue(&is_looking);
}

static void finish_looking(pthread_t looker) {
  finish(looker);
  model_explore(false);
}

static void look_for_work(void *unused, filch_frame *cursor) {
  (void)unused, (void)cursor;
  filch_rcu_enter();  // first, since entering acquires from those who have left
  await_turn_to_look();
  filch_oldest_private_fork(victim);
  filch_rcu_leave();
}

// Every fork is published, so every join moves the boundary.
static void fork_and_join(filch_frame *frame, unsigned depth) {
  if (depth == 0) return;
  filch_slot_request_steal(victim);
  fork_and_join(filch_frame_fork(frame, filch_frame_placeholder), depth - 1);
  EXPECT(!filch_frame_join(frame));
}

static void grow_under_a_look(void *unused, filch_frame *cursor) {
  (void)unused;
  pthread_t looker = start_looking(look_for_work);
  fork_and_join(cursor, 4);
  finish_looking(looker);
}

static void a_look_meets_a_new_chunk(void) { run_as_external(grow_under_a_look); }
MODEL_TEST(pointer, a_look_meets_a_new_chunk, BOUNDED(1, 2))

static enum filch_take force_steal_under(const filch_frame *awaited) {
  struct filch_job fork;
  filch_rcu_enter();
  enum filch_take outcome = filch_force_steal(filch_current_slot, victim, awaited, true, &fork);
  filch_rcu_leave();
  if (outcome == FILCH_TAKE_JOB) {
    filch_run_stolen(filch_current_slot, fork, filch_slot_cursor(filch_current_slot));
  }
  return outcome;
}

// Its last barrier comes before the stack grows, and its last claim after.
static void force_a_whole_chunk(void *unused, filch_frame *cursor) {
  (void)unused, (void)cursor;
  const filch_frame *last = victim->frames.lowest->last;
  while (filch_stage_of(LOAD(&last->state, RELAXED)) != FILCH_FENCED) force_steal_under(NULL);
  await_cue(&has_grown);
  while (force_steal_under(NULL) != FILCH_TAKE_EMPTY) {
  }
  give_cue(&may_look);
}

static void grow_under_a_forced_steal(void *unused, filch_frame *first) {
  (void)unused;
  filch_slot_clear_request(filch_current_slot);
  filch_frame *last = first;
  while (last != filch_chunk_of(first)->last)
    last = filch_frame_fork(last, filch_frame_placeholder);
  STORE(&last->run, filch_frame_placeholder, RELEASE);  // the first half of a fork
  pthread_t looker = start_external(look_for_work), thief = start_external(force_a_whole_chunk);
  model_explore(true);
  filch_frames_advance(last);
  give_cue(&has_grown);
  finish(thief);
  finish_looking(looker);
  for (filch_frame *frame = last + 1; frame-- != first;) EXPECT(filch_frame_join(frame));
}

static void a_forced_steal_passes_on_a_new_chunk(void) {
  run_as_external(grow_under_a_forced_steal);
}
MODEL_TEST(pointer, a_forced_steal_passes_on_a_new_chunk, BOUNDED(1, 1))

static bool is_fenced_first;

static void try_to_force_a_stranger(void *unused, filch_frame *cursor) {
  (void)unused, (void)cursor;
  if (is_fenced_first) EXPECT(force_steal_under(NULL) == FILCH_TAKE_LOST);
  await_turn_to_look();
  EXPECT(force_steal_under(&ancestor) != FILCH_TAKE_JOB);
}

static struct filch_chunk *new_chunks[2];

// As if it had stolen a frame of a new chunk, and under that another.
static void run_new_frames(void *unused, filch_frame *cursor) {
  (void)unused;
  if (new_chunks[0]) fork_and_join(cursor, 1);
  if (new_chunks[1]) return;
  struct filch_chunk *chunk = filch_allocate_lines(sizeof *chunk + sizeof(filch_frame));
  new_chunks[new_chunks[0] != NULL] = chunk;
  chunk->slot = victim;
  chunk->frames->place = 1;
  chunk->frames->context = filch_current_context;
  filch_run_stolen(victim, filch_job_of_fork(run_new_frames, chunk->frames), cursor);
}

static void change_parent_under_a_forced_steal(void *unused, filch_frame *cursor) {
  (void)unused;
  filch_slot_clear_request(filch_current_slot);
  filch_frame_fork(cursor, filch_frame_placeholder);
  pthread_t looker = start_looking(try_to_force_a_stranger);
  EXPECT(!filch_frame_join(cursor));
  run_new_frames(NULL, cursor);
  finish_looking(looker);
  free(new_chunks[0]);
  free(new_chunks[1]);
}

static void a_forced_steal_meets_a_new_parent(void) {
  run_as_external(change_parent_under_a_forced_steal);
}
MODEL_TEST(pointer, a_forced_steal_meets_a_new_parent, BOUNDED(2, 0))

static void a_claim_meets_a_new_parent(void) {
  is_fenced_first = true;
  run_as_external(change_parent_under_a_forced_steal);
}
MODEL_TEST(pointer, a_claim_meets_a_new_parent, BOUNDED(2, 0))

static unsigned thieves_left = 2;

static void offer_to_a_newcomer(void *unused, filch_frame *cursor);

// As a worker takes an offer: the frame looked stolen before it had a thief.
static void take_offered(void *unused, filch_frame *cursor) {
  (void)unused;
  filch_frame *frame = EXCHANGE(&pool->offer, NULL, ACQUIRE);
  STORE(&frame->state, (uintptr_t)filch_current_slot | FILCH_STOLEN, RELEASE);
  filch_run_stolen(filch_current_slot, filch_job_of_fork(offer_to_a_newcomer, frame), cursor);
}

static void offer_to_a_newcomer(void *unused, filch_frame *cursor) {
  (void)unused;
  if (thieves_left-- == 0) return;
  EXPECT(filch_offer_make(filch_current_slot, cursor, filch_frame_placeholder));
  filch_frame_fn *root = take_offered;
  pthread_t thief = start(enter, (void *)&root);
  EXPECT(filch_frame_joined(cursor));
  finish(thief);
}

static void a_joiner_meets_new_slots(void) { run_as_external(offer_to_a_newcomer); }
MODEL_TEST(pointer, a_joiner_meets_new_slots, RANDOM(5000))
