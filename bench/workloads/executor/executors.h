/* What filch's jobs for executors and futures share. All of it exits with a message on failure. */
#ifndef BENCH_EXECUTORS_H
#define BENCH_EXECUTORS_H

#include <err.h>
#include <filch/filch.h>

#define MUST(call) must((call), #call)

static inline void must(filch_status status, const char *call) {
  if (status != FILCH_OK) errx(1, "%s: %s", call, filch_status_text(status));
}

enum { QUEUE_BOUND = 1024 };

/* NULL, the common executor, until one of the functions below has made it. */
extern filch_executor *bench_executor;

/* Steps for `.filch_create` that give bench_executor the workload's number of threads. The bounded
 * queue holds QUEUE_BOUND tasks, and a submitter waits for room. */
void *start_executor(int64_t size);
void *start_bounded_executor(int64_t size);
void *start_executor_with_empty_hooks(int64_t size);

/* start_executor, whose data is resident room for `count` handles to futures. */
void *start_executor_with_handles(int64_t count);

/* Gives the common pool one worker, provided that it has not started yet. */
void *size_common_pool(int64_t size);

/* A submit_tasks for bench_executor. */
void execute_tasks(int64_t count);

/* A task for filch_submit whose result is its argument. */
int return_argument(void *argument, void **result);

/* Schedules tasks that are due, in no order, between one and two hours from now. */
void arm_distant_timers(filch_future **timers, int64_t count);

/* Cancels and releases each in turn, and returns how many were still pending. */
int64_t cancel_all(filch_future **futures, int64_t count);

/* Adds an inline stage that increments the int64_t which its source's value points to. */
void add_counting_stage(filch_future **chain);

/* An `.expected` for a job that counts what it has done. */
static inline int64_t one_for_each(int64_t size) { return size; }

#endif
