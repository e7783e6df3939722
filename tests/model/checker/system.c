#include "tests/model/checker/stand_ins.h"
// The system's headers now declare the stand-ins.
#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/model/checker/futex.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/search.h"
#include "tests/model/checker/shadow.h"
#include "tests/model/checker/system.h"
#include "tests/model/checker/threads.h"
#include "tests/support/check.h"

// A mutex, or a pthread_once_t.
struct lock {
  const void *address;
  bool is_held, is_done;
  struct past past;
};

static struct {
  unsigned cpus, keys;
  bool refuses_membarrier, demotes_threads, hides_sleep;
  void (*destructors[8])(void *);
  const char *race_point;
  void (*at_race_point)(void);
  size_t locks;
  unsigned read_depth[MODEL_THREADS];
  struct past sections_ended, grace_periods_begun;
} state;
static struct lock locks[128];

void system_reset(void) { state = (__typeof__(state)){.cpus = 4}; }

void model_set_cpus(unsigned cpus) { state.cpus = cpus; }
void model_refuse_membarrier(void) { state.refuses_membarrier = true; }
void model_demote_threads(void) { state.demotes_threads = true; }
void model_blind_stall_watch(void) { state.hides_sleep = true; }

void model_at_race_point(const char *name, void (*action)(void)) {
  state.race_point = name;
  state.at_race_point = action;
}

void model_pass_race_point(const char *name) {
  if (!state.race_point || strcmp(state.race_point, name) != 0) return;
  state.race_point = NULL;
  state.at_race_point();
}

// The kernel.

static long fail_with(int error) {
  errno = error;
  return -1;
}

static long futex(va_list arguments) {
  uint32_t *word = va_arg(arguments, uint32_t *);
  int operation = va_arg(arguments, int);
  if (operation == FUTEX_WAKE_PRIVATE) {
    futex_wake(word);
    return 0;
  }
  if (operation != FUTEX_WAIT_BITSET_PRIVATE) model_fail("futex %d has no stand-in", operation);
  uint32_t expected = va_arg(arguments, uint32_t);
  const struct timespec *until = va_arg(arguments, const struct timespec *);
  int64_t deadline = until ? until->tv_sec * SECOND + until->tv_nsec : NEVER;
  return futex_wait(word, expected, deadline) ? 0 : fail_with(ETIMEDOUT);
}

// Each thread runs a fence at a moment of its own. One that has ended ran it as it left its CPU.
static void fence_every_thread(void) {
  report_event("calls membarrier", NULL, NULL, 0);
  relacy_fence(memory_order_seq_cst);
  for (int thread = 0; thread < MODEL_THREADS; thread++) {
    if (thread == threads_running || !threads_has_started(thread)) continue;
    threads_step(NULL);
    relacy_fence_with(thread);
  }
}

static long membarrier(int command) {
  if (state.refuses_membarrier) return fail_with(EPERM);
  if (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED) fence_every_thread();
  return 0;
}

long syscall(long number, ...) {
  if (number != SYS_futex && number != SYS_membarrier) return fail_with(ENOSYS);
  va_list arguments;
  va_start(arguments, number);
  long result = number == SYS_futex ? futex(arguments) : membarrier(va_arg(arguments, int));
  va_end(arguments);
  return result;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  (void)clock;
  threads_now += search_clock_step();
  *now = (struct timespec){threads_now / SECOND, threads_now % SECOND};
  return 0;
}

int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set) {
  (void)thread;
  CPU_ZERO_S(size, set);
  for (unsigned cpu = 0; cpu < state.cpus; cpu++) CPU_SET_S(cpu, size, set);
  return 0;
}

int sched_getcpu(void) { return state.cpus == 1 ? 0 : threads_running; }

int sched_yield(void) {
  model_pause();
  return 0;
}

pid_t getpid(void) { return 1; }
pid_t gettid(void) { return 1 + threads_running; }

int prctl(int option, ...) {
  (void)option;
  return 0;
}

int atexit(void (*handler)(void)) {
  (void)handler;
  return 0;
}

_Noreturn void __assert_fail(const char *condition, const char *file, unsigned line,
                             const char *function) {
  model_fail("%s:%u, in %s: %s does not hold", file, line, function, condition);
}

// Threads. A pthread_t is one more than the thread's number.

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                   void *arg) {
  (void)attributes;
  if (search_runs_short()) return EAGAIN;
  *thread = (pthread_t)threads_start(main, arg) + 1;
  return 0;
}

int pthread_join(pthread_t thread, void **result) {
  (void)result;
  threads_join((int)thread - 1);
  return 0;
}

int pthread_detach(pthread_t thread) {
  threads_detach((int)thread - 1);
  return 0;
}

pthread_t pthread_self(void) { return (pthread_t)threads_running + 1; }

int pthread_setname_np(pthread_t thread, const char *name) {
  (void)thread, (void)name;
  return 0;
}

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  (void)prepare, (void)parent, (void)child;
  return 0;
}

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  if (threads_running < 0 || state.keys == LENGTH(state.destructors)) return EAGAIN;
  state.destructors[state.keys] = destructor;
  *key = state.keys++;
  return 0;
}

int pthread_setspecific(pthread_key_t key, const void *value) {
  threads_set_specific(key, state.destructors[key], (void *)value);
  return 0;
}

// Locks. The library's constructors and destructors take some outside any execution.

static struct lock *lock_at(void *address, const void *code) {
  threads_step(NULL);
  shadow_atomic(address, 1, ATOMIC_WRITE, code);
  for (size_t i = 0; i < state.locks; i++) {
    if (locks[i].address == address) return &locks[i];
  }
  if (state.locks == LENGTH(locks)) model_fail("too many locks");
  locks[state.locks] = (struct lock){.address = address};
  return &locks[state.locks++];
}

static void take(struct lock *lock) {
  while (lock->is_held) threads_sleep(lock, NEVER);
  lock->is_held = true;
  threads_acquire(&lock->past);
  report_event("locks", NULL, lock->address, 0);
}

static void let_go(struct lock *lock) {
  lock->is_held = false;
  threads_wake(lock);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
  if (threads_running >= 0) take(lock_at(mutex, CALLER));
  return 0;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  if (threads_running < 0) return 0;
  struct lock *lock = lock_at(mutex, CALLER);
  if (lock->is_held) return EBUSY;
  take(lock);
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  if (threads_running < 0) return 0;
  struct lock *lock = lock_at(mutex, CALLER);
  if (!lock->is_held) model_fail("unlocking a mutex that is not locked");
  report_event("unlocks", NULL, mutex, 0);
  threads_release(&lock->past);
  let_go(lock);
  return 0;
}

int pthread_once(pthread_once_t *once, void (*function)(void)) {
  struct lock *lock = lock_at(once, CALLER);
  take(lock);
  if (!lock->is_done) {
    function();
    lock->is_done = true;
    threads_release(&lock->past);
  }
  let_go(lock);
  return 0;
}

// The linker puts these in place of functions that no macro can rename.

unsigned __wrap_filch_cpu_count(void) { return state.cpus; }
bool __wrap_filch_affinity_known(void) { return false; }
void __wrap_filch_roster_follow(void) {}
int __wrap_filch_roster_start(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*main)(void *), void *arg) {
  return pthread_create(thread, attributes, main, arg);
}
pid_t __wrap_filch_thread_id(void) { return gettid(); }
void __wrap_filch_barrier_slowly(void) { fence_every_thread(); }
int64_t __wrap_filch_thread_cpu_time(void) { return 0; }
bool __wrap_filch_thread_is_asleep(pid_t id) {
  return !state.hides_sleep && id > 0 && threads_is_asleep(id - 1);
}
void __wrap_filch_inheritance_prepare(void) {}
bool __wrap_filch_inheritance_shed(void) { return !state.demotes_threads; }

// The real ones list threads by their thread-local variables, which fibres have at one address.
void __wrap_filch_thread_finish(const void *owner) { threads_finish(owner); }
void __wrap_filch_join_finished_threads(const void *owner) { threads_await_finished(owner); }

// liburcu: a read section ends before a grace period does, or else begins after that one has begun.

int urcu_bp_has_sys_membarrier;

void urcu_bp_register_thread(void) {}

int urcu_bp_read_ongoing(void) { return state.read_depth[threads_running] > 0; }

void urcu_bp_read_lock(void) {
  if (state.read_depth[threads_running]++ == 0) threads_acquire(&state.grace_periods_begun);
}

void urcu_bp_read_unlock(void) {
  if (--state.read_depth[threads_running] > 0) return;
  threads_release(&state.sections_ended);
  threads_wake(&state.read_depth[threads_running]);
}

void urcu_bp_synchronize_rcu(void) {
  threads_step(NULL);
  threads_release(&state.grace_periods_begun);
  for (int thread = 0; thread < MODEL_THREADS; thread++) {
    if (state.read_depth[thread] > 0) threads_sleep(&state.read_depth[thread], NEVER);
  }
  threads_acquire(&state.sections_ended);
}
