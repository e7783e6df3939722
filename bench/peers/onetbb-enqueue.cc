// oneTBB as an executor: task_arena::enqueue, into an arena that only workers enter. Its queue has
// no bound.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "bench/runner/contender.h"
#include "bench/workloads/executor/kernels.h"

namespace {

tbb::task_arena arena;

void submit(int64_t count) {
  for (int64_t i = 0; i < count; i++) arena.enqueue([] { count_task(nullptr); });
}

bool trip() {
  static tbb::task_group group;
  bool result = false;
  arena.enqueue(group.defer([&] { result = runs_elsewhere(); }));
  group.wait();
  return result;
}

int64_t flood(int64_t tasks, void *data) { return flood_from_one_thread(submit, tasks); }
int64_t crowd(int64_t tasks, void *data) { return flood_from_four_threads(submit, tasks); }
int64_t busy_trips(int64_t trips, void *data) { return trips_back_to_back(trip, trips); }
int64_t idle_trips(int64_t trips, void *data) { return trips_after_idling(trip, trips); }
int64_t pinned_trips(int64_t trips, void *data) { return trips_on_one_cpu(trip, trips); }
int64_t timed_trips(int64_t ms, void *data) { return trips_for(trip, ms); }

const named_job jobs[] = {
    {"execute", flood},
    {"execute-bounded", flood},
    {"execute-4x4", crowd},
    {"execute-4x4-bounded", crowd},
    {"round-trip", busy_trips},
    {"round-trip-idle", idle_trips},
    {"round-trip-pinned", pinned_trips},
    {"round-trip-busy", timed_trips},
    {nullptr, nullptr},
};

}  // namespace

// The limit counts the main thread as well as the workers.
bench_job *contender_start(const char *workload, unsigned threads) {
  static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads + 1);
  arena.initialize(static_cast<int>(threads), 0);
  return find_job(jobs, workload);
}
