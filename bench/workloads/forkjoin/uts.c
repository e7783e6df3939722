/* Unbalanced Tree Search: count a deep, lopsided tree whose shape follows from SHA-1 digests, with
 * a task for each node. A root with 2,000 children gives the published tree T3. */
#include <arpa/inet.h>
#include <filch/filch.h>
#include <nettle/sha1.h>
#include <string.h>

#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/workload.h"

enum { T3_SEED = 42, T3_ROOT_CHILDREN = 2000, T3_NODES = 4112897, BRANCHES = 8 };
static const double branch_chance = 0.124875;

static uts_node hash(const uint8_t *prefix, size_t length, uint32_t number) {
  uts_node node;
  uint32_t big_endian = htonl(number);
  struct sha1_ctx context;
  sha1_init(&context);
  sha1_update(&context, length, prefix);
  sha1_update(&context, sizeof big_endian, (const uint8_t *)&big_endian);
  sha1_digest(&context, sizeof node.digest, node.digest);

  memcpy(&big_endian, node.digest + sizeof node.digest - sizeof big_endian, sizeof big_endian);
  node.children = (ntohl(big_endian) & INT32_MAX) / 0x1p31 < branch_chance ? BRANCHES : 0;
  return node;
}

uts_node uts_child(const uts_node *parent, uint32_t index) {
  return hash(parent->digest, sizeof parent->digest, index);
}

static void *create(int64_t children) {
  static const uint8_t zeros[16];
  static uts_node root;
  root = hash(zeros, sizeof zeros, T3_SEED);
  root.children = (uint32_t)children;
  return &root;
}

static int64_t plain_count(const uts_node *node) {
  int64_t nodes = 1;
  for (uint32_t index = 0; index < node->children; index++) {
    uts_node child = uts_child(node, index);
    nodes += plain_count(&child);
  }
  return nodes;
}

/* Only T3 has a published count. */
static int64_t expected(int64_t children) {
  return children == T3_ROOT_CHILDREN ? T3_NODES : plain_count(create(children));
}

FILCH_TASK(int64_t, count_child, (const uts_node *, parent), (uint32_t, position)) {
  uts_node node = uts_child(parent, position);
  if (!node.children) return 1;
  FILCH_HANDLE(count_child) forks[BRANCHES];
  for (uint32_t i = 0; i < BRANCHES; i++) FILCH_FORK_INTO(forks[i], count_child, &node, i);
  int64_t nodes = 1;
  for (uint32_t i = BRANCHES; i-- > 0;) nodes += FILCH_JOIN_FROM(forks[i], count_child);
  return nodes;
}

FILCH_TASK(int64_t, count_root, (const uts_node *, root)) {
  FILCH_HANDLE(count_child) forks[T3_ROOT_CHILDREN];
  uint32_t forked = 0;
  for (; forked < root->children; forked++) {
    FILCH_FORK_INTO(forks[forked], count_child, root, forked);
  }
  int64_t nodes = 1;
  while (forked-- > 0) nodes += FILCH_JOIN_FROM(forks[forked], count_child);
  return nodes;
}

static int64_t serial(int64_t children, void *root) { return plain_count(root); }

static int64_t parallel(int64_t children, void *root) {
  return FILCH_RUN(bench_pool, count_root, root);
}

BENCH_WORKLOAD(uts) = {
    .suite = "forkjoin",
    .name = "uts",
    .summary = "Unbalanced Tree Search T3, SIZE children at the root",
    .default_size = T3_ROOT_CHILDREN,
    .max_size = T3_ROOT_CHILDREN,
    .metrics = {"time_ms"},
    .expected = expected,
    .create = create,
    .serial = serial,
    .filch = parallel,
};
