// Random trees of forks, with threads dawdling at every race point. Each node must run once, pass
// plain data both ways, and find nothing but its own ancestors beneath it on the stack.
#include <criterion/criterion.h>

#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { MOST_CHILDREN = 5 };

struct node {
  const struct node *parent;
  uint64_t seed;
  unsigned size;  // of its subtree
  unsigned runs;
  unsigned counted;
};

static filch_pool *pools[2];
static _Thread_local const struct node *running;

static void visit(void *arg);

FILCH_TASK(unsigned, visit_task, (struct node *, node), (uint64_t, seed)) {
  CHECK(node->seed == seed);
  visit(node);
  return node->counted;
}

FILCH_TASK(void, fork_children, (struct node *, children), (unsigned, count)) {
  FILCH_HANDLE(visit_task) forks[MOST_CHILDREN];
  for (unsigned i = 0; i < count; i++) {
    FILCH_FORK_INTO(forks[i], visit_task, &children[i], children[i].seed);
  }
  // An owner that is slow to join, and answers no calls meanwhile, has its forks forced.
  if (children->seed % 32 == 0) sleep_for(MICROSECOND);
  for (unsigned i = count; i-- > 0;)
    CHECK(FILCH_JOIN_FROM(forks[i], visit_task) == children[i].size);
}

static void check_only_ancestors_are_beneath(const struct node *node) {
  while (node != NULL && node != running) node = node->parent;
  CHECK(node == running);
}

static unsigned visit_children(const struct node *node, uint64_t random) {
  struct node children[MOST_CHILDREN];
  unsigned count = 0;
  for (unsigned left = node->size - 1; left > 0; count++) {
    unsigned size = count == MOST_CHILDREN - 1 ? left : 1 + random_below(&random, left);
    children[count] = (struct node){.parent = node, .seed = random_next(&random), .size = size};
    left -= size;
  }
  if (count == 0) return 0;

  filch_pool *pool = random_below(&random, 32) == 0 ? pools[random_below(&random, 2)] : NULL;
  if (count == 2) {
    filch_join(pool, visit, &children[0], visit, &children[1]);
  } else {
    FILCH_RUN(pool, fork_children, children, count);
  }
  unsigned counted = 0;
  for (unsigned i = 0; i < count; i++) {
    CHECK(children[i].runs == 1);
    counted += children[i].counted;
  }
  return counted;
}

static void visit(void *arg) {
  struct node *node = arg;
  check_only_ancestors_are_beneath(node);
  const struct node *beneath = running;
  running = node;
  node->runs++;
  if (node->seed % 16 == 1) spin_for(10 * MICROSECOND);
  node->counted = 1 + visit_children(node, node->seed);
  running = beneath;
}

static void grow_trees(void *unused, unsigned caller) {
  (void)unused;
  uint64_t random = random_seed(caller);
  for (unsigned tree = 0; tree < scaled(150); tree++) {
    struct node root = {.seed = random_next(&random)};
    root.size = 1 + random_below(&random, tree % 4 == 0 ? 3000 : 60);
    if (tree % 3 == 0) {
      run_on_worker(pools[0], visit, &root);
    } else {
      filch_join(pools[0], visit, &root, do_nothing, NULL);
    }
    CHECK(root.runs == 1 && root.counted == root.size);
  }
}

static void check_trees(unsigned workers, unsigned other_workers, unsigned callers) {
  race_delay_randomly(4);
  race_passes("steal");
  race_passes("forced steal claim");
  pools[0] = pool_of(workers);
  pools[1] = other_workers > 0 ? pool_of(other_workers) : NULL;
  team_join(team_start(callers, grow_trees, NULL));
  CHECK_OK(filch_pool_destroy(pools[0]));
  CHECK_OK(filch_pool_destroy(pools[1]));
  cr_assert(race_passes("steal") > 0 && race_passes("forced steal claim") > 0,
            "both ways were tried");
}

Test(fork_tree, on_one_worker) { check_trees(1, 0, 1); }

Test(fork_tree, on_many_workers) { check_trees(7, 0, 1); }

Test(fork_tree, from_several_threads) { check_trees(3, 0, 3); }

Test(fork_tree, across_two_pools) { check_trees(2, 2, 2); }

Test(fork_tree, on_one_cpu) {
  confine_to_cpus(1);
  check_trees(3, 0, 2);
}

// Tiny jobs make the joins that race with a forced steal as frequent as they can be.
Test(fork_tree, of_bare_forks) {
  race_delay_randomly(8);
  filch_pool *pool = pool_of(3);
  for (unsigned round = 0; round < scaled(1500); round++) {
    long count = 1 + round % 400;
    CHECK(FILCH_RUN(pool, fib, 18) == 2584);
    CHECK(FILCH_RUN(pool, deep_sum, (int)count) == count * (count + 1) / 2);
  }
  CHECK_OK(filch_pool_destroy(pool));
}

Test(fork_tree, whose_leaves_must_all_run_at_once) {
  race_delay_randomly(2);
  filch_pool *pool = pool_of(5);
  for (unsigned round = 0; round < scaled(500); round++)
    check_threads_meet(pool, 2 + (int)(round % 5));
  CHECK_OK(filch_pool_destroy(pool));
}
