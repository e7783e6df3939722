/* This process's threads in /proc. That may be an outer PID namespace's, with other numbers. */
#ifndef FILCH_RUNTIME_OS_PROC_H
#define FILCH_RUNTIME_OS_PROC_H

#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether a file that failed to open with this error may well open a moment later. */
static inline bool filch_is_shortage(int error) {
  return error == EMFILE || error == ENFILE || error == ENOMEM;
}

/* The calling thread's entry in /proc/self/task. */
pid_t filch_proc_own_entry(void);

/* Gives each thread's id, as gettid has it, and its entry. Returns an error number. */
int filch_proc_each_thread(void (*visit)(pid_t id, pid_t entry, void *context), void *context);

/* False for a thread that is ending, and for io_uring's, which take no affinity from the process.
 */
bool filch_proc_runs_user_code(pid_t entry);

#endif
