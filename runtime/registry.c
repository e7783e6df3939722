#include "runtime/registry.h"

#include "runtime/pool.h"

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
