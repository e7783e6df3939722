/* A property is set only if it differs, so a seccomp filter on setting it is seldom met. */
#include "runtime/os/inheritance.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/float_mode.h"
#include "runtime/process/hooks.h"

#define MAX_NODES 1024 /* that Linux can be built for */
#define IOPRIO_OF_THREAD 1

/* What a thread can read only of itself. */
struct private_properties {
  long timer_slack; /* 0 if unknown, and for a real-time thread */
  bool has_memory_policy;
  int memory_mode;
  unsigned long nodes[MAX_NODES / (CHAR_BIT * sizeof(unsigned long))];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct private_properties of_process; /* note_own writes it, under the lock */

static struct private_properties read_own(void) {
  struct private_properties own = {.timer_slack = prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL)};
  own.has_memory_policy =
      syscall(SYS_get_mempolicy, &own.memory_mode, own.nodes, MAX_NODES + 1UL, NULL, 0UL) == 0;
  return own;
}

/* The loading thread stands in for the main one, until that starts a thread. */
__attribute__((constructor(101))) static void note_own(void) {
  int callers_errno = errno;
  struct private_properties own = read_own();
  pthread_mutex_lock(&lock);
  of_process = own;
  pthread_mutex_unlock(&lock);
  errno = callers_errno;
}

void filch_inheritance_prepare(void) {
  if (gettid() == getpid()) note_own();
}

static void unlock_in_child(void) { pthread_mutex_init(&lock, NULL); }

FILCH_MODULE(INHERITANCE, .in_child = unlock_in_child)

static void take_private_properties(void) {
  pthread_mutex_lock(&lock);
  struct private_properties wanted = of_process;
  pthread_mutex_unlock(&lock);
  struct private_properties own = read_own();
  if (wanted.timer_slack > 0 && wanted.timer_slack != own.timer_slack) {
    prctl(PR_SET_TIMERSLACK, (unsigned long)wanted.timer_slack, 0UL, 0UL, 0UL);
  }
  if (wanted.has_memory_policy && (wanted.memory_mode != own.memory_mode ||
                                   memcmp(wanted.nodes, own.nodes, sizeof own.nodes) != 0)) {
    syscall(SYS_set_mempolicy, wanted.memory_mode, wanted.nodes, MAX_NODES + 1UL);
  }
}

struct priority {
  int policy, nice;
  struct sched_param real_time;
};

/* As a thread that `id` started would have it. */
static bool read_priority(pid_t id, struct priority *priority) {
  errno = 0;
  *priority = (struct priority){.policy = sched_getscheduler(id),
                                .nice = getpriority(PRIO_PROCESS, (id_t)id)};
  if (errno || sched_getparam(id, &priority->real_time) != 0) return false;
  if (!(priority->policy & SCHED_RESET_ON_FORK)) return true;
  priority->policy &= ~SCHED_RESET_ON_FORK;
  if (priority->policy != SCHED_BATCH && priority->policy != SCHED_IDLE) {
    priority->policy = SCHED_OTHER;
  }
  priority->real_time.sched_priority = 0;
  if (priority->nice < 0) priority->nice = 0;
  return true;
}

/* A thread that falls short of a real-time process is still an ordinary one, and good enough. */
static bool take_priority(pid_t process) {
  struct priority wanted, own;
  if (!read_priority(process, &wanted) || !read_priority(0, &own)) return true;
  bool is_demoted = false;
  /* First, since leaving SCHED_IDLE needs a nice value within the thread's limit. */
  if (wanted.nice != own.nice && setpriority(PRIO_PROCESS, 0, wanted.nice) != 0) {
    is_demoted = own.nice > wanted.nice;
  }
  if ((wanted.policy != own.policy ||
       wanted.real_time.sched_priority != own.real_time.sched_priority) &&
      sched_setscheduler(0, wanted.policy, &wanted.real_time) != 0) {
    is_demoted |= own.policy == SCHED_IDLE;
  }
  return !is_demoted;
}

static void take_io_priority(pid_t process) {
  long wanted = syscall(SYS_ioprio_get, IOPRIO_OF_THREAD, process);
  if (wanted >= 0 && wanted != syscall(SYS_ioprio_get, IOPRIO_OF_THREAD, 0)) {
    syscall(SYS_ioprio_set, IOPRIO_OF_THREAD, 0, wanted);
  }
}

static void reset_floating_point(void) {
#ifdef __SSE__
  __asm__ volatile("fnclex"); /* or the next line would raise what is pending */
#elif defined(_FPU_SETFPSR)
  _FPU_SETFPSR(0);
#endif
  filch_float_state_set(FILCH_DEFAULT_FLOAT_MODE);
}

bool filch_inheritance_shed(void) {
  pid_t process = getpid();
  reset_floating_point();
  bool has_risen = take_priority(process);
  take_io_priority(process);
  take_private_properties(); /* last, since a real-time thread has no timer slack to set */
  return has_risen;
}
