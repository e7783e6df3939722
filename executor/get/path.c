#include "executor/get/path.h"

void filch_path_begin(struct filch_path *path, filch_future *first) {
  path->steps = path->at_hand;
  path->steps[0] = (struct filch_path_step){first, 0};
  path->length = 1;
  path->room = sizeof path->at_hand / sizeof path->at_hand[0];
}

void filch_path_cut(struct filch_path *path, size_t length) {
  while (path->length > length) filch_future_unref(path->steps[--path->length].future);
}

void filch_path_end(struct filch_path *path) {
  filch_path_cut(path, 1);
  if (path->steps != path->at_hand) free(path->steps);
}

static bool widen(struct filch_path *path) {
  struct filch_path_step *wider = malloc(2 * path->room * sizeof *wider);
  if (!wider) return false;
  for (size_t i = 0; i < path->length; i++) wider[i] = path->steps[i];
  if (path->steps != path->at_hand) free(path->steps);
  path->steps = wider;
  path->room *= 2;
  return true;
}

void filch_path_extend(struct filch_path *path, filch_future *future) {
  if (path->length == path->room && !widen(path)) filch_path_cut(path, path->length - 1);
  path->steps[path->length++] = (struct filch_path_step){future, 0};
}
