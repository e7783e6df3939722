// The system calls that docs/embedding.md lists are all that the library needs.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static void name_the_call(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  char text[80];  // dprintf would make further calls
  snprintf(text, sizeof text, "system call %d is not listed, or lacks O_CLOEXEC\n",
           info->si_syscall);
  _exit(write(STDERR_FILENO, text, strlen(text)) < 0 ? 2 : 1);
}

static void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name) {
  int call = seccomp_syscall_resolve_name(name);
  CHECK(call != __NR_SCMP_ERROR);
  struct scmp_arg_cmp closes_on_exec = {2, SCMP_CMP_MASKED_EQ, O_CLOEXEC, O_CLOEXEC};
  CHECK(seccomp_rule_add_array(filter, action, call, call == SCMP_SYS(openat), &closes_on_exec) ==
        0);
}

// The calls stand in the last column of two tables.
static void add_listed_calls(scmp_filter_ctx filter, uint32_t optional_action) {
  FILE *page = fopen("docs/embedding.md", "re");
  CHECK(page != NULL);
  uint32_t action = SCMP_ACT_ALLOW;
  bool is_in_section = false;
  for (char line[1024]; fgets(line, sizeof line, page);) {
    if (line[0] == '#') is_in_section = strcmp(line, "## System calls\n") == 0;
    if (strcmp(line, "| if refused | calls |\n") == 0) action = optional_action;
    char *rest = is_in_section ? strstr(line, " | `") : NULL;
    for (char *name; rest && (name = strtok_r(rest, " |`\n", &rest));)
      add_rule(filter, action, name);
  }
  fclose(page);
}

static void enter_sandbox(uint32_t optional_action) {
  struct sigaction on_trap = {.sa_sigaction = name_the_call, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGSYS, &on_trap, NULL) == 0);
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
  CHECK(filter != NULL);
  add_listed_calls(filter, optional_action);
  add_rule(filter, SCMP_ACT_ALLOW, "exit_group");
  CHECK(seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0 && seccomp_load(filter) == 0);
  seccomp_release(filter);
}

SCENARIO(the_listed_calls_are_enough) {
  enter_sandbox(SCMP_ACT_ALLOW);
  use_everything();
  // Only a spare that the stall watch has started can get the last of these going.
  struct latch all = {(int)filch_pool_workers(NULL) + 1};
  for (int i = all.count; i > 0; i--) CHECK(filch_spawn(NULL, latch_meet, &all) == FILCH_OK);
  filch_completion_queue *queue = NULL;
  int descriptor;
  CHECK(filch_completion_queue_create(&queue) == FILCH_OK);
  CHECK(filch_completion_queue_descriptor(queue, &descriptor) == FILCH_OK);
  filch_completion_queue_destroy(queue);
  CHECK(filch_finalise() == FILCH_OK);
}

SCENARIO(the_optional_calls_may_be_refused) {
  enter_sandbox(SCMP_ACT_ERRNO(EPERM));
  use_everything();
  CHECK(filch_finalise() == FILCH_OK);
}

static void sleep_in_a_wait(void) {
  enter_sandbox(SCMP_ACT_ALLOW);
  CHECK(filch_sleep(SECOND) == FILCH_OK);
}

// As after Ctrl-Z and `fg`, when the kernel makes a timed wait go on through another call.
SCENARIO(they_are_enough_to_be_stopped_and_continued) {
  pid_t child = fork();
  if (child == 0) sleep_in_a_wait(), _exit(0);
  siginfo_t info = {0};
  do {
    sleep_for(50 * MILLISECOND);
    CHECK(kill(child, SIGSTOP) == 0);
    CHECK(waitid(P_PID, (id_t)child, &info, WSTOPPED | WEXITED | WNOWAIT) == 0);
    CHECK(kill(child, SIGCONT) == 0);
  } while (info.si_code == CLD_STOPPED);
  CHECK(status_of(child) == 0);
}

static void use_timers_and_linger(void) {
  use_timers();
  filch_sleep(200 * MILLISECOND);
}

// An exit handler that uses the library then has it start a thread that only keeps the process.
SCENARIO(and_to_end_after_the_main_thread) {
  use_timers();
  CHECK(atexit(use_timers_and_linger) == 0);
  enter_sandbox(SCMP_ACT_ALLOW);
  pthread_exit(NULL);
}

static void stay(void *release, unsigned index) {
  (void)index;
  latch_wait(release);
}

SCENARIO(and_to_follow_a_change_of_cpus) {
  static struct latch release = {1};
  team_start(1, stay, &release);
  use_timers();
  enter_sandbox(SCMP_ACT_ALLOW);
  confine_thread_to_cpus(1);
  filch_cpu_count();
  confine_to_cpus(1);
  CHECK(filch_sleep(SECOND) == FILCH_OK && filch_cpu_count() == 1);
}

static void start_while_confined(void *unused, unsigned index) {
  (void)unused, (void)index;
  confine_thread_to_cpus(1);
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  add_rule(filter, SCMP_ACT_ERRNO(EPERM), "sched_setaffinity");
  CHECK(seccomp_load(filter) == 0);
  seccomp_release(filter);
  use_everything();
}

SCENARIO(a_confined_thread_can_start_workers_without_setting_their_cpus) {
  team_join(team_start(1, start_while_confined, NULL));
}
