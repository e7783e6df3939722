#include "tests/support/probes.h"

#include <pthread.h>
#include <stdio.h>

filch_executor_config config_sized(unsigned core, unsigned most, size_t capacity) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = core;
  config.max_threads = most;
  config.queue_capacity = capacity;
  config.name = WORKER_NAME;
  return config;
}

filch_executor *executor_from(filch_executor_config config) {
  filch_executor *executor = NULL;
  CHECK_OK(filch_executor_create(&config, &executor));
  return executor;
}

filch_executor *executor_sized(unsigned core, unsigned most, size_t capacity) {
  return executor_from(config_sized(core, most, capacity));
}

filch_executor_config config_in_force(filch_executor *executor) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  CHECK_OK(filch_executor_get_config(executor, &config));
  return config;
}

void resize_executor(filch_executor *executor, unsigned core, unsigned most) {
  filch_executor_config config = config_in_force(executor);
  config.core_threads = core;
  config.max_threads = most;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
}

filch_executor_counters counters_of(filch_executor *executor) {
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  CHECK_OK(filch_executor_get_counters(executor, &counters));
  return counters;
}

static bool are_all_idle(filch_executor_counters counters) {
  return counters.idle_threads == counters.threads && counters.queued == 0;
}

void await_all_idle(filch_executor *executor) { AWAIT(are_all_idle(counters_of(executor))); }

const char *own_thread_name(void) {
  static _Thread_local char name[16];
  CHECK(pthread_getname_np(pthread_self(), name, sizeof name) == 0);
  return name;
}

struct probe probes[128];

static char start_order[256];
static atomic_uint started;

int probe_call(void *probe, void **result) {
  struct probe *self = probe;
  snprintf(self->thread, sizeof self->thread, "%s", own_thread_name());
  unsigned turn = started++;
  CHECK(turn + 1 < sizeof start_order);
  start_order[turn] = (char)(self - probes);
  CHECK(self->runs++ == 0);
  if (self->sleeps) CHECK(filch_sleep(HANG_TIME) == FILCH_INTERRUPTED);
  latch_wait(&self->hold);
  CHECK(self->cleanups == 0);
  self->saw_flag = filch_is_interrupted();
  if (!self->error) *result = self;
  return self->error;
}

void probe_run(void *probe) {
  void *result = NULL;
  probe_call(probe, &result);
}

static void clean_up(void *probe) { CHECK(((struct probe *)probe)->cleanups++ == 0); }

static void destroy_result(void *probe) {
  CHECK(((struct probe *)probe)->destroyed_results++ == 0);
}

filch_callable probe_callable(int id) {
  return (filch_callable){probe_call, &probes[id], clean_up, destroy_result};
}

void hold_probe(int id) { probes[id].hold.count = 1; }

void release_probe(int id) {
  if (!latch_is_open(&probes[id].hold)) latch_arrive(&probes[id].hold);
}

void release_all_probes(void) {
  for (int id = 0; id < (int)LENGTH(probes); id++) release_probe(id);
}

void await_probe_start(int id) { AWAIT(probes[id].runs == 1); }

filch_status submit_probe(filch_executor *executor, int id) {
  filch_callable callable = probe_callable(id);
  return filch_submit_callable(executor, &callable, &probes[id].future);
}

void submit_probes(filch_executor *executor, const char *ids) {
  for (; *ids; ids++) CHECK_OK(submit_probe(executor, *ids));
}

int submit_held_probes(filch_executor *executor, int first, int last) {
  int accepted = 0;
  for (int id = first; id <= last; id++) {
    hold_probe(id);
    filch_status status = submit_probe(executor, id);
    CHECK(status == FILCH_OK || status == FILCH_REJECTED);
    accepted += status == FILCH_OK;
  }
  return accepted;
}

void occupy_worker(filch_executor *executor, int id) {
  CHECK(submit_held_probes(executor, id, id) == 1);
  await_probe_start(id);
}

void complete_probe(filch_executor *executor, int id) {
  CHECK_OK(submit_probe(executor, id));
  CHECK_OK(filch_future_get(probes[id].future, HANG_TIME, NULL));
}

const char *probe_start_order(void) { return start_order; }

void finish_probes(filch_executor *executor) {
  release_all_probes();
  CHECK_OK(filch_executor_shutdown(executor));
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  CHECK_OK(filch_executor_destroy(executor));
  for (struct probe *probe = probes; probe < probes + LENGTH(probes); probe++) {
    if (!probe->future) continue;
    probe->outcome = filch_future_get(probe->future, 0, NULL);
    CHECK(probe->outcome != FILCH_TIMED_OUT && probe->cleanups == 1);
    filch_future_release(probe->future);
    probe->future = NULL;
    CHECK(probe->destroyed_results == (probe->error ? 0 : probe->runs));
  }
}
