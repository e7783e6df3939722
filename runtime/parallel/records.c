/* A pool's group records. They are reused, so a worker that comes late touches no freed memory. */
#include <sched.h>
#include <stdlib.h>

#include "runtime/os/memory.h"
#include "runtime/parallel/group.h"
#include "runtime/rcu.h"

#define LEAST_RING 32
#define MOST_RING 16384

/* In `holders`: the pool is gone, so the last holder frees the record. */
#define ORPHANED ((size_t)1)
#define HOLDER ((size_t)2)

static filch_group *add_record(filch_pool *pool) {
  filch_group *group = filch_allocate_lines(sizeof *group);
  if (!group) return NULL;
  filch_queue_init(&group->queue, LEAST_RING, MOST_RING, &filch_rcu);
  group->pool = pool;
  group->generation = filch_process_generation;
  atomic_init(&group->root.run, filch_group_scope);
  filch_group_put_in_frame(group, &group->root);

  pthread_mutex_lock(&pool->lock);
  bool added = filch_roster_reserve(&pool->groups) && filch_roster_reserve(&pool->vacant_groups);
  if (added) {
    group->number = LOAD(&pool->groups.size, RELAXED);
    filch_roster_add(&pool->vacant_groups, group, &group->vacancy);
    filch_roster_add(&pool->groups, group, &group->seat);
  }
  pthread_mutex_unlock(&pool->lock);
  if (added) return group;
  free(group);
  return NULL;
}

filch_group *filch_group_take_record(filch_pool *pool) {
  filch_group *group = filch_roster_unflag_first(&pool->vacant_groups);
  if (!group) group = add_record(pool);
  if (!group) return NULL;
  STORE(&group->holders, HOLDER, RELAXED);
  filch_subset_clear(&group->helpers);
  return group;
}

void filch_group_hold(filch_group *group) { FETCH_ADD(&group->holders, HOLDER, RELAXED); }

bool filch_group_is_shared(const filch_group *group) {
  return LOAD(&group->holders, RELAXED) >= 2 * HOLDER;
}

static void free_record(filch_group *group) {
  filch_queue_destroy(&group->queue);
  struct filch_tray *tray = LOAD(&group->trays, RELAXED);
  while (tray) {
    struct filch_tray *next = tray->next;
    filch_deque_shrink(&tray->tasks);
    free(tray);
    tray = next;
  }
  free(group);
}

void filch_group_release(filch_group *group) {
  while (group) {
    filch_group *parent = group->parent;
    /* Each holder's accesses come before the record's next use. */
    size_t holders = FETCH_SUB(&group->holders, HOLDER, ACQ_REL);
    if (holders >= 2 * HOLDER) return;
    if (holders & ORPHANED) {
      free_record(group);
    } else {
      filch_roster_flag(group->vacancy);
    }
    group = parent;
  }
}

/*
 * Untested order (is_taken): it passes one runner's tray on to the next, in a window that no search
 * has reached.
 */
static void shrink_tray(struct filch_tray *tray) {
  if (EXCHANGE(&tray->is_taken, true, ACQUIRE)) return; /* from its last owner */
  if (filch_deque_is_oversized(&tray->tasks)) filch_deque_shrink(&tray->tasks);
  STORE(&tray->is_taken, false, RELEASE);
}

void filch_groups_shrink(filch_pool *pool) {
  filch_group *group;
  for (size_t i = 0; (group = filch_roster_at(&pool->groups, i)); i++) {
    filch_queue_shrink(&group->queue);
    struct filch_tray *tray = LOAD(&group->trays, ACQUIRE); /* from add_tray */
    for (; tray; tray = tray->next) shrink_tray(tray);
  }
}

/* Untested order (holders): the vacancy flag brings the last holder's accesses too. */
void filch_groups_destroy(filch_pool *pool) {
  /* Tasks are left only if the pool had no worker for them. */
  filch_group *group;
  while ((group = filch_roster_unflag_first(&pool->groups))) filch_group_await(group);
  for (size_t i = 0; (group = filch_roster_at(&pool->groups, i)); i++) {
    group->pool = NULL;
    if (FETCH_OR(&group->holders, ORPHANED, ACQ_REL) >= HOLDER) continue;
    /* The last holder may be a nested group in another pool, and one step from done. */
    while (!filch_roster_unflag(group->vacancy)) sched_yield();
    free_record(group);
  }
  filch_roster_destroy(&pool->groups);
  filch_roster_destroy(&pool->vacant_groups);
}
