// Executors of a given size, and tasks that record what becomes of them.
#ifndef FILCH_TESTS_SUPPORT_PROBES_H
#define FILCH_TESTS_SUPPORT_PROBES_H

#include "tests/support/pools.h"

// Its threads are named after WORKER_NAME.
filch_executor_config config_sized(unsigned core, unsigned most, size_t capacity);
filch_executor *executor_from(filch_executor_config config);
filch_executor *executor_sized(unsigned core, unsigned most, size_t capacity);
filch_executor_config config_in_force(filch_executor *executor);
void resize_executor(filch_executor *executor, unsigned core, unsigned most);

filch_executor_counters counters_of(filch_executor *executor);
// Returns once every thread is ready for a hand-off.
void await_all_idle(filch_executor *executor);

// The name of the calling thread. The text is the thread's own.
const char *own_thread_name(void);

// A task whose result is its own address.
struct probe {
  struct latch hold;  // the body waits for it
  bool sleeps;        // the body sleeps until its flag is raised
  int error;          // what the body returns

  atomic_uint runs, cleanups, destroyed_results;
  atomic_bool saw_flag;  // as the body ended
  char thread[16];
  filch_future *future;
  filch_status outcome;  // set by finish_probes()
};

// A probe's id is its index: a letter, or a number from 1.
extern struct probe probes[128];

int probe_call(void *probe, void **result);
void probe_run(void *probe);
filch_callable probe_callable(int id);

void hold_probe(int id);
void release_probe(int id);
void release_all_probes(void);
void await_probe_start(int id);

filch_status submit_probe(filch_executor *executor, int id);
// These must be accepted.
void submit_probes(filch_executor *executor, const char *ids);
// Submits held probes numbered `first` to `last`, and returns how many were accepted.
int submit_held_probes(filch_executor *executor, int first, int last);
// Returns once a worker is blocked in that probe.
void occupy_worker(filch_executor *executor, int id);
// Submits the probe and waits for its success.
void complete_probe(filch_executor *executor, int id);

// The ids of the probes that have started, in order.
const char *probe_start_order(void);

// Releases every probe and destroys the executor. Each probe with a future must then have settled
// and been cleaned up once, and its result, if it made one, must be destroyed once with the future.
void finish_probes(filch_executor *executor);

#endif
