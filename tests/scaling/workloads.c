// A task that sleeps holds its worker and no CPU, so a small machine can keep hundreds of workers
// as busy as a large one would. The library cannot tell the difference.
#include "tests/scaling/workloads.h"

#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static void work(uint64_t number) {
  sleep_for(2 * MILLISECOND + random_below(&number, 4 * MILLISECOND));
}

static void compute(uint64_t number) { spin_for(500 + random_below(&number, 1000)); }

typedef void leaf_fn(uint64_t number);

FILCH_TASK(void, halve, (leaf_fn *, leaf), (unsigned, first), (unsigned, count)) {
  if (count == 1) {
    leaf(first);
    return;
  }
  FILCH_FORK(half, halve, leaf, first, count / 2);
  FILCH_CALL(halve, leaf, first + count / 2, count - count / 2);
  FILCH_JOIN(half);
}

static void fork_fine(filch_pool *pool, unsigned tasks) {
  FILCH_RUN(pool, halve, compute, 0, tasks);
}

static void fork_coarse(filch_pool *pool, unsigned tasks) {
  FILCH_RUN(pool, halve, work, 0, tasks);
}

static void work_on_range(size_t begin, size_t end, void *unused) {
  (void)unused;
  while (begin < end) work(begin++);
}

static void loop(filch_pool *pool, unsigned tasks) {
  filch_for(pool, 0, tasks, work_on_range, NULL);
}

static int work_in_group(void *number) {
  work((uintptr_t)number);
  return 0;
}

static void group(filch_pool *pool, unsigned tasks) {
  filch_group *made = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &made));
  for (uintptr_t i = 0; i < tasks; i++) CHECK_OK(filch_group_spawn(made, work_in_group, (void *)i));
  CHECK_OK(filch_group_destroy(made));
}

static void group_per_range(size_t begin, size_t end, void *unused) {
  (void)unused;
  for (; begin < end; begin++) group(NULL, 8);
}

static void nested_groups(filch_pool *pool, unsigned tasks) {
  filch_for(pool, 0, tasks / 8, group_per_range, NULL);
}

static struct latch done;

static void work_and_arrive(void *number) {
  work((uintptr_t)number);
  latch_arrive(&done);
}

static void flood(filch_pool *pool, unsigned tasks) {
  done.count = (int)tasks;
  for (uintptr_t i = 0; i < tasks; i++) CHECK_OK(filch_spawn(pool, work_and_arrive, (void *)i));
  latch_wait(&done);
}

static void spawn_children(void *arg) {
  uintptr_t number = (uintptr_t)arg & UINT16_MAX, tasks = (uintptr_t)arg - number;
  for (uintptr_t child = 2 * number + 1; child <= 2 * number + 2 && child < tasks >> 16; child++) {
    CHECK_OK(filch_spawn(NULL, spawn_children, (void *)(tasks + child)));
  }
  work_and_arrive((void *)number);
}

static void spawn_tree(filch_pool *pool, unsigned tasks) {
  done.count = (int)tasks;
  CHECK_OK(filch_spawn(pool, spawn_children, (void *)((uintptr_t)tasks << 16)));
  latch_wait(&done);
}

static void trickle(filch_pool *pool, unsigned tasks) {
  for (unsigned i = 0; i < tasks; i++) {
    run_on_worker(pool, do_nothing, NULL);
    sleep_for(200 * MICROSECOND);
  }
}

const struct workload workloads[] = {
    {"fine forks", fork_fine, 256},
    {"coarse forks", fork_coarse, 8},
    {"loop", loop, 8},
    {"group", group, 8},
    {"nested groups", nested_groups, 8},
    {"spawn tree", spawn_tree, 8},
    {"flood", flood, 8},
    {"trickle", trickle, 1},
    {0},
};

struct costs measure(const struct workload *workload, unsigned workers, unsigned threads) {
  pretend_cpus(workers + 1);
  filch_pool *pool = pool_of(workers);
  unsigned jobs = threads / (workers + 1) + 1, tasks = workload->tasks_per_thread * (workers + 1);
  struct costs costs = {0};
  for (int event = 0; event < EVENTS; event++)
    costs.per_task[event] = -(double)events_so_far(event);
  for (unsigned job = 0; job < jobs; job++) {
    workload->run(pool, tasks);
    await_asleep(WORKER_NAME);
  }
  for (int event = 0; event < EVENTS; event++) {
    costs.per_task[event] = (costs.per_task[event] + (double)events_so_far(event)) / jobs / tasks;
  }
  CHECK_OK(filch_pool_destroy(pool));
  return costs;
}
