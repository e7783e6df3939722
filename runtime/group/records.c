/* A pool's cache of group records. Those of a burst serve later groups, until the next trim. */
#include <assert.h>
#include <stdlib.h>

#include "runtime/group/group.h"
#include "runtime/os/memory.h"
#include "runtime/pool/trim.h"
#include "runtime/rcu/rcu.h"

#define MIN_RING 32
#define MAX_RING 16384

/* A trim keeps this many vacant records. */
#define KEPT CAPACITY(16, 1)

static void trim_cache(filch_pool *pool, bool has_ended);

static filch_group *make_record(filch_pool *pool) {
  filch_group *group = filch_allocate_lines(sizeof *group);
  if (!group) return NULL;
  filch_queue_init(&group->queue, MIN_RING, MAX_RING, &filch_rcu);
  group->pool = pool;
  group->pool_serial = LOAD(&pool->serial, RELAXED);
  group->generation = filch_process_generation;
  atomic_init(&group->holders, 1);
  STORE(&pool->groups.trim, trim_cache, RELAXED);
  atomic_init(&group->root.frame.run, filch_frame_placeholder);
  filch_pool_pin(pool);
  return group;
}

void filch_group_release(filch_group *group) {
  if (FETCH_SUB(&group->holders, 1, ACQ_REL) > 1) return; /* so every use precedes the freeing */
  assert(!LOAD(&group->is_listed, RELAXED) && (uint32_t)LOAD(&group->runs, RELAXED) == 0);
  filch_queue_destroy(&group->queue);
  for (struct filch_local_deque *local = filch_group_deques(group), *next; local; local = next) {
    next = local->next;
    filch_deque_shrink(&local->tasks);
    free(local);
  }
  free(group->scope);
  filch_pool_unpin(group->pool);
  filch_rcu_defer_free(&group->rcu); /* a thief may be walking a stale chain to its root */
}

/* NULL unless there are more than `kept`. */
static filch_group *take_vacant(struct filch_group_cache *cache, size_t kept) {
  filch_spin_lock(&cache->lock);
  filch_group *group = cache->vacancies > kept ? cache->vacant : NULL;
  if (group) {
    cache->vacant = group->next_vacant;
    cache->vacancies--;
  }
  filch_spin_unlock(&cache->lock);
  return group;
}

filch_group *filch_group_take_record(filch_pool *pool) {
  filch_group *group = take_vacant(&pool->groups, 0);
  if (!group) return make_record(pool);
  filch_bitset_clear(&group->root.helpers);
  return group;
}

void filch_group_give_back_record(filch_group *group) {
  filch_pool *pool = group->pool;
  struct filch_group_cache *cache = &pool->groups;
  filch_spin_lock(&cache->lock);
  bool is_kept = !filch_group_is_orphan(group);
  if (is_kept) {
    group->next_vacant = cache->vacant;
    cache->vacant = group;
  }
  bool is_surplus = is_kept && ++cache->vacancies > KEPT;
  if (is_surplus) filch_pool_pin(pool); /* once unlocked, a trim may drop the record's pin */
  filch_spin_unlock(&cache->lock);
  if (!is_kept) filch_group_release(group);
  if (!is_surplus) return;
  filch_trim_later(pool);
  filch_pool_unpin(pool);
}

void filch_group_note_oversized(filch_group *group) {
  if (EXCHANGE(&group->is_oversized, true, ACQUIRE)) return; /* from shrink_oversized */
  filch_group_hold(group);
  _Atomic(filch_group *) *list = &group->pool->groups.oversized;
  group->next_oversized = LOAD(list, RELAXED);
  while (!CAS(list, &group->next_oversized, group, SEQ_CST, RELAXED)) { /* against trims */
  }
  filch_trim_later(group->pool);
}

static void shrink_oversized(struct filch_group_cache *cache) {
  for (filch_group *group = EXCHANGE(&cache->oversized, NULL, SEQ_CST), *next; group;
       group = next) {
    next = group->next_oversized;
    STORE(&group->is_oversized, false, RELEASE); /* to filch_group_note_oversized */
    filch_queue_shrink(&group->queue);
    for (struct filch_local_deque *local = filch_group_deques(group); local; local = local->next) {
      if (!filch_spin_try_lock(&local->lock)) continue;
      if (filch_deque_is_oversized(&local->tasks)) filch_deque_shrink(&local->tasks);
      filch_spin_unlock(&local->lock);
    }
    filch_group_release(group);
  }
}

/* A group that has not been destroyed outlives its pool, and takes no more tasks. */
static void close_cache(filch_pool *pool) {
  filch_spin_lock(&pool->groups.lock);
  filch_pool_renew_serial(pool);
  filch_spin_unlock(&pool->groups.lock);
  filch_groups_drain(pool, true); /* those that listed themselves just too late for a worker */
}

static void trim_cache(filch_pool *pool, bool has_ended) {
  if (has_ended) close_cache(pool);
  shrink_oversized(&pool->groups);
  size_t kept = has_ended ? 0 : KEPT;
  for (filch_group *group; (group = take_vacant(&pool->groups, kept));) filch_group_release(group);
}
