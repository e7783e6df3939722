// Running a scenario under the model checker. README.md says what that checks.
#ifndef FILCH_TESTS_MODEL_MODEL_H
#define FILCH_TESTS_MODEL_MODEL_H

#include <stdbool.h>

struct model_search {
  // A bounded search tries every execution that has at most this many of each.
  unsigned preemptions, stale_reads;
  // If not 0, this many random executions are tried instead.
  unsigned executions;
  // Orderings to weaken, named as tools/weaken names them. Only for model_find_failure.
  const char *weakening;
};

// Fails the test, and prints the steps, if any execution of the scenario fails.
void model_check(void (*scenario)(void), struct model_search search);

// What was wrong with the first execution that failed, or NULL.
const char *model_find_failure(void (*scenario)(void), struct model_search search);
void model_print_steps(void);

// The rest is for a scenario. It starts threads with pthread_create, and finds every static
// variable as it was when the program began.

#define EXPECT(condition) \
  ((condition) ? (void)0 : model_fail("%s:%d: %s does not hold", __FILE__, __LINE__, #condition))

__attribute__((format(printf, 1, 2))) _Noreturn void model_fail(const char *format, ...);

// The search tries each number below `options`.
unsigned model_choose(unsigned options);

// While off, a bounded search makes no choices. That saves its bounds for the part that matters.
void model_explore(bool on);

// Waits until every other thread is asleep. It orders no memory, and lets no deadline pass.
void model_await_rest(void);

// The next thread to reach the library's RACE_POINT of this name calls `action` there.
void model_at_race_point(const char *name, void (*action)(void));

// While on, the search may fail any allocation or thread start.
void model_run_short(bool on);

// The default is 4.
void model_set_cpus(unsigned cpus);
void model_refuse_membarrier(void);
// Threads that start from now on keep a low priority, so workers leave once they have been idle.
void model_demote_threads(void);
// The stall watch takes every thread for running, so it makes up for no missing decision.
void model_blind_stall_watch(void);

#endif
