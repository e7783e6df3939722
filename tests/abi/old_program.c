// A program written for 0.1.0, which uses every struct that has a size, and the fork macros.
#include <filch/filch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))
#define OK(call) CHECK((call) == FILCH_OK)

static void fail(int line) {
  printf("line %d failed; the last error is: %s\n", line, filch_last_error());
  exit(1);
}

// The copy ends where its memory does, so the library faults if it reads or writes any further.
static void *at_edge(const void *value, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return memcpy(pages + page - size, value, size);
}

// NOLINTNEXTLINE(*-macro-parentheses)
#define SIZED(type, name, init) type *name = at_edge(&(type)init, sizeof(type))

// The call refuses a size that is too small or too large, and then takes the true one.
#define OK_WITH(sized, call)                                                            \
  for (size_t size = (sized)->size, turn = 0; turn < 3; turn++) {                       \
    (sized)->size = turn == 0 ? 2 * sizeof size : turn == 1 ? 4096 : size;              \
    CHECK((call) == (turn < 2 ? FILCH_INVALID : FILCH_OK));                             \
    CHECK(turn < 2 ? !!strstr(filch_last_error(), ".size is") : (sized)->size == size); \
  }

static atomic_int arrivals, calls;

FILCH_TASK(long, fib, (int, n)) {
  if (n < 2) return n;
  FILCH_FORK(left, fib, n - 1);
  long right = FILCH_CALL(fib, n - 2);
  return FILCH_JOIN(left) + right;
}

struct full {
  char bytes[80];
};

// It returns only once three run at a time, so two forks are stolen with a full payload.
FILCH_TASK_DECLARE(struct full, meet, (struct full, given));
FILCH_TASK_DEFINE(struct full, meet, (struct full, given)) {
  for (arrivals++; arrivals < 3;) usleep(100);
  given.bytes[79]++;
  return given;
}

FILCH_TASK(void, meet_thieves, (char, mark)) {
  struct full given = {.bytes[79] = mark};
  FILCH_HANDLE(meet) forks[2];
  for (int i = 0; i < 2; i++) FILCH_FORK_INTO(forks[i], meet, given);
  FILCH_CALL(meet, given);
  for (int i = 1; i >= 0; i--) CHECK(FILCH_JOIN_FROM(forks[i], meet).bytes[79] == mark + 1);
}

static void add_length(size_t begin, size_t end, void *sum) {
  *(atomic_size_t *)sum += end - begin;
}

// A loop that did not ask to stop with its group does not, whatever is in the options' padding.
static int loop_in_stopped_group(void *group) {
  filch_group_cancel(group);
  SIZED(filch_loop_options, options, FILCH_LOOP_OPTIONS_INIT);
  memset(&options->any_grouping + 1, 1, sizeof(size_t) - 1);
  atomic_size_t sum = 0;
  OK_WITH(options, filch_for_with(NULL, 0, 1000, add_length, &sum, options));
  calls += sum == 1000;
  return 0;
}

static void use_a_pool(void) {
  SIZED(filch_pool_config, config, FILCH_POOL_CONFIG_INIT);
  config->workers = 2;
  config->name = "old";
  filch_pool *pool = NULL;
  OK_WITH(config, filch_pool_create(config, &pool));
  CHECK(FILCH_RUN(pool, fib, 25) == 75025);
  FILCH_RUN(pool, meet_thieves, 'a');

  SIZED(filch_worker_counters, counters, FILCH_WORKER_COUNTERS_INIT);
  OK_WITH(counters, filch_pool_worker_counters(pool, 1, counters));
  CHECK(counters->steals > 0);
  SIZED(filch_metrics, metrics, FILCH_METRICS_INIT);
  OK_WITH(metrics, filch_pool_metrics(pool, metrics));
  CHECK(strcmp(metrics->name, "old") == 0 && metrics->core_threads == 2);

  SIZED(filch_group_config, group_config, FILCH_GROUP_CONFIG_INIT);
  filch_group *group = NULL;
  OK_WITH(group_config, filch_group_create(pool, group_config, &group));
  OK(filch_group_spawn(group, loop_in_stopped_group, group));
  CHECK(filch_group_wait(group, NULL) == FILCH_CANCELLED && calls == 1);
  OK(filch_group_destroy(group));
  OK(filch_pool_destroy(pool));
}

static void count_call(void *unused) { (void)unused, calls++; }
static void count_outcome(void *unused, filch_outcome outcome) {
  (void)unused, (void)outcome, calls++;
}
static void ignore_alarm(void *unused, const filch_alarm *alarm) { (void)unused, (void)alarm; }
static int give(void *arg, void **result) { return *result = arg, 0; }
static int pass_on(void *unused, void *value, void **result) {
  return (void)unused, *result = value, 0;
}
static int end_series(void *unused, uint64_t missed) {
  return (void)unused, (void)missed, FILCH_END_SERIES;
}

static void await_calls(int count) {
  while (calls < count) usleep(100);
}

static void use_futures(filch_executor *executor) {
  SIZED(filch_watch, watch, FILCH_WATCH_INIT);
  watch->on_completion = count_outcome;
  filch_future *future = NULL;
  OK_WITH(watch, filch_submit_watched(executor, &(filch_callable){.fn = give}, watch, &future));
  SIZED(filch_stage_options, options, FILCH_STAGE_OPTIONS_INIT);
  options->executor = executor;
  options->cleanup = count_call;
  OK_WITH(options, filch_future_then(&future, pass_on, NULL, options));
  SIZED(filch_periodic, periodic, FILCH_PERIODIC_INIT);
  periodic->fn = end_series;
  periodic->cleanup = count_call;
  periodic->period_ns = FILCH_SECONDS;
  OK_WITH(periodic, filch_schedule_periodic(executor, periodic, NULL));
  await_calls(3);
  filch_future_release(future);
}

static void use_an_executor(void) {
  calls = 0;
  SIZED(filch_executor_hooks, hooks, FILCH_EXECUTOR_HOOKS_INIT);
  hooks->terminated = count_call;
  SIZED(filch_executor_config, config, FILCH_EXECUTOR_CONFIG_INIT);
  config->hooks = hooks;
  OK_WITH(config, filch_executor_config_parse("core=1, max=3", config));
  filch_executor *executor = NULL;
  OK_WITH(hooks, filch_executor_create(config, &executor));
  OK_WITH(config, filch_executor_reconfigure(executor, config));
  OK_WITH(config, filch_executor_get_config(executor, config));
  char text[FILCH_SETTINGS_TEXT_SIZE];
  CHECK(filch_executor_config_print(config, text, sizeof text) && strstr(text, "max=3"));
  use_futures(executor);

  SIZED(filch_executor_counters, counters, FILCH_EXECUTOR_COUNTERS_INIT);
  OK_WITH(counters, filch_executor_get_counters(executor, counters));
  CHECK(counters->threads == 1);
  SIZED(filch_autoscale_config, autoscale, FILCH_AUTOSCALE_CONFIG_INIT);
  autoscale->ceiling = 4;
  OK_WITH(autoscale, filch_executor_set_autoscale(executor, autoscale));
  SIZED(filch_alarm_config, alarms, FILCH_ALARM_CONFIG_INIT);
  alarms->notify = ignore_alarm;
  alarms->rejections = 1;
  OK_WITH(alarms, filch_executor_set_alarms(executor, alarms));
  OK(filch_executor_destroy(executor));
  CHECK(calls == 4);
}

int main(void) {
  puts("started");
  fflush(stdout);
  use_a_pool();
  use_an_executor();
  puts("finished");
  return 0;
}
