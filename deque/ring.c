#include "deque/ring.h"

#include <stdlib.h>

struct filch_ring *filch_ring_create(uint64_t start, size_t capacity) {
  /* The gap keeps the entries, which producers write, off the header's cache line. */
  size_t header = sizeof(struct filch_ring) + CACHE_LINE;
  struct filch_ring *ring = malloc(header + capacity * sizeof(struct filch_ring_entry));
  if (!ring) return NULL;
  ring->entries = (struct filch_ring_entry *)(void *)((char *)ring + header);
  ring->capacity = capacity;
  ring->start = start;
  atomic_init(&ring->next, NULL);
  atomic_init(&ring->holders, 1);
  /* Taking the page faults now keeps them out of the window in which a producer can be skipped. */
  for (size_t i = 0; i < capacity; i++) atomic_init(&ring->entries[i].stamp, 0);
  return ring;
}

bool filch_ring_hold(struct filch_ring *ring) {
  size_t holders = LOAD(&ring->holders, RELAXED);
  while (holders != 0) {
    if (CAS(&ring->holders, &holders, holders + 1, RELAXED, RELAXED)) return true;
  }
  return false;
}

void filch_ring_release(struct filch_ring *ring, const struct filch_reclaimer *reclaimer) {
  /* Each holder's accesses come before the last one's retirement. */
  if (FETCH_SUB(&ring->holders, 1, ACQ_REL) == 1) reclaimer->defer_free(&ring->rcu);
}
