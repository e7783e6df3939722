// oneTBB: parallel_invoke for two-way forks, and a task_group for more.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_scan.h>
#include <oneapi/tbb/parallel_sort.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <functional>

#include "bench/runner/contender.h"
#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/loops/kernels.h"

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

// Loops, with the default partitioner and grain.

using index_range = tbb::blocked_range<size_t>;

void run_loop(const bench_loop *loop) {
  tbb::parallel_for(index_range(0, loop->count), [=](const index_range &piece) {
    loop->body(piece.begin(), piece.end(), loop->ctx);
  });
}

int64_t loop_job(int64_t size, void *data) { return repeat_loop(run_loop, data); }
int64_t nested_job(int64_t size, void *data) { return nest_loops(run_loop, data); }

int64_t reduce_job(int64_t count, void *numbers) {
  auto add = [=](const index_range &piece, double sum) {
    return add_numbers(numbers, piece.begin(), piece.end(), sum);
  };
  index_range all(0, static_cast<size_t>(count));
  return static_cast<int64_t>(tbb::parallel_reduce(all, 0.0, add, std::plus<>()));
}

int64_t scan_job(int64_t count, void *series) {
  auto add = [=](const index_range &piece, int64_t sum, bool is_final) {
    return is_final ? write_sums(series, piece.begin(), piece.end(), sum)
                    : add_terms(series, piece.begin(), piece.end(), sum);
  };
  index_range all(0, static_cast<size_t>(count));
  return tbb::parallel_scan(all, int64_t{0}, add, std::plus<>());
}

template <typename Item>
int64_t qsort_job(int64_t count, void *data) {
  sort_input input = *static_cast<sort_input *>(data);
  Item *items = static_cast<Item *>(input.items);
  tbb::parallel_sort(items, items + count, [compare = input.compare](const Item &a, const Item &b) {
    return compare(&a, &b, nullptr) < 0;
  });
  return 0;
}

int64_t flat_group_job(int64_t count, void *counters) {
  tbb::task_group group;
  for (int64_t i = 0; i < count; i++) {
    group.run([counter = static_cast<uint32_t *>(counters) + i] { count_visit(counter); });
  }
  group.wait();
  return 0;
}

void spawn_subtree(tbb::task_group *group, uint32_t *counters, int64_t count, int64_t index) {
  if (index >= count) return;
  group->run([=] {
    spawn_subtree(group, counters, count, 2 * index + 1);
    spawn_subtree(group, counters, count, 2 * index + 2);
    count_visit(counters + index);
  });
}

int64_t tree_group_job(int64_t count, void *counters) {
  tbb::task_group group;
  spawn_subtree(&group, static_cast<uint32_t *>(counters), count, 0);
  group.wait();
  return 0;
}

const named_job loop_jobs[] = {
    {"for-nested", nested_job},
    {"reduce", reduce_job},
    {"scan", scan_job},
    {"qsort-integers", qsort_job<uint32_t>},
    {"qsort-strings", qsort_job<const char *>},
    {"group-flat", flat_group_job},
    {"group-tree", tree_group_job},
    {nullptr, nullptr},
};

}  // namespace

// Having more threads than CPUs takes both the limit and an arena of that size.
bench_job *contender_start(const char *workload, unsigned threads) {
  static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  static tbb::task_arena arena(static_cast<int>(threads));
  static bench_job *job = find_job(jobs, workload);
  if (!job) job = is_plain_loop(workload) ? loop_job : find_job(loop_jobs, workload);
  if (!job) return nullptr;
  return [](int64_t size, void *data) { return arena.execute([=] { return job(size, data); }); };
}
