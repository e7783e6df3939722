/*
 * Counts the nodes of the Unbalanced Tree Search's tree T3. MPI deals the root's children out to
 * the ranks, and in each rank filch spreads those subtrees over the CPUs that the rank is bound to.
 */
#include <arpa/inet.h>
#include <err.h>
#include <filch/filch.h>
#include <inttypes.h>
#include <mpi.h>
#include <nettle/sha1.h>
#include <stdio.h>

/* T3: any node but the root has eight children by this chance, and otherwise none. */
enum { SEED = 42, ROOT_CHILDREN = 2000, CHILDREN = 8 };
static const double chance_of_children = 0.124875;

/* A node is the digest of its parent and its position, so no rank needs to store the tree. */
struct node {
  uint32_t words[SHA1_DIGEST_SIZE / 4];
};

static struct node derive(const void *parent, size_t size, int position) {
  uint32_t suffix = htonl((uint32_t)position);
  struct sha1_ctx hash;
  sha1_init(&hash);
  sha1_update(&hash, size, parent);
  sha1_update(&hash, sizeof suffix, (const uint8_t *)&suffix);
  struct node node;
  sha1_digest(&hash, sizeof node, (uint8_t *)&node);
  return node;
}

static bool has_children(const struct node *node) {
  return (ntohl(node->words[4]) & INT32_MAX) < chance_of_children * 0x1p31;
}

FILCH_TASK(int64_t, count_subtree, (const struct node *, parent), (int, position)) {
  struct node node = derive(parent, sizeof *parent, position);
  if (!has_children(&node)) return 1;
  FILCH_HANDLE(count_subtree) children[CHILDREN];
  for (int i = 0; i < CHILDREN; i++) FILCH_FORK_INTO(children[i], count_subtree, &node, i);
  int64_t nodes = 1;
  for (int i = CHILDREN; i-- > 0;) nodes += FILCH_JOIN_FROM(children[i], count_subtree);
  return nodes;
}

/* Counts under every `stride`th child of the root, from `first` on. */
FILCH_TASK(int64_t, count_share, (const struct node *, root), (int, first), (int, stride)) {
  if (first >= ROOT_CHILDREN) return 0;
  FILCH_FORK(subtree, count_subtree, root, first);
  int64_t others = FILCH_CALL(count_share, root, first + stride, stride);
  return FILCH_JOIN(subtree) + others;
}

int main(int argc, char **argv) {
  int rank = 0, ranks = 0, threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading); /* no task calls MPI */
  if (threading < MPI_THREAD_FUNNELED) errx(1, "this MPI does not allow threads");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  /* The common pool starts here, after MPI has bound the rank, and takes its size from that. */
  static const uint8_t zeros[16];
  struct node root = derive(zeros, sizeof zeros, SEED);
  int64_t nodes = FILCH_RUN(NULL, count_share, &root, rank, ranks);
  printf("rank %d: cpus=%u workers=%u nodes=%" PRId64 "\n", rank, filch_cpu_count(),
         filch_pool_workers(NULL), nodes);

  int64_t below_root = 0;
  MPI_Reduce(&nodes, &below_root, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("T3 has %" PRId64 " nodes\n", below_root + 1);
  MPI_Finalize();
  return 0;
}
