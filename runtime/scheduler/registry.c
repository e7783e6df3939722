#include "runtime/scheduler/registry.h"

#include "runtime/pool/idle.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static filch_pool *first;

void filch_registry_add(filch_pool *pool) {
  pthread_mutex_lock(&lock);
  filch_pool **from = &first;
  unsigned id = 1;
  for (; *from && (*from)->listing.id == id; id++) from = &(*from)->listing.next;
  pool->listing = (struct filch_listing){*from, from, id};
  if (*from) (*from)->listing.from = &pool->listing.next;
  *from = pool;
  if (filch_process_is_unattended()) filch_idle_wake_all(pool); /* its sleepers may not know */
  pthread_mutex_unlock(&lock);
}

void filch_registry_remove(filch_pool *pool) {
  pthread_mutex_lock(&lock);
  struct filch_listing *listing = &pool->listing;
  *listing->from = listing->next;
  if (listing->next) listing->next->listing.from = listing->from;
  pthread_mutex_unlock(&lock);
}

filch_pool *filch_registry_lock(void) {
  pthread_mutex_lock(&lock);
  return first;
}

void filch_registry_unlock(void) { pthread_mutex_unlock(&lock); }

/* A program may exit without destroying its pools, and ThreadSanitizer should not object. */
__attribute__((destructor(101))) static void detach_departed(void) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  for (filch_pool *pool = first; pool; pool = pool->listing.next) filch_crew_detach(pool);
  pthread_mutex_unlock(&lock);
}

static void hold_still(void) { filch_registry_lock(); }

static void disinherit_pools(void) {
  for (filch_pool *pool = first; pool; pool = pool->listing.next) filch_pool_disinherit(pool);
  first = NULL;
  filch_registry_unlock();
}

static void wake_sleepers(void) {
  for (filch_pool *pool = filch_registry_lock(); pool; pool = pool->listing.next) {
    filch_idle_wake_all(pool);
  }
  filch_registry_unlock();
}

FILCH_MODULE(REGISTRY, .before_fork = hold_still, .in_parent = filch_registry_unlock,
             .in_child = disinherit_pools, .unattended = wake_sleepers)
