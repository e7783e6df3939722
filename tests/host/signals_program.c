// Which signals the library's threads take, and what signals do to its waits.
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static const filch_signal_set faults = FILCH_SIGNAL(SIGSEGV) | FILCH_SIGNAL(SIGBUS) |
                                       FILCH_SIGNAL(SIGFPE) | FILCH_SIGNAL(SIGILL) |
                                       FILCH_SIGNAL(SIGTRAP) | FILCH_SIGNAL(SIGSYS);
// The last two are glibc's own.
static const filch_signal_set unblockable =
    FILCH_SIGNAL(SIGKILL) | FILCH_SIGNAL(SIGSTOP) | FILCH_SIGNAL(32) | FILCH_SIGNAL(33);

static bool is_exactly(filch_signal_set open, filch_signal_set expected) {
  return (open | unblockable) == (expected | faults | unblockable);
}

// False if it has ended, or has another name.
static bool read_open_signals(const char *id, const char *prefix, filch_signal_set *open) {
  char path[300], status[8192] = "";
  snprintf(path, sizeof path, "/proc/self/task/%s/status", id);
  FILE *file = fopen(path, "re");
  if (!file) return false;
  size_t length = fread(status, 1, sizeof status - 1, file);
  fclose(file);
  if (length == 0 || strncmp(status + strlen("Name:\t"), prefix, strlen(prefix)) != 0) return false;
  *open = ~strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
  return true;
}

// glibc and liburcu block everything for moments, as threads start or register, so callers retry.
static bool all_have_open(const char *prefix, filch_signal_set expected) {
  unsigned seen = 0, right = 0;
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  for (struct dirent *entry; (entry = readdir(threads));) {
    filch_signal_set open;
    if (entry->d_name[0] == '.' || !read_open_signals(entry->d_name, prefix, &open)) continue;
    seen++;
    right += is_exactly(open, expected);
  }
  closedir(threads);
  return seen > 0 && right == seen;
}

static bool reclaimer_has_open(filch_signal_set expected) {
  filch_pool *pool = pool_of(1);
  grow_a_deque(pool);
  CHECK(filch_pool_destroy(pool) == FILCH_OK);
  return all_have_open("filch-reclaim", expected);
}

static void expect_every_thread_to_have_open(filch_signal_set expected) {
  use_everything();
  AWAIT(all_have_open("filch", expected));
  AWAIT(reclaimer_has_open(expected));
}

static sigset_t block_in_caller(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
  return set;
}

SCENARIO(main_gets_the_signal_that_it_waits_for) {
  use_everything();
  AWAIT(all_have_open("filch", FILCH_SIGNAL(SIGPROF)));
  sigset_t set = block_in_caller(SIGTERM);
  CHECK(kill(getpid(), SIGTERM) == 0);
  use_everything();  // any thread that had it open would have taken it by now
  int number = 0;
  CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
}

SCENARIO(faults_and_profiling_stay_open_whatever_the_starter_blocks) {
  block_in_caller(SIGPROF);
  block_in_caller(SIGSEGV);
  expect_every_thread_to_have_open(FILCH_SIGNAL(SIGPROF));
}

SCENARIO(the_process_can_choose_the_open_signals) {
  filch_signal_set chosen = FILCH_SIGNAL(SIGUSR1) | FILCH_SIGNAL(SIGRTMAX);
  CHECK(filch_set_open_signals(chosen) == FILCH_OK);
  expect_every_thread_to_have_open(chosen | FILCH_SIGNAL(SIGABRT));
  CHECK(filch_set_open_signals(0) == FILCH_INVALID);
  CHECK(filch_finalise() == FILCH_OK);
  CHECK(filch_set_open_signals(0) == FILCH_OK);
  expect_every_thread_to_have_open(FILCH_SIGNAL(SIGPROF));
}

SCENARIO(a_pool_can_choose_its_own) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.name = "open";
  config.open_signals = FILCH_SIGNAL(SIGUSR2);
  filch_pool *pool = NULL;
  CHECK(filch_pool_create(&config, &pool) == FILCH_OK);
  AWAIT(all_have_open("open", FILCH_SIGNAL(SIGUSR2) | FILCH_SIGNAL(SIGABRT)));
  CHECK(filch_pool_destroy(pool) == FILCH_OK);
}

SCENARIO(configs_from_before_the_field_are_accepted) {
  filch_executor_config config = filch_preset_fixed(1);
  config.size = offsetof(filch_executor_config, open_signals);
  config.open_signals = FILCH_ALL_SIGNALS;  // lies beyond it
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  run_on(executor, do_nothing, NULL);
  AWAIT(all_have_open("filch-exec", FILCH_SIGNAL(SIGPROF)));
  CHECK(filch_executor_get_config(executor, &config) == FILCH_OK);
  CHECK(filch_executor_config_parse("max=2", &config) == FILCH_OK);
  CHECK(filch_executor_reconfigure(executor, &config) == FILCH_OK);
  CHECK(config.open_signals == FILCH_ALL_SIGNALS && config.size < sizeof config);
  config.size = sizeof config;
  CHECK(filch_executor_reconfigure(executor, &config) == FILCH_INVALID);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

static void terminate_a_subprocess(void *status) {
  char name[] = "sleep", time[] = "30";
  pid_t child;
  CHECK(posix_spawnp(&child, name, NULL, NULL, (char *[]){name, time, NULL}, environ) == 0);
  CHECK(kill(child, SIGTERM) == 0 && kill(child, SIGKILL) == 0);
  *(int *)status = status_of(child);
}

SCENARIO(a_subprocess_can_be_terminated_unless_its_executor_chooses_otherwise) {
  int status = 0;
  run_on(NULL, terminate_a_subprocess, &status);
  CHECK(status == 128 + SIGTERM);
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.open_signals = FILCH_SIGNAL(SIGPROF);
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  run_on(executor, terminate_a_subprocess, &status);
  CHECK(status == 128 + SIGKILL);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

static bool is_blocked(int number) {
  sigset_t mask;
  CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
  return sigismember(&mask, number);
}

struct sighting {
  struct latch seen;
  bool blocks_first, blocks_second;  // SIGUSR1 and SIGUSR2
};

static void look_at_mask(void *arg) {
  struct sighting *sighting = arg;
  sighting->blocks_first = is_blocked(SIGUSR1);
  sighting->blocks_second = is_blocked(SIGUSR2);
  latch_arrive(&sighting->seen);
}

static int look_at_mask_and_succeed(void *sighting, void **result) {
  (void)result;
  look_at_mask(sighting);
  return 0;
}

static void await_sighting(void *sighting) { latch_wait(&((struct sighting *)sighting)->seen); }

static void expect_work_to_block(filch_executor *executor, bool first, bool second) {
  for (int way = 0; way < 3; way++) {
    await_asleep("filch");
    struct sighting sighting = {.seen = {1}};
    filch_callable callable = {.fn = look_at_mask_and_succeed, .arg = &sighting};
    if (way == 0) CHECK(filch_execute(executor, look_at_mask, &sighting) == FILCH_OK);
    if (way == 1) CHECK(filch_schedule(executor, &callable, MILLISECOND, NULL) == FILCH_OK);
    if (way == 2)
      filch_join(filch_executor_pool(executor), await_sighting, &sighting, look_at_mask, &sighting);
    await_sighting(&sighting);
    CHECK(sighting.blocks_first == first && sighting.blocks_second == second);
  }
}

SCENARIO(tasks_timers_and_forks_meet_signals_as_their_submitter_does_now) {
  filch_common_pool();
  expect_work_to_block(NULL, false, false);
  sigset_t set = block_in_caller(SIGUSR1);
  expect_work_to_block(NULL, true, false);
  CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
  block_in_caller(SIGUSR2);
  expect_work_to_block(NULL, false, true);
}

static void swap_the_two(void *unused) {
  (void)unused;
  block_in_caller(SIGUSR1);
  sigset_t set = block_in_caller(SIGUSR2);
  CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
}

SCENARIO(what_a_thread_start_hook_blocks_or_opens_stays_so) {
  block_in_caller(SIGUSR2);
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_start = swap_the_two;
  filch_executor_config config = filch_preset_fixed(1);
  config.hooks = &hooks;
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  run_on(executor, do_nothing, NULL);
  expect_work_to_block(executor, true, false);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

static atomic_int beats;

static int beat(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  beats++;
  return 0;
}

SCENARIO(a_timer_from_before_the_host_blocked_a_signal_leaves_that_pending) {
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = beat;
  periodic.initial_delay_ns = periodic.period_ns = 200 * MILLISECOND;
  CHECK(filch_schedule_periodic(NULL, &periodic, NULL) == FILCH_OK);
  await_asleep("filch");
  sigset_t set = block_in_caller(SIGUSR1);
  int before = beats;
  CHECK(kill(getpid(), SIGUSR1) == 0);
  AWAIT(beats >= before + 2);
  int number = 0;
  CHECK(sigwait(&set, &number) == 0 && number == SIGUSR1);
}

static atomic_int aborts;

static void count_abort(int number) {
  (void)number;
  aborts++;
}

static void raise_abort(void *unused) {
  (void)unused;
  CHECK(raise(SIGABRT) == 0);
}

SCENARIO(a_crash_handler_gets_an_abort_in_a_task) {
  CHECK(sigaction(SIGABRT, &(struct sigaction){.sa_handler = count_abort}, NULL) == 0);
  run_on(NULL, raise_abort, NULL);
  CHECK(aborts == 1);
  CHECK(filch_finalise() == FILCH_OK && filch_set_open_signals(FILCH_SIGNAL(SIGUSR1)) == FILCH_OK);
  run_on(NULL, raise_abort, NULL);
  CHECK(aborts == 2);
}

SCENARIO(no_handler_is_installed) {
  struct sigaction before[NSIG] = {0}, after;
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &before[number]);
  use_everything();
  for (int number = 1; number < NSIG; number++) {
    if (sigaction(number, NULL, &after) == 0) CHECK(after.sa_handler == before[number].sa_handler);
  }
}

static atomic_int interruptions;

static void count_interruption(int number) {
  (void)number;
  interruptions++;
}

// A wait that began anew after each signal would never end.
SCENARIO(a_deadline_holds_under_a_stream_of_signals) {
  CHECK(filch_set_open_signals(FILCH_SIGNAL(SIGALRM)) == FILCH_OK);
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  CHECK(filch_promise_create(NULL, &promise, &future) == FILCH_OK);
  while (interruptions < 100) {
    int64_t began = now_ns();
    CHECK(filch_future_get(future, 50 * MILLISECOND, NULL) == FILCH_TIMED_OUT);
    CHECK(now_ns() - began >= 50 * MILLISECOND);
    CHECK(filch_sleep(10 * MILLISECOND) == FILCH_OK && now_ns() - began >= 60 * MILLISECOND);
  }
  filch_promise_release(promise);
  filch_future_release(future);
  block_in_caller(SIGALRM);  // now the library's threads get them
  for (int enough = interruptions + 50; interruptions < enough;) use_everything();
}
