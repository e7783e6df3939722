// Usage: escape PLACE. Throws out of a task that runs on the main thread, and
// exits with 0 if it gets away with it. The place `inside` stays within its task, as is allowed.
#include <filch/filch.h>
#include <semaphore.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>

namespace {

sem_t worker_is_held;

void leave(void * /*unused*/) { throw std::runtime_error("left the task"); }

bool is_caught(void (*place)()) {
  try {
    place();
  } catch (const std::runtime_error &) {
    return true;
  }
  return false;
}

void do_nothing(void * /*unused*/) {}

void hold_worker(void * /*unused*/) {
  sem_post(&worker_is_held);
  for (;;) pause();
}

// An executor with one thread, which is busy for ever, and no queue.
filch_executor *full_executor() {
  filch_executor_config config = filch_preset_single();
  config.queue_capacity = 0;
  config.policy = FILCH_POLICY_CALLER_RUNS;
  filch_executor *executor = nullptr;
  if (filch_executor_create(&config, &executor) || filch_execute(executor, hold_worker, nullptr)) {
    std::exit(2);
  }
  return executor;
}

// NOLINTNEXTLINE(bugprone-exception-escape)
FILCH_TASK(int, descend, (int, depth)) {
  if (depth == 0) return leave(nullptr), 0;
  FILCH_FORK(rest, descend, depth - 1);
  return FILCH_JOIN(rest);
}

FILCH_TASK(int, catch_from_child, (int, depth)) {
  try {
    return FILCH_CALL(descend, depth);
  } catch (const std::runtime_error &) {
    std::exit(0);
  }
}

void in_loop() {
  filch_for(
      nullptr, 0, 100, [](size_t, size_t, void *) { leave(nullptr); }, nullptr);
}

void in_sort() {
  static int items[100000];
  auto leave_once_under_way = [](const void *, const void *, void *) {
    static int calls;
    if (++calls == 200000) leave(nullptr);
    return calls % 3 - 1;
  };
  filch_qsort_r(items, 100000, sizeof *items, leave_once_under_way, nullptr);
}

void in_group() {
  filch_group *group = nullptr;
  filch_group_create(nullptr, nullptr, &group);
  filch_group_spawn(
      group, [](void *) { return leave(nullptr), 0; }, nullptr);
  filch_group_wait(group, nullptr);
}

void in_second_of_nested_join() {
  auto catch_from_join = [](void *) {
    if (is_caught([] { filch_join(nullptr, do_nothing, nullptr, leave, nullptr); })) std::exit(0);
  };
  filch_join(nullptr, catch_from_join, nullptr, do_nothing, nullptr);
}

void inside() {
  auto recover = [](void *) {
    if (!is_caught([] { leave(nullptr); })) std::exit(1);
  };
  filch_join(nullptr, recover, nullptr, recover, nullptr);
  std::exit(0);
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  const std::map<std::string, void (*)()> places = {
      {"task", [] { FILCH_RUN(nullptr, descend, 3); }},
      {"child", [] { FILCH_RUN(nullptr, catch_from_child, 3); }},
      {"join", [] { filch_join(nullptr, leave, nullptr, do_nothing, nullptr); }},
      {"second", in_second_of_nested_join},
      {"loop", in_loop},
      {"sort", in_sort},
      {"group", in_group},
      {"caller-runs", [] { filch_execute(full_executor(), leave, nullptr); }},
      {"inside", inside},
  };

  // With its only worker held, the common pool leaves every task to this thread.
  setenv("FILCH_PARALLELISM", "1", 1);
  sem_init(&worker_is_held, 0, 0);
  filch_pool_set_spares(nullptr, 0, false);
  if (filch_spawn(nullptr, hold_worker, nullptr)) return 2;
  sem_wait(&worker_is_held);

  return is_caught(places.at(argv[1])) ? 0 : 1;
}
