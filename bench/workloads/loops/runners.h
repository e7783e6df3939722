/* The loops of the two contenders that are not peers. */
#ifndef BENCH_LOOPS_RUNNERS_H
#define BENCH_LOOPS_RUNNERS_H

#include "bench/workloads/loops/kernels.h"
#include "bench/workloads/workload.h"

static inline void serial_loop(const bench_loop *loop) { loop->body(0, loop->count, loop->ctx); }

static inline void filch_loop(const bench_loop *loop) {
  filch_for(bench_pool, 0, loop->count, loop->body, loop->ctx);
}

#endif
