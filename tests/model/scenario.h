// What the scenarios share.
#ifndef FILCH_TESTS_MODEL_SCENARIO_H
#define FILCH_TESTS_MODEL_SCENARIO_H

#include <criterion/criterion.h>
#include <filch/filch.h>
#include <pthread.h>

#include "deque/queue.h"
#include "tests/model/model.h"

#define BOUNDED(preempted, stale) \
  ((struct model_search){.preemptions = (preempted), .stale_reads = (stale)})
#define RANDOM(count) ((struct model_search){.executions = (count)})

// A test that runs the function of the same name.
#define MODEL_TEST(suite, scenario, search) \
  Test(suite, scenario) { model_check(scenario, search); }

// Two tests of one scenario: all that a few preemptions reach, and a sample of what lies beyond.
#define MODEL_TESTS(suite, scenario, bounded, random)                 \
  Test(suite, scenario##_bounded) { model_check(scenario, bounded); } \
  Test(suite, scenario##_random) { model_check(scenario, random); }

pthread_t start(void *(*main)(void *), void *arg);
void finish(pthread_t thread);

// Its fields are plain, so a hand-over without enough ordering is a data race.
struct parcel {
  bool is_packed;
  int deliveries;
};

// Writes the parcel, and returns a job that reads and counts it.
struct filch_job pack(struct parcel *parcel);
void deliver(void *parcel);

// A flag that threads can sleep on. It orders no memory, so it hides no missing ordering.
typedef _Atomic uint32_t cue;
void give_cue(cue *flag);
void await_cue(cue *flag);

// An untimed wait outside the library, as a task's body.
void wait_for_cue(void *flag);

// Returns once the new thread has reserved an entry of a queue. It fills that after end_stall.
pthread_t start_stalled(void *(*main)(void *), void *arg);
void end_stall(void);

// Lets every alarm that is set for less than a minute ahead go off, and the threads come to rest.
void let_time_pass(void);

// Its workers are asleep, and a bounded search has spent no choices on it.
filch_pool *resting_pool(unsigned workers);
// Its one worker is busy until destroy_pool, so only external threads take part. Exploring is off.
filch_pool *held_pool(void);
// Turns exploring off first.
void destroy_pool(filch_pool *pool);

filch_executor *new_executor(filch_executor_config config);
// Turns exploring off first.
void end_executor(filch_executor *executor);

filch_group *new_group(filch_pool *pool);

#endif
