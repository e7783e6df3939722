/*
 * Goes around calls into libc that are cancellation points or may set errno. A thread of the host
 * that is cancelled in one would leave the library's locks held and its work half done.
 */
#ifndef FILCH_RUNTIME_OS_CANCEL_GUARD_H
#define FILCH_RUNTIME_OS_CANCEL_GUARD_H

#include <errno.h>
#include <pthread.h>

struct filch_shield {
  int cancel_state, callers_errno;
};

static inline struct filch_shield filch_shield_raise(void) {
  struct filch_shield shield = {.callers_errno = errno};
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield.cancel_state);
  return shield;
}

static inline void filch_shield_lower(struct filch_shield shield) {
  pthread_setcancelstate(shield.cancel_state, NULL);
  errno = shield.callers_errno;
}

#endif
