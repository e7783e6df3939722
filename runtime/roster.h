/*
 * A list that only grows, with one flag for each member. Flags are packed in words, so finding the
 * flagged members of a large pool reads few cache lines. Flags are sequentially consistent.
 */
#ifndef FILCH_RUNTIME_ROSTER_H
#define FILCH_RUNTIME_ROSTER_H

#include "deque/atomics.h"

#define FILCH_ROSTER_PAGE 64

struct filch_roster_page {
  alignas(CACHE_LINE) _Atomic uint64_t flags;
  alignas(CACHE_LINE) _Atomic(struct filch_roster_page *) next;
  _Atomic(void *) members[FILCH_ROSTER_PAGE];
};

/* Zeroed, it is empty. */
struct filch_roster {
  struct filch_roster_page first;
  _Atomic size_t size;
};

/* Where a member's flag is. */
struct filch_roster_seat {
  struct filch_roster_page *page;
  uint64_t bit;
};

/* A pass over the flagged members. */
struct filch_roster_walk {
  struct filch_roster *roster;
  struct filch_roster_page *page, *first_page;
  uint64_t unvisited; /* of this page, rotated right by `rotation` */
  unsigned rotation;
};

/* One thread at a time reserves, which fails if short of memory, and then adds. */
bool filch_roster_reserve(struct filch_roster *roster);
void filch_roster_add(struct filch_roster *roster, void *member, struct filch_roster_seat *seat);

/* NULL past the end. */
void *filch_roster_at(const struct filch_roster *roster, size_t index);

/* Frees the roster's own memory, and none of its members. */
void filch_roster_destroy(struct filch_roster *roster);

static inline bool filch_roster_is_flagged(struct filch_roster_seat seat) {
  return LOAD(&seat.page->flags, SEQ_CST) & seat.bit;
}

void filch_roster_flag(struct filch_roster_seat seat);
/* Whether it was this call that cleared the flag. */
bool filch_roster_unflag(struct filch_roster_seat seat);
/* Clears the flag of the earliest flagged member and returns it, or NULL if there is none. */
void *filch_roster_unflag_first(struct filch_roster *roster);
static inline bool filch_roster_any_flagged(const struct filch_roster *roster) {
  const struct filch_roster_page *page = &roster->first;
  while (page && !LOAD(&page->flags, SEQ_CST)) page = LOAD(&page->next, SEQ_CST);
  return page != NULL;
}
unsigned filch_roster_count_flagged(const struct filch_roster *roster);

/* Different values of `start` begin at different members. */
struct filch_roster_walk filch_roster_walk(struct filch_roster *roster, size_t start);
void *filch_roster_next(struct filch_roster_walk *walk);

#endif
