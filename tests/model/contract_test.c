// The containers promise callers a place in the sequentially consistent order. One thread changes a
// container and reads a flag, another sets the flag and looks, and at least one must see the other.
#include "deque/deque.h"
#include "deque/queue.h"
#include "runtime/fork/owner_fence.h"
#include "runtime/rcu/rcu.h"
#include "runtime/sync/bitmap.h"
#include "tests/model/scenario.h"

static struct filch_deque deque;
static struct filch_deque_peek oldest;
static struct filch_queue queue;
static struct filch_queue_reader reader;
static struct filch_bitmap bitmap;
static struct filch_bitmap_bit bit;
static struct filch_shared_bitset bitset;
static struct filch_slot slot;
static struct filch_job job = {deliver, NULL}, taken;

static _Atomic bool flag;
static bool (*look)(void), saw_the_change;

static void *set_flag_and_look(void *unused) {
  STORE(&flag, true, SEQ_CST);
  filch_rcu_enter();
  saw_the_change = look();
  filch_rcu_leave();
  return unused;
}

// Each container starts with one job or one member.
static void race(void (*prepare)(void), void (*change)(void), bool (*given_look)(void)) {
  model_explore(false);
  filch_deque_init(&deque, 2, &filch_rcu);
  EXPECT(filch_deque_push(&deque, job) && filch_deque_peek(&deque, &oldest) == FILCH_TAKE_JOB);
  filch_queue_init(&queue, 4, 4, &filch_rcu);
  EXPECT(filch_queue_push(&queue, job, 1) == FILCH_PUSH_DONE);
  filch_bitmap_add(&bitmap, &bitmap, &bit);
  prepare();
  look = given_look;
  pthread_t other = start(set_flag_and_look, NULL);
  model_explore(true);
  change();
  bool saw_the_flag = LOAD(&flag, SEQ_CST);
  finish(other);
  EXPECT(saw_the_flag || saw_the_change);

  model_explore(false);
  while (filch_deque_pop(&deque, &taken)) {
  }
  filch_deque_shrink(&deque);
  filch_queue_release_reader(&queue, &reader);
  filch_queue_destroy(&queue);
}

// clang-format off

#define PAIR(name, prepare, change, look)                                        \
  static void name##_prepare(void) { (void)(prepare); }                          \
  static void name##_change(void) { (void)(change); }                            \
  static bool name##_look(void) { return look; }                                 \
  static void name(void) { race(name##_prepare, name##_change, name##_look); }   \
  MODEL_TEST(contract, name, BOUNDED(2, 2))

#define POP filch_deque_pop(&deque, &taken)
#define STEAL filch_deque_steal(&deque, &taken)

PAIR(a_push_and_a_last_look, POP, filch_deque_push(&deque, job), !filch_deque_is_empty(&deque))
PAIR(a_steal_and_a_last_look, 0, STEAL, filch_deque_is_empty(&deque))
PAIR(a_pop_and_a_peek_that_was_kept, 0, POP, !filch_deque_still_holds(&deque, &oldest))

#define TAKE filch_queue_take(&queue, &reader, &taken)
#define PUSH(limit) (filch_queue_push(&queue, job, limit) == FILCH_PUSH_DONE)
#define TOMBSTONES filch_queue_add_tombstones(&queue, 1)

PAIR(a_push_with_fuel_and_the_size, 0, PUSH(2), filch_queue_size(&queue) == 2)
PAIR(a_push_that_refuels_and_the_size, PUSH(4) && PUSH(4) && PUSH(4) && TAKE, PUSH(9),
     filch_queue_size(&queue) == 4)
PAIR(a_take_and_a_full_queue, 0, TAKE, PUSH(1))
PAIR(a_take_and_closing, 0, TAKE, filch_queue_close_if_empty(&queue))
PAIR(a_tombstone_and_a_full_queue, 0, TOMBSTONES, PUSH(1))

#define FLAG filch_bitmap_set(bit)
#define PENDING_CLEAR filch_bitmap_begin_clear(&bitmap, FILCH_EVERYONE)
#define IS_FLAGGED filch_bitmap_is_set(bit)

PAIR(a_flag_and_its_count, 0, FLAG, filch_bitmap_count_set(&bitmap) == 1)
PAIR(a_flag_and_a_waker, 0, FLAG, filch_bitmap_clear_first(&bitmap) != NULL)
PAIR(an_unflag_and_a_look, FLAG, filch_bitmap_clear(bit), !IS_FLAGGED)
PAIR(a_waker_and_a_look, FLAG, filch_bitmap_clear_first(&bitmap), !IS_FLAGGED)
PAIR(a_pending_clear_and_a_look, (FLAG, PENDING_CLEAR), filch_bitmap_finish_clear(bit), !IS_FLAGGED)
PAIR(a_helper_and_a_joiner, 0, filch_bitset_enrol(&bitset, 0), filch_bitset_copy(&bitset).words[0] != 0)

#define RAISE filch_slot_request_steal(&slot)

PAIR(a_request_and_an_owner, 0, RAISE, filch_slot_has_request(&slot))
PAIR(an_answer_and_a_thief, RAISE, filch_slot_clear_request(&slot), !filch_slot_has_request(&slot))

// clang-format on
