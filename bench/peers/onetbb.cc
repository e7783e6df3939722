// oneTBB: parallel_invoke for two-way forks, and a task_group for more.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>

#include "bench/runner/contender.h"
#include "bench/workloads/forkjoin/kernels.h"

namespace {

// The caller of parallel_invoke starts on the last function, so the forked half comes first.

int64_t fib(int64_t n) {
  if (n < 2) return n;
  int64_t larger = 0;
  int64_t smaller = 0;
  tbb::parallel_invoke([&] { larger = fib(n - 1); }, [&] { smaller = fib(n - 2); });
  return larger + smaller;
}

int64_t sum(const tree_node *node) {
  if (!node->left) return node->value;
  int64_t left = 0;
  int64_t right = 0;
  tbb::parallel_invoke([&] { right = sum(node->right); }, [&] { left = sum(node->left); });
  return node->value + left + right;
}

int64_t place(uint32_t open, uint32_t left, uint32_t right, uint32_t untried) {
  if (!untried) return open == 0;
  queens_row next = take_square(open, left, right, untried);
  int64_t skipped = 0;
  int64_t taken = 0;
  tbb::parallel_invoke([&] { skipped = place(open, left, right, skip_square(untried)); },
                       [&] { taken = place(next.open, next.left, next.right, next.untried); });
  return taken + skipped;
}

int64_t count(const uts_node &node) {
  if (!node.children) return 1;
  std::atomic<int64_t> nodes{1};
  tbb::task_group group;
  for (uint32_t index = 0; index < node.children; index++) {
    group.run([&, index] { nodes += count(uts_child(&node, index)); });
  }
  group.wait();
  return nodes;
}

void merge(const merge_range &range) {
  merge_range halves[2];
  if (merge_or_split(&range, halves)) return;
  tbb::parallel_invoke([&] { merge(halves[1]); }, [&] { merge(halves[0]); });
}

void sort(const sort_range &range) {
  sort_range halves[2];
  merge_range rest;
  if (sort_or_split(&range, halves, &rest)) return;
  tbb::parallel_invoke([&] { sort(halves[1]); }, [&] { sort(halves[0]); });
  merge(rest);
}

void multiply(const product &whole) {
  product halves[2];
  product_step step = multiply_or_split(&whole, halves);
  if (step == PRODUCT_INDEPENDENT_HALVES) {
    tbb::parallel_invoke([&] { multiply(halves[1]); }, [&] { multiply(halves[0]); });
  } else if (step == PRODUCT_ORDERED_HALVES) {
    multiply(halves[0]);
    multiply(halves[1]);
  }
}

int64_t fib_job(int64_t n, void *data) { return fib(n); }
int64_t tree_job(int64_t levels, void *root) { return sum(static_cast<tree_node *>(root)); }
int64_t tiny_tree_job(int64_t levels, void *root) { return call_often(tree_job, levels, root); }
int64_t queens_job(int64_t n, void *data) { return place(whole_row(n), 0, 0, whole_row(n)); }
int64_t uts_job(int64_t children, void *root) { return count(*static_cast<uts_node *>(root)); }

int64_t sort_job(int64_t size, void *range) {
  sort(*static_cast<sort_range *>(range));
  return 0;
}

int64_t matmul_job(int64_t size, void *whole) {
  multiply(*static_cast<product *>(whole));
  return 0;
}

const named_job jobs[] = {
    {"fib", fib_job},       {"fib-join", fib_job}, {"tree", tree_job}, {"tree-tiny", tiny_tree_job},
    {"queens", queens_job}, {"uts", uts_job},      {"sort", sort_job}, {"matmul", matmul_job},
    {nullptr, nullptr},
};

}  // namespace

// Having more threads than CPUs takes both the limit and an arena of that size.
bench_job *contender_start(const char *workload, unsigned threads) {
  static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  static tbb::task_arena arena(static_cast<int>(threads));
  static bench_job *job = find_job(jobs, workload);
  if (!job) return nullptr;
  return [](int64_t size, void *data) { return arena.execute([=] { return job(size, data); }); };
}
