// The system calls that docs/embedding.md lists are all that the library needs.
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static void name_the_call(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  dprintf(STDERR_FILENO, "system call %d is not listed, or lacks O_CLOEXEC\n", info->si_syscall);
  _exit(1);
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

static void start_while_confined(void *unused, unsigned index) {
  (void)unused, (void)index;
  confine_to_cpus(1);
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  add_rule(filter, SCMP_ACT_ERRNO(EPERM), "sched_setaffinity");
  CHECK(seccomp_load(filter) == 0);
  seccomp_release(filter);
  use_everything();
}

SCENARIO(a_confined_thread_can_start_workers_without_setting_their_cpus) {
  team_join(team_start(1, start_while_confined, NULL));
}
