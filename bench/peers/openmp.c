/* OpenMP tasks: one thread of a parallel region starts the job, and `taskwait` joins. */
#include <omp.h>

#include "bench/runner/contender.h"
#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/loops/kernels.h"

static int64_t fib(int64_t n) {
  if (n < 2) return n;
  int64_t larger = 0;
#pragma omp task shared(larger)
  larger = fib(n - 1);
  int64_t smaller = fib(n - 2);
#pragma omp taskwait
  return larger + smaller;
}

static int64_t sum(const tree_node *node) {
  if (!node->left) return node->value;
  int64_t right = 0;
#pragma omp task shared(right)
  right = sum(node->right);
  int64_t left = sum(node->left);
#pragma omp taskwait
  return node->value + left + right;
}

static int64_t place(uint32_t open, uint32_t left, uint32_t right, uint32_t untried) {
  if (!untried) return open == 0;
  int64_t skipped = 0;
#pragma omp task shared(skipped)
  skipped = place(open, left, right, skip_square(untried));
  queens_row next = take_square(open, left, right, untried);
  int64_t taken = place(next.open, next.left, next.right, next.untried);
#pragma omp taskwait
  return taken + skipped;
}

static int64_t count(const uts_node *node) {
  if (!node->children) return 1;
  int64_t nodes = 1;
  for (uint32_t index = 0; index < node->children; index++) {
#pragma omp task shared(nodes)
    {
      uts_node child = uts_child(node, index);
      int64_t below = count(&child);
#pragma omp atomic
      nodes += below;
    }
  }
#pragma omp taskwait
  return nodes;
}

static void merge(const merge_range *range) {
  merge_range halves[2];
  if (merge_or_split(range, halves)) return;
#pragma omp task shared(halves)
  merge(&halves[1]);
  merge(&halves[0]);
#pragma omp taskwait
}

static void sort(const sort_range *range) {
  sort_range halves[2];
  merge_range rest;
  if (sort_or_split(range, halves, &rest)) return;
#pragma omp task shared(halves)
  sort(&halves[1]);
  sort(&halves[0]);
#pragma omp taskwait
  merge(&rest);
}

static void multiply(const product *whole) {
  product halves[2];
  product_step step = multiply_or_split(whole, halves);
  if (step == PRODUCT_DONE) return;
#pragma omp task shared(halves) if (step == PRODUCT_INDEPENDENT_HALVES)
  multiply(&halves[0]);
  multiply(&halves[1]);
#pragma omp taskwait
}

#define JOB(name, ...)                                         \
  static int64_t name(int64_t size, void *data) {              \
    int64_t answer = 0;                                        \
    _Pragma("omp parallel") _Pragma("omp single") __VA_ARGS__; \
    return answer;                                             \
  }

JOB(fib_job, answer = fib(size))
JOB(tree_job, answer = sum(data))
JOB(queens_job, answer = place(whole_row(size), 0, 0, whole_row(size)))
JOB(uts_job, answer = count(data))
JOB(sort_job, sort(data))
JOB(matmul_job, multiply(data))

static int64_t tiny_tree_job(int64_t size, void *root) { return call_often(tree_job, size, root); }

/* The default schedule gives each thread one stretch of the range. Here that is one call. */
static void run_loop(const bench_loop *loop) {
#pragma omp parallel
  {
    size_t threads = (size_t)omp_get_num_threads();
    size_t own = (size_t)omp_get_thread_num();
    loop->body(loop->count * own / threads, loop->count * (own + 1) / threads, loop->ctx);
  }
}

static int64_t loop_job(int64_t size, void *data) { return repeat_loop(run_loop, data); }
static int64_t nested_job(int64_t size, void *data) { return nest_loops(run_loop, data); }
static int64_t reduce_job(int64_t size, void *data) { return sum_by_blocks(run_loop, size, data); }
static int64_t scan_job(int64_t size, void *data) { return scan_by_blocks(run_loop, size, data); }

static bench_job *find_loop_job(const char *workload) {
  static const named_job jobs[] = {
      {"for-nested", nested_job}, {"reduce", reduce_job}, {"scan", scan_job}, {NULL, NULL}};
  return is_plain_loop(workload) ? loop_job : find_job(jobs, workload);
}

bench_job *contender_start(const char *workload, unsigned threads) {
  static const named_job jobs[] = {
      {"fib", fib_job},       {"fib-join", fib_job},
      {"tree", tree_job},     {"tree-tiny", tiny_tree_job},
      {"queens", queens_job}, {"uts", uts_job},
      {"sort", sort_job},     {"matmul", matmul_job},
      {NULL, NULL},
  };
  omp_set_num_threads((int)threads);
  bench_job *job = find_job(jobs, workload);
  return job ? job : find_loop_job(workload);
}
