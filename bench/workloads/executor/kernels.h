/* The tasks and the measuring that native contenders share. Submissions.java is the Java port. */
#ifndef BENCH_EXECUTOR_KERNELS_H
#define BENCH_EXECUTOR_KERNELS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The empty task. It adds one to a count that only its own thread writes. */
void count_task(void *unused);

/* Submits count_task so many times, without waiting for it to run. */
typedef void submit_tasks(int64_t count);

/* Both return how many tasks ran, once all have or the count has stood still for a second. */
int64_t flood_from_one_thread(submit_tasks *submit, int64_t tasks);
int64_t flood_from_four_threads(submit_tasks *submit, int64_t tasks);

/* Waits in the same way for so many tasks beyond those of earlier waits. */
int64_t await_tasks(int64_t tasks);

/* The task of a round trip: false on the thread that waits for it. */
bool runs_elsewhere(void);

/* Submits runs_elsewhere, waits for it and returns its result. */
typedef bool round_trip(void);

/* All report latencies, and return how many trips returned true. */
int64_t trips_back_to_back(round_trip *trip, int64_t trips);
int64_t trips_after_idling(round_trip *trip, int64_t trips);
int64_t trips_on_one_cpu(round_trip *trip, int64_t trips);

/* Reports mean_us, p50_us, p99_us and cpu_us over so many calls of `probe`, each of which returns a
 * latency in nanoseconds, or a negative number if it went wrong. Returns how many went right. */
int64_t report_latencies(int64_t (*probe)(void), int64_t count);

/* These two go on for a time and not for a count, since on a busy machine contenders differ a
 * thousandfold. They return `ms` if every call went right. */
int64_t report_latencies_for(int64_t (*probe)(void), int64_t ms);
int64_t trips_for(round_trip *trip, int64_t ms);

int64_t nanoseconds(clockid_t clock);

#ifdef __cplusplus
}
#endif

#endif
