#include "tests/programs/engine/scene.h"

#include "tests/programs/features/venues.h"

// More than the ranks that a program's executors can climb.
enum { ABOVE_ALL_RANKS = 4 * MAX_NODES };

static bool is_above(const struct node *executor, struct holder holder) {
  return !is_bounded(executor) || executor->rank > holder.rank;
}

bool may_wait_for(const struct node *executor, enum wait wait, struct holder waiter) {
  return wait == NO_WAIT || is_above(executor, waiter) ||
         (wait == UNTIMED_GET && waiter.own == executor);
}

// The library sees it when all the workers wait for room. It need not see one that waits for
// another that does, so only code that no other worker can be waiting for may try.
bool may_submit_to(const struct node *executor, const struct scene *scene) {
  return !waits_for_room(executor) || is_above(executor, scene->holder) ||
         (scene->holder.own == executor && scene->is_outermost);
}

bool may_start_on(const struct node *executor, const struct scene *scene) {
  return may_submit_to(executor, scene) && may_wait_for(executor, scene->wait, scene->waiter);
}

struct scene scene_of_piece(const struct scene *outer) {
  return (struct scene){.holder = outer->holder,
                        .is_in_piece = true,
                        .is_in_group = outer->is_in_group,
                        .is_doomed = outer->is_doomed};
}

// Even what nobody awaits keeps its maker's rank, since a destroy may come to wait for it.
struct scene scene_apart(const struct scene *outer) {
  return (struct scene){.holder.rank = outer->holder.rank};
}

struct scene scene_of_task(const struct scene *outer, const struct node *executor) {
  if (!is_bounded(executor)) return scene_apart(outer);
  if (is_above(executor, outer->holder)) {
    return (struct scene){.holder = {executor->rank, executor}, .is_outermost = true};
  }
  if (outer->holder.own == executor) return (struct scene){.holder = outer->holder};
  return scene_apart(outer);
}

// A discard or a `shutdown_now` settles futures from anywhere in the program. So this code may wait
// only for unbounded executors, and for those that it makes itself.
struct scene scene_on_any_thread(const struct scene *outer) {
  return (struct scene){.holder.rank = outer->holder.rank + ABOVE_ALL_RANKS};
}

struct scene scene_awaited(const struct scene *outer, enum wait wait) {
  struct scene scene = *outer;
  scene.wait = wait;
  scene.waiter = outer->holder;
  scene.use = (struct use){0};
  return scene;
}

bool plan_pieces(struct node *node, const struct scene *scene, struct scene *parts) {
  for (unsigned i = 0; i < node->part_count; i++) parts[i] = scene_of_piece(scene);
  return true;
}
