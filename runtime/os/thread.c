#include "runtime/os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "deque/atomics/atomics.h"
#include "runtime/base/list.h"
#include "runtime/os/affinity.h"
#include "runtime/os/cancel_guard.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "runtime/os/inheritance.h"
#include "runtime/os/memory.h"
#include "runtime/os/proc.h"
#include "runtime/os/roster.h"
#include "runtime/os/signals.h"
#include "runtime/process/hooks.h"

/* A thread's storage lasts until it is joined, so this can stay in a list after its end. */
static FILCH_THREAD_LOCAL struct own_thread {
  struct filch_list_node node;
  bool is_serving, is_demoted;
  pthread_t thread;
  const void *owner;
} self;

/* The lock guards `finished`. Only a join tells that a thread has left the library's code. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct filch_list finished;
static bool is_unloading;

/* Inheriting is quicker, so the process's CPUs are set only where the caller's differ. */
static bool differ_from_callers(struct filch_cpus *of_process) {
  struct filch_cpus of_caller;
  return filch_affinity_known(of_process) && filch_cpus_of_thread(0, &of_caller) &&
         !filch_cpus_equal(&of_caller, of_process);
}

static int start(pthread_t *thread, size_t stack_size, struct filch_thread_traits traits,
                 void *(*main)(void *), void *arg) {
  pthread_attr_t attributes;
  int error = pthread_attr_init(&attributes);
  if (error) return error;
  error = pthread_attr_setstacksize(&attributes, stack_size + filch_thread_locals_size());
  sigset_t mask;
  filch_signals_mask_at_rest(traits.open_signals, &mask);
  if (!error) error = pthread_attr_setsigmask_np(&attributes, &mask);
  if (!error && traits.cpus) {
    error = pthread_attr_setaffinity_np(&attributes, sizeof traits.cpus->set, traits.cpus->set);
  }
  if (!error) error = filch_roster_start(thread, &attributes, main, arg);
  pthread_attr_destroy(&attributes);
  return error;
}

/*
 * The last thread of a process calls exit. Were its handlers to start threads, the last of those
 * would call it again and cut them short, so a keeper thread is started, which never ends.
 */
static _Atomic bool has_exit_handler, needs_keeper;

static void note_exit(void) { STORE(&needs_keeper, true, RELAXED); }

static void add_exit_handler(void) {
  if (!EXCHANGE(&has_exit_handler, true, RELAXED) && atexit(note_exit) != 0) {
    STORE(&has_exit_handler, false, RELAXED);
  }
}

static void *keep_process(void *unused) {
  while (pause()) {
  }
  return unused;
}

static void start_keeper(size_t stack_size) {
  pthread_t keeper;
  if (!EXCHANGE(&needs_keeper, false, RELAXED)) return;
  if (!start(&keeper, stack_size, (struct filch_thread_traits){0}, keep_process, NULL)) {
    pthread_detach(keeper);
  }
}

int filch_thread_start(pthread_t *thread, size_t stack_size,
                       const struct filch_thread_traits *traits, void *(*main)(void *), void *arg) {
  if (!self.is_serving) filch_process_attend();
  start_keeper(stack_size);
  filch_inheritance_prepare();
  struct filch_thread_traits given = traits ? *traits : (struct filch_thread_traits){0};
  struct filch_cpus of_process;
  if (!given.cpus && differ_from_callers(&of_process)) {
    struct filch_thread_traits widened = {&of_process, given.open_signals};
    int error = start(thread, stack_size, widened, main, arg);
    /* Any other error may come from a filter that forbids setting an affinity. */
    if (!error || error == EAGAIN || error == ENOMEM) return error;
  }
  return start(thread, stack_size, given, main, arg);
}

void filch_thread_begin(const char *name) {
  if (name) pthread_setname_np(pthread_self(), name);
  self.is_serving = true;
  self.is_demoted = !filch_inheritance_shed();
}

bool filch_thread_is_serving(void) { return self.is_serving; }

bool filch_thread_is_demoted(void) { return self.is_demoted; }

void filch_thread_want_exact_sleeps(void) { prctl(PR_SET_TIMERSLACK, 1UL); }

/* Under the lock. Takes off the list each thread for which `let_go` gives no error. */
static void prune(int (*let_go)(pthread_t)) {
  for (struct filch_list_node *node = finished.first, place; node; node = place.next) {
    place = *node; /* a join frees the node */
    if (let_go(((struct own_thread *)node)->thread) == 0) filch_list_remove(&finished, &place);
  }
}

static int join_if_gone(pthread_t thread) { return pthread_tryjoin_np(thread, NULL); }

void filch_thread_finish(const void *owner) {
  self.is_serving = false; /* the last thread of a process goes on to run its exit handlers */
  self.thread = pthread_self();
  self.owner = filch_process_is_unattended() ? NULL : owner; /* and must then not be waited for */
  pthread_mutex_lock(&lock);
  prune(join_if_gone);
  if (is_unloading) {
    pthread_detach(self.thread);
  } else {
    filch_list_append(&finished, &self.node);
  }
  pthread_mutex_unlock(&lock);
}

/* A NULL `owner` picks any thread. */
static bool take_finished(const void *owner, pthread_t *thread) {
  pthread_mutex_lock(&lock);
  struct own_thread *found = (struct own_thread *)finished.first;
  while (found && (found == &self || (owner && found->owner != owner))) {
    found = (struct own_thread *)found->node.next;
  }
  if (found) {
    filch_list_remove(&finished, &found->node);
    *thread = found->thread;
  }
  pthread_mutex_unlock(&lock);
  return found != NULL;
}

/* It joins with no lock held, since a thread's destructors may call anything. */
void filch_join_finished_threads(const void *owner) {
  FILCH_CANCEL_GUARD();
  for (pthread_t thread; take_finished(owner, &thread);) pthread_join(thread, NULL);
}

static void join_all(void) { filch_join_finished_threads(NULL); }

/* ThreadSanitizer would report the threads that nobody has joined as leaks. */
__attribute__((destructor(101))) static void detach_finished(void) {
  /* A thread that is just starting may have the lock. One that is stuck must not delay the end. */
  for (int tries = 0; pthread_mutex_trylock(&lock) != 0; tries++) {
    if (tries == 250) return;
    filch_os_sleep(MILLISECONDS);
  }
  is_unloading = true;
  prune(pthread_detach);
  pthread_mutex_unlock(&lock);
}

static void forget_finished(void) {
  pthread_mutex_init(&lock, NULL);
  finished = (struct filch_list){0};
  self.is_serving = false;
}

FILCH_MODULE(THREADS, .in_child = forget_finished, .release = join_all,
             .unattended = add_exit_handler)

void filch_thread_name(pthread_t thread, const char *prefix, unsigned number) {
  char suffix[12], name[16];
  size_t room = sizeof name - 1 - (size_t)snprintf(suffix, sizeof suffix, "-%u", number);
  size_t length = strnlen(prefix, room);
  while (length > 0 && (prefix[length] & 0xc0) == 0x80) length--; /* keep UTF-8 whole */
  memcpy(name, prefix, length);
  memcpy(name + length, suffix, strlen(suffix) + 1);
  pthread_setname_np(thread, name);
}

int64_t filch_thread_cpu_time(pthread_t thread) {
  clockid_t clock;
  struct timespec used;
  if (pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &used) != 0) return 0;
  return used.tv_sec * SECONDS + used.tv_nsec;
}

bool filch_thread_is_asleep(pid_t id) {
  char path[48], start[64] = "";
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)id);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t length = read(file, start, sizeof start - 1);
  close(file);
  /* The line starts "id (name) state", and the name may hold parentheses. */
  const char *name_end = length > 0 ? strrchr(start, ')') : NULL;
  return name_end && name_end[1] && (name_end[2] == 'S' || name_end[2] == 'D');
}

pid_t filch_thread_id(void) { return filch_proc_own_entry(); }
