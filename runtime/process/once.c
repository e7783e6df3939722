#include "runtime/process/once.h"

void filch_once_run(struct filch_once *once, void (*action)(void)) {
  pthread_mutex_lock(&once->lock);
  if (!LOAD(&once->is_done, RELAXED)) action();
  STORE(&once->is_done, true, RELEASE); /* to filch_once */
  pthread_mutex_unlock(&once->lock);
}

void filch_once_reset(struct filch_once *once) {
  STORE(&once->is_done, false, RELAXED);
  pthread_mutex_init(&once->lock, NULL);
}
