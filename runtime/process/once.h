/* Like pthread_once, but it can be made to happen again after a fork or after finalising. */
#ifndef FILCH_RUNTIME_PROCESS_ONCE_H
#define FILCH_RUNTIME_PROCESS_ONCE_H

#include <pthread.h>

#include "deque/atomics/atomics.h"

struct filch_once {
  _Atomic bool is_done; /* written under the lock */
  pthread_mutex_t lock;
};

#define FILCH_ONCE_INIT \
  { false, PTHREAD_MUTEX_INITIALIZER }

void filch_once_run(struct filch_once *once, void (*action)(void));

static inline bool filch_once_is_done(const struct filch_once *once) {
  return LOAD(&once->is_done, ACQUIRE); /* from filch_once_run */
}

static inline void filch_once(struct filch_once *once, void (*action)(void)) {
  if (UNLIKELY(!filch_once_is_done(once))) filch_once_run(once, action);
}

/* No other thread is using it, though one that a fork left behind may have been. */
void filch_once_reset(struct filch_once *once);

#endif
