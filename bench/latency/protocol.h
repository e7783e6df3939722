/* What passes between the latency command and a runner, as 64-bit integers in the machine's order.
 * The command sends a plan and its tasks. The runner answers with an outcome for each, then a cost.
 * jdk.java is the other reader of this layout. */
#ifndef BENCH_LATENCY_PROTOCOL_H
#define BENCH_LATENCY_PROTOCOL_H

#include <stdint.h>

/* Times are nanoseconds, and moments count from the start of the run. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_C(-1)

typedef struct {
  int64_t task_count;
  int64_t cut_off; /* the moment at which to give up on the pool */
} plan;

/* It computes and then blocks. */
typedef struct {
  int64_t due;
  int64_t cpu;
  int64_t block;
} task;

typedef struct {
  int64_t offered; /* these three may be NEVER */
  int64_t started;
  int64_t ended;
  int64_t thread;
  int64_t rejected; /* refused or discarded */
} outcome;

typedef struct {
  int64_t cpu; /* of the whole process, the generator included */
  int64_t peak_threads;
} cost;

#endif
