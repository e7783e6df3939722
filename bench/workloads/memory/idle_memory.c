/* What a worker keeps resident beside its stack, once it is idle after a deep job. */
#include <err.h>
#include <filch/filch.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/workloads/memory/resident.h"
#include "bench/workloads/workload.h"

enum { WORKERS = 16 };

typedef struct {
  int64_t depth; /* to go to, and then reached */
  void *stack;
  size_t stack_size;
} dive;

static filch_pool *pool;
static pthread_barrier_t everyone;
static double kib_without_pool;

static double resident_kib(char *start, size_t size) {
  size_t page = (size_t)getpagesize();
  size_t bytes = 0;
  for (size_t offset = 0; offset < size; offset += page) {
    unsigned char state = 0;
    if (mincore(start + offset, page, &state) != 0) err(1, "mincore");
    if (state & 1) bytes += page;
  }
  return (double)bytes / 1024;
}

FILCH_TASK(int64_t, descend, (int64_t, depth)) {
  if (depth == 0) return 1;
  FILCH_FORK(leaf, descend, 0);
  int64_t below = depth > 1 ? FILCH_CALL(descend, depth - 1) : 0;
  return below + FILCH_JOIN(leaf);
}

/* Waiting for everyone first puts one dive on each worker. */
static void dive_on_worker(void *argument) {
  dive *own = argument;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) errx(1, "cannot find a stack");
  pthread_attr_getstack(&attributes, &own->stack, &own->stack_size);
  pthread_attr_destroy(&attributes);

  pthread_barrier_wait(&everyone);
  own->depth = FILCH_RUN(pool, descend, own->depth);
  pthread_barrier_wait(&everyone);
}

static void *create(int64_t depth) {
  let_memory_settle(); /* that of the runner's other pool */
  kib_without_pool = anonymous_kib();
  pthread_barrier_init(&everyone, NULL, WORKERS + 1);
  pool = bench_create_pool(WORKERS);
  return NULL;
}

static int64_t measure(int64_t depth, void *data) {
  dive dives[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    dives[i].depth = depth;
    filch_status status = filch_spawn(pool, dive_on_worker, &dives[i]);
    if (status != FILCH_OK) errx(1, "filch_spawn: %s", filch_status_text(status));
  }
  pthread_barrier_wait(&everyone);
  pthread_barrier_wait(&everyone);
  let_memory_settle();

  double kib = anonymous_kib() - kib_without_pool;
  int64_t forks = 0;
  for (int i = 0; i < WORKERS; i++) {
    kib -= resident_kib(dives[i].stack, dives[i].stack_size);
    forks += dives[i].depth;
  }
  bench_report("kib_per_worker", kib / WORKERS);
  return forks;
}

static int64_t expected(int64_t depth) { return WORKERS * depth; }

BENCH_WORKLOAD(idle_memory) = {
    .suite = "memory",
    .name = "idle-memory",
    .summary = "KiB that an idle worker keeps after SIZE nested forks",
    .default_size = 10000,
    .max_size = 20000,
    .metrics = {"kib_per_worker"},
    .expected = expected,
    .create = create,
    .filch = measure,
};
