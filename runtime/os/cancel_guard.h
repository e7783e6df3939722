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

static inline void filch_cancel_guard_leave(const struct filch_cancel_guard *guard) {
  pthread_setcancelstate(guard->cancel_state, NULL);
  errno = guard->callers_errno;
}

/* Holds off cancellation until the end of the enclosing block, and then restores errno. */
#define FILCH_CANCEL_GUARD()                                                                     \
  __attribute__((cleanup(filch_cancel_guard_leave))) struct filch_cancel_guard guard_ = {0,      \
                                                                                         errno}; \
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard_.cancel_state)

#endif
