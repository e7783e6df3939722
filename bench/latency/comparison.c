#include "bench/latency/comparison.h"

#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "bench/common/arguments.h"
#include "bench/common/process.h"
#include "bench/common/progress.h"
#include "bench/workloads/workload.h"

enum { MAX_ARGUMENTS = 8, START_TIMEOUT_SECONDS = 120 };

static const char default_executor[] = "core=10, max=20, queue=30";

/* A pool that is there already, under the same name, is not added again. */
static void add(comparison *self, contender pool) {
  for (run *each = self->runs; each < self->runs + self->run_count; each++) {
    if (!json_equal(each->pool.name, pool.name)) continue;
    if (!json_equal(each->pool.arguments, pool.arguments)) {
      errx(BAD_INPUT, "two different pools are called '%s'", contender_name(&pool));
    }
    contender_release(&pool);
    return;
  }
  self->runs[self->run_count++].pool = pool;
}

static void add_default_pools(comparison *self) {
  add(self, contender_common("common-no-watch", self->workers));
  add(self, contender_common("common", self->workers));
  if (self->load->burst && self->load->block && self->workers > 1) {
    contender smallest = contender_common("common", 1);
    json_string_set(smallest.name, "common, 1 worker");
    add(self, smallest);
  }
  if (self->load->block) add(self, contender_common("common-declared", self->workers));
  add(self, contender_parse(default_executor, self->workers));
}

static void add_users_pools(comparison *self, const latency_options *options) {
  add(self, contender_common("common", self->workers));
  for (size_t i = 0; i < options->pool_count; i++) {
    contender pool = contender_parse(options->pools[i], self->workers);
    pool.is_users = pool.settings != NULL;
    add(self, pool);
  }
}

static void add_peers(comparison *self) {
  const run *filch_end = self->runs + self->run_count;
  add(self, contender_jdk_common(self->workers));
  for (const run *each = self->runs; each < filch_end; each++) {
    if (!each->pool.settings) continue;
    contender twin;
    if (contender_jdk_twin(&each->pool, &twin)) {
      add(self, twin);
    } else {
      warnx("ThreadPoolExecutor has no settings like '%s'", contender_name(&each->pool));
    }
  }
}

void comparison_prepare(comparison *self, const latency_options *options, const load *given) {
  self->load = given;
  self->workers = options->workers;
  if (options->pool_count) {
    add_users_pools(self, options);
  } else {
    add_default_pools(self);
  }
  add(self, contender_thread_per_task());
  if (options->jdk_runner) add_peers(self);
  self->schedule = load_schedule(given, options->cap);
}

static process start_runner(const contender *pool, const latency_options *options) {
  char *argv[MAX_ARGUMENTS + 2] = {pool->is_jdk ? options->jdk_runner : options->runner};
  for (size_t i = 0; i < json_array_size(pool->arguments); i++) {
    argv[i + 1] = (char *)json_string_value(json_array_get(pool->arguments, i));
  }
  return process_start(argv);
}

static bool send_all(const process *child, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t sent =
        send(fileno(child->replies), (const char *)data + done, size - done, MSG_NOSIGNAL);
    if (sent < 0) return false;
    done += (size_t)sent;
  }
  return true;
}

static bool await_answer(const comparison *self, const run *current, const process *child) {
  /* A task that the generator runs itself can take it past the cut-off. */
  int64_t longest = self->schedule.plan.cut_off + self->load->cpu + self->load->block;
  struct pollfd answer = {.fd = fileno(child->replies), .events = POLLIN};
  for (int seconds = 0; seconds < longest / SECOND + START_TIMEOUT_SECONDS; seconds++) {
    progress_show("%s: pool %td of %zu, %d s, %.40s", self->load->name, current - self->runs + 1,
                  self->run_count, seconds, contender_name(&current->pool));
    if (poll(&answer, 1, 1000) > 0) return true;
  }
  return false;
}

static void play(const comparison *self, run *current, const latency_options *options) {
  const schedule *given = &self->schedule;
  size_t count = (size_t)given->plan.task_count;
  current->outcomes = bench_allocate(count, sizeof(outcome));
  process child = start_runner(&current->pool, options);
  bool answered =
      send_all(&child, &given->plan, sizeof given->plan) &&
      send_all(&child, given->tasks, count * sizeof(task)) && await_answer(self, current, &child) &&
      fread(current->outcomes, sizeof(outcome), count, child.replies) == count &&
      fread(&current->cost, sizeof(cost), 1, child.replies) == 1 && fgetc(child.replies) == EOF;
  process_end(&child);
  progress_clear();
  if (!answered) {
    errx(1, "%s: the runner of '%s' failed", self->load->name, contender_name(&current->pool));
  }
  current->summary = summarise(given, current->outcomes);
}

void comparison_play(comparison *self, const latency_options *options) {
  for (size_t i = 0; i < self->run_count; i++) play(self, &self->runs[i], options);
}

bool comparison_has(const comparison *self, task_class kind) {
  for (int64_t i = 0; i < self->schedule.plan.task_count; i++) {
    if (class_of(&self->schedule.tasks[i]) == kind) return true;
  }
  return false;
}

void comparison_release(comparison *self) {
  for (run *each = self->runs; each < self->runs + self->run_count; each++) {
    contender_release(&each->pool);
    summary_release(&each->summary);
    free(each->outcomes);
  }
  free(self->schedule.tasks);
}
