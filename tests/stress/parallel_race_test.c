// Random nests of loops, reductions, sorts, groups and forks, with threads delayed where it
// matters.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { MOST_CHILDREN = 5 };
enum way { SERIAL, LOOP, REDUCE, SCAN, GROUP, GROUP_FROM_LOOP, JOIN, SORT, WAYS };

// Its result is plain data on the heap, freed the instant that its parent's wait returns.
struct node {
  uint64_t seed, result;
  int depth;
  bool is_serial;
};

struct family {
  struct node children[MOST_CHILDREN];
  filch_group *group;
};

static void evaluate(void *context);

static int evaluate_task(void *node) {
  evaluate(node);
  return 0;
}

static void evaluate_range(size_t begin, size_t end, void *family) {
  for (; begin < end; begin++) evaluate(&((struct family *)family)->children[begin]);
}

static void spawn_range(size_t begin, size_t end, void *context) {
  struct family *family = context;
  for (; begin < end; begin++) {
    CHECK_OK(filch_group_spawn(family->group, evaluate_task, &family->children[begin]));
  }
}

static void count_range(size_t begin, size_t end, void *count, void *unused) {
  (void)unused;
  *(size_t *)count += end - begin;
}

static void evaluate_and_count(size_t begin, size_t end, void *count, void *family) {
  evaluate_range(begin, end, family);
  count_range(begin, end, count, NULL);
}

static void add_counts(void *left, const void *right, void *unused) {
  (void)unused;
  *(size_t *)left += *(const size_t *)right;
}

static int compare_numbers(const void *a, const void *b, void *unused) {
  (void)unused;
  return *(const int *)a - *(const int *)b;
}

static void sort_something(void) {
  int numbers[701];
  for (size_t i = 0; i < LENGTH(numbers); i++) numbers[i] = (int)(i * 331 % LENGTH(numbers));
  filch_qsort_r(numbers, LENGTH(numbers), sizeof(int), compare_numbers, NULL);
  for (size_t i = 0; i < LENGTH(numbers); i++) CHECK(numbers[i] == (int)i);
}

static void evaluate_family(struct family *family, size_t count, enum way way) {
  size_t counted = count;
  filch_reducer counter = {sizeof counted, &(size_t){0}, count_range, add_counts};
  if (way == LOOP) {
    filch_for(NULL, 0, count, evaluate_range, family);
  } else if (way == REDUCE) {
    counter.fold = evaluate_and_count;
    CHECK_OK(filch_reduce(NULL, 0, count, &counter, family, &counted, NULL));
  } else if (way == SCAN) {
    CHECK_OK(filch_scan(NULL, 0, count, &counter, evaluate_and_count, family, &counted, NULL));
  } else if (way == GROUP || way == GROUP_FROM_LOOP) {
    CHECK_OK(filch_group_create(NULL, NULL, &family->group));
    if (way == GROUP) spawn_range(0, count, family);
    if (way == GROUP_FROM_LOOP) filch_for(NULL, 0, count, spawn_range, family);
    CHECK_OK(filch_group_destroy(family->group));
  } else if (way == JOIN) {
    filch_join(NULL, evaluate, &family->children[0], evaluate, &family->children[1]);
    evaluate_range(2, count, family);
  } else {
    if (way == SORT) sort_something();
    evaluate_range(0, count, family);
  }
  CHECK(counted == count);
}

static void evaluate(void *context) {
  struct node *node = context;
  uint64_t random = node->seed;
  node->result += random_next(&random);
  if (node->depth == 0) return;
  size_t count = 2 + random_below(&random, MOST_CHILDREN - 1);
  enum way way = random_below(&random, WAYS);
  struct family *family = malloc(sizeof *family);
  for (size_t i = 0; i < count; i++) {
    family->children[i] = (struct node){random_next(&random), 0, node->depth - 1, node->is_serial};
  }
  evaluate_family(family, count, node->is_serial ? SERIAL : way);
  for (size_t i = 0; i < count; i++) node->result = node->result * 31 + family->children[i].result;
  free(family);
}

static void check_random_nest(void *seed) {
  struct node serial = {*(uint64_t *)seed, 0, 5, true};
  struct node parallel = {*(uint64_t *)seed, 0, 5, false};
  evaluate(&serial);
  evaluate(&parallel);
  CHECK(parallel.result == serial.result);
}

FILCH_TASK(void, two_nests, (uint64_t, seed)) {
  if (seed % 2) {
    check_random_nest(&seed);
    return;
  }
  FILCH_FORK(other, two_nests, seed + 1);
  check_random_nest(&seed);
  FILCH_JOIN(other);
}

static void run_nests(void *pool, unsigned index) {
  uint64_t random = random_seed(index);
  for (unsigned round = 0; round < scaled(40); round++) {
    uint64_t seed = random_next(&random);
    if (round % 3) {
      FILCH_RUN(pool, two_nests, seed);
    } else {
      run_on_worker(pool, check_random_nest, &seed);
    }
  }
}

Test(nesting, gives_the_serial_answer_on_the_pools_own_threads) {
  race_delay_randomly(100);
  for (unsigned workers = 1; workers <= 16; workers *= 4) {
    filch_pool *pool = pool_of(workers);
    team_join(team_start(2, run_nests, pool));
    // A thread that a worker has just started has the name of that worker until it first runs.
    AWAIT(thread_count(WORKER_NAME) == workers);
    CHECK_OK(filch_pool_destroy(pool));
  }
  CHECK(thread_count("filch-common") == 0);
}

Test(nesting, works_in_executor_tasks_on_the_executors_own_threads) {
  race_delay_randomly(100);
  for (unsigned threads = 1; threads <= 3; threads += 2) {
    filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
    config.core_threads = config.max_threads = threads;
    config.queue_capacity = 100;
    filch_executor *executor = NULL;
    CHECK_OK(filch_executor_create(&config, &executor));
    uint64_t seeds[40];
    for (size_t i = 0; i < LENGTH(seeds); i++) {
      seeds[i] = random_seed(i);
      CHECK_OK(filch_execute(executor, check_random_nest, &seeds[i]));
    }
    CHECK_OK(filch_executor_destroy(executor));
  }
  CHECK(thread_count("filch-common") == 0);
}

static void add_one(size_t begin, size_t end, void *cells) {
  for (; begin < end; begin++) ((unsigned *)cells)[begin]++;
  spin_for(2 * MICROSECOND);
}

static void run_short_loops(void *pool, unsigned index) {
  (void)index;
  for (unsigned round = 0; round < scaled(10000); round++) {
    unsigned *cells = calloc(16, sizeof *cells);
    filch_for(pool, 0, 16, add_one, cells);
    for (size_t i = 0; i < 16; i++) CHECK(cells[i] == 1);
    free(cells);
  }
}

Test(offer, is_run_once_whether_it_is_taken_or_taken_back) {
  race_delay_randomly(200);
  race_passes("offer join");
  for (unsigned callers = 1; callers <= 3; callers += 2) {
    filch_pool *pool = pool_of(callers);
    team_join(team_start(callers, run_short_loops, pool));
    CHECK_OK(filch_pool_destroy(pool));
  }
  CHECK(race_passes("offer join") > 0);
}

static int arrive(void *latch) {
  latch_arrive(latch);
  return 0;
}

static filch_group *group_with_a_task_done(filch_pool *pool) {
  struct latch *done = malloc(sizeof *done);
  atomic_init(&done->count, 1);
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_spawn(group, arrive, done));
  latch_wait(done);
  free(done);
  return group;
}

Test(group, may_be_destroyed_while_its_last_runner_is_paused) {
  filch_pool *pool = pool_of(1);
  struct race_gate *gate = race_hold("group run ended", 1);
  filch_group *group = group_with_a_task_done(pool);
  race_await_held(gate);
  CHECK_OK(filch_group_destroy(group));

  struct latch done = {1};
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_spawn(group, arrive, &done));
  race_release(gate);
  latch_wait(&done);
  CHECK_OK(filch_group_destroy(group));
  CHECK_OK(filch_pool_destroy(pool));
}

static struct latch other_is_busy = {1}, first_began = {1}, second_ran = {1};

static void stay_busy_until_the_first_begins(void *unused) {
  (void)unused;
  latch_arrive(&other_is_busy);
  latch_wait(&first_began);
}

static int wait_for_the_second(void *unused) {
  (void)unused;
  latch_arrive(&first_began);
  latch_wait(&second_ran);
  return 0;
}

Test(group, asks_for_a_worker_for_a_task_that_comes_as_its_flag_is_cleared) {
  filch_pool *pool = pool_of(2);
  CHECK_OK(filch_spawn(pool, stay_busy_until_the_first_begins, NULL));
  latch_wait(&other_is_busy);
  struct race_gate *gate = race_hold("group unlist", 1);
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_spawn(group, wait_for_the_second, NULL));
  race_await_held(gate);
  CHECK_OK(filch_group_spawn(group, arrive, &second_ran));
  race_release(gate);
  latch_wait(&second_ran);
  CHECK_OK(filch_group_destroy(group));
  CHECK_OK(filch_pool_destroy(pool));
}

static void let_the_thief_finish(size_t begin, size_t end, void *gate) {
  (void)end;
  if (begin == 0) race_await_held(*(struct race_gate **)gate);
}

Test(loop, may_be_freed_while_the_thief_that_finished_it_is_paused) {
  filch_pool *pool = pool_of(1);
  struct race_gate *gate = race_hold("stolen done", 1);
  struct race_gate **context = malloc(sizeof(struct race_gate *));
  *context = gate;
  filch_for(pool, 0, 2, let_the_thief_finish, (void *)context);
  free((void *)context);
  run_short_loops(pool, 0);
  race_release(gate);
  CHECK_OK(filch_pool_destroy(pool));
}
