/*
 * A libuv loop that factors numbers on an executor, and prints each as it is done. Ctrl-C cancels
 * the rest. Results come in through a descriptor, so the loop's data needs no locks.
 */
#include <err.h>
#include <errno.h>
#include <filch/filch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

struct job {
  char *number;
  filch_future *future;
};

struct batch {
  struct job *jobs;
  size_t count, unreported;
  int exit_status;
  filch_completion_queue *queue;
  uv_poll_t results;
  uv_signal_t interrupt;
};

struct factors {
  size_t count;
  uint64_t primes[64];
};

/* The task. It alone runs off the loop's thread. */
static int factor(void *number, void **result) {
  char *end = NULL;
  errno = 0;
  uint64_t rest = strtoull(number, &end, 10);
  if (end == number || *end || strchr(number, '-')) return EINVAL;
  if (errno) return errno;

  struct factors found = {0};
  for (uint64_t divisor = 2; divisor <= rest / divisor; divisor++) {
    if (filch_is_interrupted()) return ECANCELED;
    for (; rest % divisor == 0; rest /= divisor) found.primes[found.count++] = divisor;
  }
  if (rest > 1) found.primes[found.count++] = rest;

  struct factors *copy = malloc(sizeof *copy);
  if (!copy) return ENOMEM;
  *copy = found;
  *result = copy;
  return 0;
}

static void check(filch_status status) {
  if (status) errx(1, "%s", filch_last_error());
}

static void check_uv(int error) {
  if (error < 0) errx(1, "%s", uv_strerror(error));
}

/* Returns whether the job succeeded. */
static bool report(const struct job *job) {
  void *result = NULL;
  filch_status status = filch_future_get(job->future, 0, &result);
  if (status) {
    int error = filch_future_error(job->future);
    warnx("%s: %s", job->number, error ? strerror(error) : filch_status_text(status));
    return false;
  }
  const struct factors *factors = result;
  printf("%s:", job->number);
  for (size_t i = 0; i < factors->count; i++) printf(" %" PRIu64, factors->primes[i]);
  putchar('\n');
  fflush(stdout);
  return true;
}

static void on_results(uv_poll_t *results, int error, int events) {
  (void)events;
  check_uv(error);
  struct batch *batch = results->data;
  filch_future *done = NULL;
  void *job = NULL;
  /* Taking until nothing is left also clears the descriptor. */
  while (filch_completion_queue_take_tagged(batch->queue, 0, &done, &job) == FILCH_OK) {
    if (!report(job)) batch->exit_status = 1;
    filch_future_release(done);
    batch->unreported--;
  }
  if (batch->unreported == 0) {
    uv_close((uv_handle_t *)&batch->results, NULL);
    uv_close((uv_handle_t *)&batch->interrupt, NULL);
  }
}

/* Cancelled futures come through the queue like any others. */
static void on_interrupt(uv_signal_t *interrupt, int signal_number) {
  (void)signal_number;
  const struct batch *batch = interrupt->data;
  for (size_t i = 0; i < batch->count; i++) filch_future_cancel(batch->jobs[i].future, true, NULL);
}

static void listen_on(uv_loop_t *loop, struct batch *batch) {
  int descriptor = -1;
  check(filch_completion_queue_descriptor(batch->queue, &descriptor));
  check_uv(uv_poll_init(loop, &batch->results, descriptor));
  check_uv(uv_signal_init(loop, &batch->interrupt));
  batch->results.data = batch->interrupt.data = batch;
  check_uv(uv_poll_start(&batch->results, UV_READABLE, on_results));
  check_uv(uv_signal_start(&batch->interrupt, on_interrupt, SIGINT));
}

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "usage: factor NUMBER...");
  size_t count = (size_t)argc - 1;
  struct batch batch = {.count = count, .unreported = count};
  batch.jobs = calloc(count, sizeof *batch.jobs);
  if (!batch.jobs) errx(1, "out of memory");

  /* Several threads even on one CPU, so that a hard number does not hold up the easy ones. */
  filch_executor_config config = filch_preset_fixed(filch_cpu_count() + 3);
  filch_executor *executor = NULL;
  check(filch_executor_create(&config, &executor));
  check(filch_completion_queue_create(&batch.queue));
  uv_loop_t loop;
  check_uv(uv_loop_init(&loop));
  listen_on(&loop, &batch);

  for (size_t i = 0; i < count; i++) {
    struct job *job = &batch.jobs[i];
    job->number = argv[i + 1];
    filch_callable task = {.fn = factor, .arg = job->number, .destroy_result = free};
    check(filch_submit_callable(executor, &task, &job->future));
    check(filch_completion_queue_add_tagged(batch.queue, job->future, job));
  }
  uv_run(&loop, UV_RUN_DEFAULT);

  check_uv(uv_loop_close(&loop));
  filch_completion_queue_destroy(batch.queue); /* only now that its descriptor has left the loop */
  filch_executor_destroy(executor);
  for (size_t i = 0; i < count; i++) filch_future_release(batch.jobs[i].future);
  free(batch.jobs);
  return batch.exit_status;
}
