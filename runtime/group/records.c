/* A pool's group records. It keeps those of a burst for the next groups, until it has calmed down.
 */
#include <stdlib.h>

#include "runtime/group/group.h"
#include "runtime/os/memory.h"
#include "runtime/pool/idle.h"
#include "runtime/rcu/rcu.h"

#define LEAST_RING 32
#define MOST_RING 16384

/* So many vacant records are kept for good. */
#define KEPT CAPACITY(16, 1)

static filch_group *make_record(filch_pool *pool) {
  filch_group *group = filch_allocate_lines(sizeof *group);
  if (!group) return NULL;
  filch_queue_init(&group->queue, LEAST_RING, MOST_RING, &filch_rcu);
  group->pool = pool;
  group->pool_serial = LOAD(&pool->serial, RELAXED);
  group->generation = filch_process_generation;
  atomic_init(&group->holders, 1);
  atomic_init(&group->root.run, filch_frame_placeholder);
  filch_pool_pin(pool);
  return group;
}

void filch_group_hold(filch_group *group) { FETCH_ADD(&group->holders, 1, RELAXED); }

void filch_group_release(filch_group *group) {
  if (FETCH_SUB(&group->holders, 1, ACQ_REL) > 1) return; /* every use comes before the last */
  filch_queue_destroy(&group->queue);
  for (struct filch_tray *tray = LOAD(&group->trays, RELAXED), *next; tray; tray = next) {
    next = tray->next;
    filch_deque_shrink(&tray->tasks);
    free(tray);
  }
  free(group->scope);
  filch_pool_unpin(group->pool);
  filch_rcu_retire(&group->retired); /* a thief may be walking a stale chain to its root */
}

/* NULL unless there are more than `kept`. */
static filch_group *take_vacant(struct filch_group_records *records, size_t kept) {
  filch_spin_lock(&records->lock);
  filch_group *group = records->vacancies > kept ? records->vacant : NULL;
  if (group) {
    records->vacant = group->next_vacant;
    records->vacancies--;
  }
  filch_spin_unlock(&records->lock);
  return group;
}

filch_group *filch_group_take_record(filch_pool *pool) {
  filch_group *group = take_vacant(&pool->group_records, 0);
  if (!group) return make_record(pool);
  filch_subset_clear(&group->helpers);
  return group;
}

void filch_group_give_back_record(filch_group *group) {
  filch_pool *pool = group->pool;
  struct filch_group_records *records = &pool->group_records;
  filch_spin_lock(&records->lock);
  bool is_kept = !filch_group_is_orphan(group);
  if (is_kept) {
    group->next_vacant = records->vacant;
    records->vacant = group;
  }
  bool is_surplus = is_kept && ++records->vacancies > KEPT;
  if (is_surplus) filch_pool_pin(pool); /* the record's own pin may go as the lock does */
  filch_spin_unlock(&records->lock);
  if (!is_kept) filch_group_release(group);
  if (!is_surplus) return;
  filch_idle_request_tidy(pool);
  filch_pool_unpin(pool);
}

void filch_group_note_oversized(filch_group *group) {
  if (EXCHANGE(&group->is_oversized, true, ACQUIRE)) return; /* from shrink_oversized */
  filch_group_hold(group);
  _Atomic(filch_group *) *list = &group->pool->group_records.oversized;
  group->next_oversized = LOAD(list, RELAXED);
  while (!CAS(list, &group->next_oversized, group, SEQ_CST, RELAXED)) { /* against closing */
  }
  filch_idle_request_tidy(group->pool);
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

static void shrink_oversized(struct filch_group_records *records) {
  for (filch_group *group = EXCHANGE(&records->oversized, NULL, SEQ_CST), *next; group;
       group = next) {
    next = group->next_oversized;
    STORE(&group->is_oversized, false, RELEASE); /* to filch_group_note_oversized */
    filch_queue_shrink(&group->queue);
    struct filch_tray *tray = LOAD(&group->trays, ACQUIRE); /* from add_tray */
    for (; tray; tray = tray->next) shrink_tray(tray);
    filch_group_release(group);
  }
}

static void free_vacant(struct filch_group_records *records, size_t kept) {
  for (filch_group *group; (group = take_vacant(records, kept));) filch_group_release(group);
}

void filch_groups_shrink(filch_pool *pool) {
  shrink_oversized(&pool->group_records);
  free_vacant(&pool->group_records, KEPT);
}

void filch_groups_close(filch_pool *pool) {
  /* Tasks are left only if the pool had no worker for them. */
  filch_groups_serve_all(pool);
  filch_spin_lock(&pool->group_records.lock);
  filch_pool_renew_serial(pool);
  filch_spin_unlock(&pool->group_records.lock);
  filch_groups_serve_all(pool);
  shrink_oversized(&pool->group_records);
  free_vacant(&pool->group_records, 0);
}
