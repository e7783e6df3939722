/*
 * Goes around calls into libc that are cancellation points or may set errno. A thread of the host
 * that is cancelled in one would leave the library's locks held and its work half done.
 */
#ifndef FILCH_RUNTIME_OS_CANCEL_GUARD_H
#define FILCH_RUNTIME_OS_CANCEL_GUARD_H

#include <errno.h>
#include <pthread.h>

struct filch_cancel_guard {
  int cancel_state, callers_errno;
};

static inline struct filch_cancel_guard filch_cancel_guard_enter(void) {
  struct filch_cancel_guard cancel_guard = {.callers_errno = errno};
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_guard.cancel_state);
  return cancel_guard;
}

static inline void filch_cancel_guard_leave(struct filch_cancel_guard cancel_guard) {
  pthread_setcancelstate(cancel_guard.cancel_state, NULL);
  errno = cancel_guard.callers_errno;
}

#endif
