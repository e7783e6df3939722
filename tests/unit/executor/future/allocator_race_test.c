// Freed futures are used again, and given back once nobody wants them.
#include <criterion/criterion.h>
#include <string.h>

#include "executor/future/allocator.h"
#include "tests/support/faults.h"
#include "tests/support/futures.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"
#include "tests/support/virtual_clock.h"

#define BURST 20000
#define SLACK (256 * KIB)

static void *blocks[BURST];

TestSuite(allocator, .init = stop_clock);

static void take_all(size_t count) {
  for (size_t i = 0; i < count; i++) CHECK((blocks[i] = filch_block_take(FILCH_BLOCK_MEDIUM)));
}

static void give_all(void *count, unsigned index) {
  (void)index;
  for (size_t i = 0; i < *(size_t *)count; i++) filch_block_give(blocks[i], FILCH_BLOCK_MEDIUM);
}

static void burst(size_t count) {
  take_all(count);
  give_all(&count, 0);
}

static void pass_a_period(void) {
  AWAIT(armed_timers() == 1);
  advance_ms(100);
}

Test(allocator, blocks_that_another_thread_has_freed_are_used_again) {
  take_all(BURST);
  team_join(team_start(1, give_all, &(size_t){BURST}));
  long requests = requests_for(MEMORY);
  take_all(BURST);
  // What was on the thread cache of that thread is gone, and the global cache shrinks its index a
  // few times.
  cr_assert_leq(requests_for(MEMORY) - requests, FILCH_THREAD_CACHE_ROOM + 8);
}

Test(allocator, a_burst_is_given_back_and_then_no_timer_is_left) {
  long before = heap_in_use();
  burst(BURST);
  for (int i = 0; i < 3; i++) pass_a_period();
  AWAIT(heap_in_use() < before + SLACK);
  cr_assert_eq(armed_timers(), 0);
}

Test(allocator, a_trickle_does_not_keep_a_burst_alive) {
  long before = heap_in_use();
  burst(BURST);
  for (int i = 0; i < 3; i++) {
    AWAIT(armed_timers() == 1);
    burst(200);
    pass_a_period();
  }
  AWAIT(heap_in_use() < before + SLACK);
}

Test(allocator, nor_does_a_heavy_load_that_needs_few_blocks) {
  long before = heap_in_use();
  burst(BURST);
  for (int period = 0; period < 10; period++) {
    AWAIT(armed_timers() == 1);
    for (int i = 0; i < 100; i++) burst(200);
    pass_a_period();
    AWAIT(armed_timers() == 1 || heap_in_use() < before + SLACK);
    if (heap_in_use() < before + SLACK) return;
  }
  cr_assert_fail("the burst's blocks are still held");
}

Test(allocator, a_few_blocks_start_no_thread) {
  burst(300);
  cr_assert_eq(requests_for(THREADS), 0);
}

Test(allocator, without_a_thread_to_trim_it_a_burst_is_freed_at_once) {
  long before = heap_in_use();
  fault_after(THREADS, 0);
  burst(BURST);
  cr_assert_lt(heap_in_use(), before + SLACK);
}

static void small_burst(void *unused, unsigned index) {
  (void)unused, (void)index;
  burst(FILCH_THREAD_CACHE_ROOM);
}

Test(allocator, a_thread_that_ends_leaves_nothing_behind) {
  long before = heap_in_use();
  for (int i = 0; i < 300; i++) team_join(team_start(1, small_burst, NULL));
  cr_assert_lt(heap_in_use(), before + SLACK);
}

static void fail_on_any_pool(void *unused, const filch_metrics *metrics) {
  (void)unused, (void)metrics;
  CHECK(false);
}

Test(allocator, freeing_many_futures_makes_no_pool) {
  static struct pending burst[20000];
  for (size_t i = 0; i < LENGTH(burst); i++) burst[i] = pending_create();
  for (size_t i = 0; i < LENGTH(burst); i++) pending_release(burst[i]);
  CHECK_OK(filch_metrics_each(fail_on_any_pool, NULL));
}

// A block is filled with its size in words, so one that is handed out twice, or is short, shows.
static void trade(void *shared, unsigned index) {
  static const size_t sizes[] = {48, FILCH_BLOCK_SMALL, FILCH_BLOCK_MEDIUM, FILCH_BLOCK_LARGE,
                                 FILCH_BLOCK_HUGE};
  _Atomic(unsigned char *) *slots = shared;
  uint64_t random = random_seed(index);
  for (unsigned round = 0; round < scaled(200); round++) {
    size_t size = sizes[random_below(&random, LENGTH(sizes))];
    for (size_t i = random_below(&random, 500); i < 500; i++) {
      unsigned char *block = round % 3 ? filch_block_take(size) : NULL;
      if (block) memset(block, (int)(size / 8), size);
      block = atomic_exchange(&slots[i], block);
      if (!block) continue;
      size_t its_size = (size_t)block[0] * 8;
      CHECK(its_size > 0 && memcmp(block, block + 1, its_size - 1) == 0);
      block[0] = 0;
      filch_block_give(block, its_size);
    }
    if (index == 0) advance_ms(10);
  }
}

Test(allocator, threads_trade_blocks_while_the_global_cache_is_trimmed) {
  static _Atomic(unsigned char *) slots[500];
  team_join(team_start(4, trade, slots));
}
