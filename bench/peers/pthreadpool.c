/* pthreadpool has loops and nothing else. They cannot nest, and a caller must choose their tiles.
 */
#include <err.h>
#include <pthreadpool.h>

#include "bench/runner/contender.h"
#include "bench/workloads/loops/kernels.h"

static pthreadpool_t pool;
static size_t thread_count;

static void run_tile(void *context, size_t begin, size_t count) {
  const bench_loop *loop = context;
  loop->body(begin, begin + count, loop->ctx);
}

static void run_loop(const bench_loop *loop) {
  size_t tile = loop->is_uneven ? 1 : (loop->count + thread_count - 1) / thread_count;
  pthreadpool_parallelize_1d_tile_1d(pool, run_tile, (void *)loop, loop->count, tile, 0);
}

static int64_t loop_job(int64_t size, void *data) { return repeat_loop(run_loop, data); }
static int64_t reduce_job(int64_t size, void *data) { return sum_by_blocks(run_loop, size, data); }
static int64_t scan_job(int64_t size, void *data) { return scan_by_blocks(run_loop, size, data); }

bench_job *contender_start(const char *workload, unsigned threads) {
  static const named_job jobs[] = {{"reduce", reduce_job}, {"scan", scan_job}, {NULL, NULL}};
  thread_count = threads;
  pool = pthreadpool_create(threads);
  if (!pool) errx(1, "starting pthreadpool's threads");
  return is_plain_loop(workload) ? loop_job : find_job(jobs, workload);
}
