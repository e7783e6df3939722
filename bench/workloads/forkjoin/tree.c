/* The sum of a full binary tree, with a fork at every inner node. The large tree is bound by
 * memory; the tiny one shows what it costs to enter the runtime from outside. */
#include <filch/filch.h>

#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/workload.h"

enum { TINY_TREE_CALLS = 2000 };

int64_t call_often(bench_job *job, int64_t size, void *data) {
  int64_t total = 0;
  for (int call = 0; call < TINY_TREE_CALLS; call++) total += job(size, data);
  return total;
}

static tree_node *grow(int64_t levels, int64_t *nodes) {
  tree_node *node = bench_allocate(1, sizeof *node);
  node->value = ++*nodes;
  if (levels > 1) {
    node->left = grow(levels - 1, nodes);
    node->right = grow(levels - 1, nodes);
  }
  return node;
}

static void *create(int64_t levels) {
  int64_t nodes = 0;
  return grow(levels, &nodes);
}

static int64_t expected_once(int64_t levels) {
  int64_t nodes = (INT64_C(1) << levels) - 1;
  return nodes * (nodes + 1) / 2;
}

static int64_t expected_often(int64_t levels) { return TINY_TREE_CALLS * expected_once(levels); }

static int64_t plain_sum(const tree_node *node) {
  if (!node->left) return node->value;
  keep_every_call();
  int64_t left = plain_sum(node->left);
  return node->value + left + plain_sum(node->right);
}

/* Inlining the recursion pays on the tiny tree, but gcc then walks the large one a quarter slower.
 */
__attribute__((noinline)) static int64_t plain_sum_by_calls(const tree_node *node) {
  if (!node->left) return node->value;
  int64_t left = plain_sum_by_calls(node->left);
  return node->value + left + plain_sum_by_calls(node->right);
}

FILCH_TASK(int64_t, sum, (const tree_node *, node)) {
  if (!node->left) return node->value;
  FILCH_FORK(right, sum, node->right);
  int64_t left = FILCH_CALL(sum, node->left);
  return node->value + left + FILCH_JOIN(right);
}

static int64_t serial_large(int64_t levels, void *root) { return plain_sum_by_calls(root); }

static int64_t serial_once(int64_t levels, void *root) { return plain_sum(root); }

static int64_t parallel_once(int64_t levels, void *root) {
  return FILCH_RUN(bench_pool, sum, root);
}

static int64_t serial_often(int64_t levels, void *root) {
  return call_often(serial_once, levels, root);
}

static int64_t parallel_often(int64_t levels, void *root) {
  return call_often(parallel_once, levels, root);
}

BENCH_WORKLOAD(large) = {
    .suite = "forkjoin",
    .name = "tree",
    .summary = "sum a binary tree of SIZE levels",
    .default_size = 22,
    .max_size = 26,
    .metrics = {"time_ms"},
    .expected = expected_once,
    .create = create,
    .serial = serial_large,
    .filch = parallel_once,
};

BENCH_WORKLOAD(tiny) = {
    .suite = "forkjoin",
    .name = "tree-tiny",
    .summary = "sum a tree of SIZE levels 2,000 times from outside",
    .default_size = 10,
    .max_size = 22,
    .metrics = {"time_ms"},
    .expected = expected_often,
    .create = create,
    .serial = serial_often,
    .filch = parallel_often,
};
