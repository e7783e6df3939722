// How the number of threads follows keep-alive, prestart and new settings.
#include <criterion/criterion.h>
#include <limits.h>

#include "tests/support/heap.h"
#include "tests/support/probes.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

#define KEEP_ALIVE (50 * MILLISECOND)

static filch_executor *short_lived(unsigned core, unsigned most, size_t capacity) {
  filch_executor_config config = config_sized(core, most, capacity);
  config.keep_alive_ns = KEEP_ALIVE;
  return executor_from(config);
}

static void await_threads(filch_executor *executor, unsigned threads) {
  AWAIT(counters_of(executor).threads <= threads);
  AWAIT(thread_count(WORKER_NAME) == threads);
}

static void await_first_retirement(filch_executor *executor, unsigned threads, int64_t since) {
  AWAIT(counters_of(executor).threads < threads);
  cr_assert_geq(now_ns() - since, KEEP_ALIVE);
}

Test(sizing, threads_beyond_the_core_retire_after_the_keep_alive) {
  filch_executor *executor = short_lived(2, 5, 0);
  cr_assert_eq(submit_held_probes(executor, 1, 5), 5);
  int64_t released = now_ns();
  release_all_probes();
  await_first_retirement(executor, 5, released);
  await_threads(executor, 2);
  sleep_for(2 * KEEP_ALIVE);
  cr_assert_eq(counters_of(executor).threads, 2);
  cr_assert_eq(counters_of(executor).largest_threads, 5);
  finish_probes(executor);
}

Test(sizing, the_core_is_a_count_and_not_a_kind_of_thread) {
  filch_executor *executor = short_lived(1, 2, 0);
  occupy_worker(executor, 'A');
  occupy_worker(executor, 'B');
  release_probe('A');
  await_threads(executor, 1);
  cr_assert_eq(thread_count("worker-2"), 1);
  finish_probes(executor);
}

Test(sizing, core_threads_time_out_a_keep_alive_after_they_are_told_to) {
  filch_executor *executor = short_lived(3, 3, FILCH_UNBOUNDED);
  cr_assert_eq(filch_executor_prestart(executor, 3), 3);
  await_all_idle(executor);
  sleep_for(2 * KEEP_ALIVE);
  cr_assert_eq(counters_of(executor).threads, 3);
  filch_executor_config config = config_in_force(executor);
  config.core_threads_time_out = true;
  int64_t told = now_ns();
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  await_first_retirement(executor, 3, told);
  await_threads(executor, 0);
  complete_probe(executor, 'A');
  cr_assert_str_eq(probes['A'].thread, "worker-4");
  finish_probes(executor);
}

Test(sizing, prestart_starts_idle_threads_up_to_the_core) {
  filch_executor *executor = executor_sized(3, 5, FILCH_UNBOUNDED);
  cr_assert_eq(filch_executor_prestart(executor, 1), 1);
  cr_assert_eq(filch_executor_prestart(executor, UINT_MAX), 2);
  cr_assert_eq(filch_executor_prestart(executor, 1), 0);
  filch_executor_counters counters = counters_of(executor);
  cr_assert(counters.threads == 3 && counters.active_threads == 0 && counters.submitted == 0);
  CHECK_OK(filch_executor_shutdown(executor));
  await_threads(executor, 0);
  cr_assert_eq(filch_executor_prestart(executor, 1), 0);
  finish_probes(executor);
}

Test(sizing, a_larger_core_starts_threads_for_the_queued_tasks) {
  filch_executor *executor = executor_sized(1, 10, FILCH_UNBOUNDED);
  cr_assert_eq(submit_held_probes(executor, 1, 8), 8);
  resize_executor(executor, 4, 10);
  AWAIT(counters_of(executor).active_threads == 4);
  cr_assert_eq(counters_of(executor).threads, 4);
  cr_assert_eq(counters_of(executor).queued, 4);
  finish_probes(executor);
}

Test(sizing, a_larger_core_starts_no_thread_without_tasks) {
  filch_executor *executor = executor_sized(1, 10, FILCH_UNBOUNDED);
  resize_executor(executor, 4, 10);
  cr_assert_eq(counters_of(executor).threads, 0);
  finish_probes(executor);
}

Test(sizing, a_smaller_core_interrupts_nothing_and_waits_out_the_keep_alive) {
  filch_executor *executor = short_lived(4, 4, FILCH_UNBOUNDED);
  cr_assert_eq(submit_held_probes(executor, 1, 8), 8);
  resize_executor(executor, 1, 4);
  int64_t released = now_ns();
  release_all_probes();
  await_first_retirement(executor, 4, released);
  await_threads(executor, 1);
  finish_probes(executor);
  for (int id = 1; id <= 8; id++) cr_assert(probes[id].runs == 1 && !probes[id].saw_flag);
}

Test(sizing, a_larger_maximum_starts_a_thread_only_for_the_next_task) {
  filch_executor *executor = executor_sized(1, 1, 2);
  occupy_worker(executor, 'A');
  submit_probes(executor, "BC");
  resize_executor(executor, 1, 4);
  cr_assert_eq(counters_of(executor).threads, 1);
  occupy_worker(executor, 'D');
  cr_assert_str_eq(probe_start_order(), "AD");
  finish_probes(executor);
}

Test(sizing, threads_beyond_a_smaller_maximum_leave_after_their_task) {
  filch_executor *executor = executor_sized(1, 4, 0);
  for (int id = 1; id <= 4; id++) occupy_worker(executor, id);
  resize_executor(executor, 1, 2);
  cr_assert_eq(counters_of(executor).threads, 4);
  release_all_probes();
  await_threads(executor, 2);
  await_all_idle(executor);
  cr_assert_eq(counters_of(executor).threads, 2);
  finish_probes(executor);
  for (int id = 1; id <= 4; id++) cr_assert_not(probes[id].saw_flag);
}

Test(sizing, idle_threads_follow_a_shorter_keep_alive) {
  filch_executor *executor = executor_sized(1, 4, 0);
  cr_assert_eq(submit_held_probes(executor, 1, 4), 4);
  release_all_probes();
  await_all_idle(executor);
  filch_executor_config config = config_in_force(executor);
  config.keep_alive_ns = KEEP_ALIVE;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  await_threads(executor, 1);
  finish_probes(executor);
}

Test(sizing, one_call_moves_the_core_and_the_maximum_past_each_other_under_load) {
  static const unsigned sizes[][2] = {{16, 32}, {1, 1}, {25, 50}, {10, 20}, {2, 4}};
  enum { STEP = 2000, TASKS = STEP * LENGTH(sizes) };
  filch_executor *executor = executor_sized(2, 4, FILCH_UNBOUNDED);
  atomic_uint *tally = tally_create(TASKS);
  for (size_t i = 0; i < TASKS; i++) {
    CHECK_OK(filch_execute(executor, tally_mark, &tally[i]));
    if (i % STEP != STEP / 2) continue;
    const unsigned *size = sizes[i / STEP];
    resize_executor(executor, size[0], size[1]);
    cr_assert_eq(config_in_force(executor).core_threads, size[0]);
    AWAIT(counters_of(executor).threads <= size[1]);
  }
  finish_probes(executor);
  tally_finish(tally, TASKS);
}

enum { SPAWNERS = 4, SPAWNS = 100 };
static struct latch spawned = {SPAWNERS}, shrunk = {1};

static void spawn_and_wait(void *tally) {
  static struct latch all_busy = {SPAWNERS};
  latch_meet(&all_busy);
  for (int i = 0; i < SPAWNS; i++)
    CHECK_OK(filch_spawn(NULL, tally_mark, (atomic_uint *)tally + i));
  latch_arrive(&spawned);
  latch_wait(&shrunk);
}

Test(sizing, a_retiring_thread_loses_none_of_the_tasks_that_it_has_spawned) {
  filch_executor *executor = executor_sized(SPAWNERS, SPAWNERS, 0);
  atomic_uint *tally = tally_create((size_t)SPAWNERS * SPAWNS);
  for (size_t i = 0; i < SPAWNERS; i++) {
    CHECK_OK(filch_execute(executor, spawn_and_wait, tally + i * SPAWNS));
  }
  latch_wait(&spawned);
  resize_executor(executor, 1, 1);
  latch_arrive(&shrunk);
  await_threads(executor, 1);
  await_all_idle(executor);
  tally_finish(tally, (size_t)SPAWNERS * SPAWNS);
  finish_probes(executor);
}

Test(sizing, a_capacity_below_the_length_keeps_the_queue_and_refuses_until_it_fits) {
  filch_executor *executor = executor_sized(1, 1, 4);
  cr_assert_eq(submit_held_probes(executor, 'A', 'D'), 4);
  filch_executor_config config = config_in_force(executor);
  config.queue_capacity = 2;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  for (int id = 'A'; id <= 'B'; id++) {
    cr_assert_eq(submit_probe(executor, 'E'), FILCH_REJECTED);
    release_probe(id);
    await_probe_start(id + 1);
  }
  submit_probes(executor, "E");
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABCDE");
}

Test(sizing, a_trickle_after_a_burst_keeps_neither_threads_nor_memory) {
  long before = heap_in_use();
  size_t burst = (size_t)1000 * ((scaled(300000) + 999) / 1000);
  filch_executor *executor = short_lived(1, 64, burst);
  occupy_worker(executor, 1);
  while (counters_of(executor).queued < burst) {
    for (int i = 0; i < 1000; i++) CHECK_OK(filch_execute(executor, do_nothing, NULL));
  }
  cr_assert_eq(submit_held_probes(executor, 2, 64), 63);
  cr_assert_eq(counters_of(executor).threads, 64);
  release_all_probes();
  AWAIT(counters_of(executor).queued == 0);
  // A second thread may get a task whenever the first is slow to wake.
  for (int64_t began = now_ns(); counters_of(executor).threads > 2; sleep_for(KEEP_ALIVE / 100)) {
    cr_assert_lt(now_ns() - began, HANG_TIME);
    CHECK_OK(filch_execute(executor, do_nothing, NULL));
  }
  await_threads(executor, 1);
  AWAIT(heap_in_use() < before + 512 * KIB);
  finish_probes(executor);
}

Test(sizing, a_larger_core_starts_threads_for_the_queue_even_after_shutdown) {
  filch_executor *executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  CHECK_OK(filch_executor_shutdown(executor));
  resize_executor(executor, 2, 2);
  await_probe_start('B');
  finish_probes(executor);
}

static void set_own_spares(void *status) {
  *(filch_status *)status = filch_pool_set_spares(NULL, 1, false);
}

Test(sizing, a_task_cannot_set_its_executors_spares_through_the_pool) {
  filch_executor *executor = executor_sized(1, 1, 1);
  filch_status status = FILCH_OK;
  CHECK_OK(filch_execute(executor, set_own_spares, &status));
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_eq(status, FILCH_INVALID);
}
