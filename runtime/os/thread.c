#include "runtime/os/thread.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static int set_signal_mask(pthread_attr_t *attributes) {
  static const int left_open[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof left_open / sizeof left_open[0]; i++) {
    sigdelset(&blocked, left_open[i]);
  }
  return pthread_attr_setsigmask_np(attributes, &blocked);
}

static int set_cpus(pthread_attr_t *attributes, const struct filch_cpus *cpus) {
  struct filch_cpus of_process, of_caller;
  if (!cpus) {
    /* Inheriting is quicker, and works in a sandbox that forbids setting an affinity. */
    if (!filch_cpus_of_process(&of_process) ||
        sched_getaffinity(0, sizeof of_caller.set, of_caller.set) != 0 ||
        CPU_EQUAL_S(sizeof of_caller.set, of_caller.set, of_process.set)) {
      return 0;
    }
    cpus = &of_process;
  }
  return pthread_attr_setaffinity_np(attributes, sizeof cpus->set, cpus->set);
}

int filch_thread_start(pthread_t *thread, size_t stack_size, const struct filch_cpus *cpus,
                       void *(*main)(void *), void *arg) {
  pthread_attr_t attributes;
  int error = pthread_attr_init(&attributes);
  if (error) return error;
  error = pthread_attr_setstacksize(&attributes, stack_size);
  if (!error) error = set_signal_mask(&attributes);
  if (!error) error = set_cpus(&attributes, cpus);
  if (!error) error = pthread_create(thread, &attributes, main, arg);
  pthread_attr_destroy(&attributes);
  return error;
}

bool filch_thread_begin(const char *name) {
  if (name) pthread_setname_np(pthread_self(), name);
  return true;
}

void filch_thread_disown(void) { pthread_detach(pthread_self()); }

void filch_thread_name(pthread_t thread, const char *prefix, unsigned number) {
  char suffix[12], name[16];
  size_t room = sizeof name - 1 - (size_t)snprintf(suffix, sizeof suffix, "-%u", number);
  size_t length = strnlen(prefix, room);
  while (length > 0 && (prefix[length] & 0xc0) == 0x80) length--; /* keep UTF-8 whole */
  memcpy(name, prefix, length);
  memcpy(name + length, suffix, strlen(suffix) + 1);
  pthread_setname_np(thread, name);
}
