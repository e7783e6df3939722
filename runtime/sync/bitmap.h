/*
 * A list that only grows, with one flag for each member. Flags are packed in words, so finding the
 * flagged members of a large pool reads few cache lines. Flags are sequentially consistent.
 * The upper half of each word marks the flags that are in doubt, and is clear for all others.
 */
#ifndef FILCH_RUNTIME_SYNC_BITMAP_H
#define FILCH_RUNTIME_SYNC_BITMAP_H

#include "runtime/sync/bitset.h"

#define FILCH_ROSTER_PAGE 32

struct filch_roster_page {
  alignas(CACHE_LINE) _Atomic uint64_t flags;
  alignas(CACHE_LINE) _Atomic(struct filch_roster_page *) next;
  unsigned number;
  _Atomic(void *) members[FILCH_ROSTER_PAGE];
};

/* Zeroed, it is empty. */
struct filch_roster {
  struct filch_roster_page first;
  _Atomic size_t size;
};

/* In place of a subset. */
#define FILCH_EVERYONE NULL

/* Where a member's flag is. */
struct filch_roster_seat {
  struct filch_roster_page *page;
  uint32_t bit, index;
};

/* A pass over the flagged members. */
struct filch_roster_walk {
  struct filch_roster *roster;
  struct filch_roster_page *page, *first_page;
  const struct filch_subset *among;
  uint32_t unvisited; /* of this page, rotated right by `rotation` */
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
  return GLANCE(&seat.page->flags, SEQ_CST) & seat.bit;
}

void filch_roster_flag(struct filch_roster_seat seat);
/* Whether it was this call that cleared the flag. */
bool filch_roster_unflag(struct filch_roster_seat seat);
/* Clears the flag of the earliest flagged member and returns it, or NULL. None may be in doubt. */
void *filch_roster_unflag_first(struct filch_roster *roster);
static inline bool filch_roster_any_flagged(const struct filch_roster *roster) {
  const struct filch_roster_page *page = &roster->first;
  while (page && !GLANCE(&page->flags, SEQ_CST)) page = GLANCE(&page->next, SEQ_CST);
  return page != NULL;
}
unsigned filch_roster_count_flagged(const struct filch_roster *roster);

/*
 * How a flag is cleared by a thread other than its member's, one such thread at a time: it doubts
 * the flag, sees that the member has nothing, and dismisses it. The member first gets something and
 * then confirms its flag. So the doubter sees that, or its dismissal fails or is undone.
 */
void filch_roster_doubt(struct filch_roster *roster, const struct filch_subset *among);
void filch_roster_dismiss(struct filch_roster_seat seat);

static inline uint64_t filch_roster_doubt_of(struct filch_roster_seat seat) {
  return (uint64_t)seat.bit << FILCH_ROSTER_PAGE;
}

/* Leaves the flag set and beyond doubt. */
static inline void filch_roster_confirm(struct filch_roster_seat seat) {
  uint64_t doubt = filch_roster_doubt_of(seat);
  uint64_t flags = GLANCE(&seat.page->flags, SEQ_CST); /* against filch_roster_doubt */
  if (flags & doubt) flags = FETCH_AND(&seat.page->flags, ~doubt, SEQ_CST);
  if (!(flags & seat.bit)) filch_roster_flag(seat);
}

/* Different values of `start` begin at different members. */
struct filch_roster_walk filch_roster_walk(struct filch_roster *roster, size_t start);
struct filch_roster_walk filch_roster_walk_among(struct filch_roster *roster,
                                                 const struct filch_subset *among);
void *filch_roster_next(struct filch_roster_walk *walk);

#endif
