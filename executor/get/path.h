/* A future, one of its sources, one of that one's, and so on. It holds a reference to all but the
 * first. */
#ifndef FILCH_EXECUTOR_GET_PATH_H
#define FILCH_EXECUTOR_GET_PATH_H

#include "executor/future/future.h"

struct filch_path_step {
  filch_future *future;
  size_t next_input; /* for a search: how many of its sources have been visited */
};

struct filch_path {
  struct filch_path_step *steps, at_hand[16];
  size_t length, room;
};

void filch_path_begin(struct filch_path *path, filch_future *first);
void filch_path_end(struct filch_path *path);

static inline struct filch_path_step *filch_path_last(const struct filch_path *path) {
  return &path->steps[path->length - 1];
}

/* Takes over a reference. Short of memory it replaces the last step, and so leaves a gap. */
void filch_path_extend(struct filch_path *path, filch_future *future);

/* `length` is at least 1. */
void filch_path_cut(struct filch_path *path, size_t length);

/* Composing can close a circle, and a path that goes round one comes to repeat its middle. */
static inline bool filch_path_would_circle(const struct filch_path *path,
                                           const filch_future *source) {
  return source == path->steps[path->length / 2].future;
}

#endif
