// Pools do not wait for each other, and the host's descriptors are its own.
#include <fcntl.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static struct latch release = {1};

static void hold_worker(void *started) {
  latch_arrive(started);
  latch_wait(&release);
}

static void hold_in_a_fork(void *started) {
  filch_join(NULL, hold_worker, started, hold_worker, started);
}

static void destroy_in_background(void *pool, unsigned index) {
  (void)index;
  CHECK(filch_pool_destroy(pool) == FILCH_OK);
}

SCENARIO(pools_come_and_go_while_others_are_stuck) {
  unsigned common_workers = filch_pool_workers(NULL);
  struct latch started = {(int)common_workers + 3};
  CHECK(filch_pool_set_spares(NULL, 0, false) == FILCH_OK);
  for (unsigned i = 0; i < common_workers; i++) {
    CHECK(filch_spawn(NULL, hold_worker, &started) == FILCH_OK);
  }
  filch_pool *stuck_pool = pool_of(2);
  filch_executor *stuck_executor = executor_of(1);
  CHECK(filch_spawn(stuck_pool, hold_in_a_fork, &started) == FILCH_OK);
  CHECK(filch_execute(stuck_executor, hold_worker, &started) == FILCH_OK);
  latch_wait(&started);
  struct team *destroyer = team_start(1, destroy_in_background, stuck_pool);

  for (unsigned i = rounds(50); i > 0; i--) {
    filch_pool *pool = pool_of(2);
    compute_in(pool);
    grow_a_deque(pool);
    CHECK(filch_pool_destroy(pool) == FILCH_OK);
    filch_executor *executor = executor_of(1);
    CHECK(filch_schedule(executor, &(filch_callable){.fn = echo}, MICROSECOND, NULL) == FILCH_OK);
    CHECK(filch_executor_destroy(executor) == FILCH_OK);
  }
  latch_arrive(&release);
  team_join(destroyer);
  CHECK(filch_executor_destroy(stuck_executor) == FILCH_OK);
}

static filch_pool *outer_pool, *bystander;
static filch_executor *outer_executor;

// Each step is a fork that another thread must take, in the pool of that step.
struct descent {
  filch_pool **pools;
  struct latch done;
};

static void descend(void *pools);

static void take_step(void *context) {
  struct descent *descent = context;
  descend((void *)(descent->pools + 1));
  latch_arrive(&descent->done);
}

static void descend(void *pools) {
  struct descent descent = {(filch_pool **)pools, {1}};
  if (*descent.pools) {
    filch_join(*descent.pools, latch_wait, &descent.done, take_step, &descent);
    return;
  }
  CHECK((outer_pool ? filch_pool_destroy(outer_pool) : filch_executor_destroy(outer_executor)) ==
        FILCH_WOULD_DEADLOCK);
  CHECK(filch_pool_destroy(bystander) == FILCH_OK);
}

SCENARIO(a_fork_stolen_in_other_pools_cannot_destroy_the_one_that_awaits_it) {
  filch_pool *first = pool_of(2), *second = pool_of(1);
  filch_pool *path[] = {first, first, second, NULL};
  outer_executor = executor_of(1);
  bystander = pool_of(1);
  run_on(outer_executor, descend, (void *)path);
  CHECK(filch_executor_destroy(outer_executor) == FILCH_OK);

  outer_pool = pool_of(1);
  bystander = pool_of(1);
  filch_join(outer_pool, descend, (void *)path, do_nothing, NULL);
  CHECK(filch_pool_destroy(outer_pool) == FILCH_OK);
  CHECK(filch_pool_destroy(first) == FILCH_OK && filch_pool_destroy(second) == FILCH_OK);
}

static int lowest_free_descriptor(void) {
  int descriptor = dup(STDERR_FILENO);
  CHECK(close(descriptor) == 0);
  return descriptor;
}

SCENARIO(the_one_lasting_descriptor_closes_on_exec) {
  int lowest = lowest_free_descriptor(), descriptor = -1;
  use_everything();
  AWAIT(lowest_free_descriptor() == lowest);
  filch_completion_queue *queue = NULL;
  CHECK(filch_completion_queue_create(&queue) == FILCH_OK);
  CHECK(filch_completion_queue_descriptor(queue, &descriptor) == FILCH_OK);
  CHECK(fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
  filch_completion_queue_destroy(queue);
  AWAIT(fcntl(descriptor, F_GETFD) == -1);
}
