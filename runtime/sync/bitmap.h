/*
 * A list that only grows, with one flag for each member. Flags are packed in words, so finding the
 * flagged members of a large pool reads few cache lines. Flags are sequentially consistent.
 * The upper half of each word marks the flags that are in doubt, and is clear for all others.
 */
#ifndef FILCH_RUNTIME_SYNC_BITMAP_H
#define FILCH_RUNTIME_SYNC_BITMAP_H

#include "runtime/sync/bitset.h"

#define FILCH_BITMAP_PAGE 32

struct filch_bitmap_page {
  alignas(CACHE_LINE) _Atomic uint64_t flags;
  alignas(CACHE_LINE) _Atomic(struct filch_bitmap_page *) next;
  unsigned number;
  _Atomic(void *) members[FILCH_BITMAP_PAGE];
};

/* Zeroed, it is empty. */
struct filch_bitmap {
  struct filch_bitmap_page first;
  _Atomic size_t size;
};

/* In place of a bitset. */
#define FILCH_EVERYONE NULL

/* Where a member's flag is. */
struct filch_bitmap_bit {
  struct filch_bitmap_page *page;
  uint32_t mask, index;
};

/* A pass over the flagged members. */
struct filch_bitmap_walk {
  struct filch_bitmap *bitmap;
  struct filch_bitmap_page *page, *first_page;
  const struct filch_bitset *among;
  uint32_t unvisited; /* of this page, rotated right by `rotation` */
  unsigned rotation;
};

/* One thread at a time reserves, which fails if short of memory, and then adds. */
bool filch_bitmap_reserve(struct filch_bitmap *bitmap);
void filch_bitmap_add(struct filch_bitmap *bitmap, void *member, struct filch_bitmap_bit *bit);

/* NULL past the end. */
void *filch_bitmap_at(const struct filch_bitmap *bitmap, size_t index);

/* A pass over all members, in order. Start from filch_bitmap_all. */
struct filch_bitmap_cursor {
  const struct filch_bitmap_page *page;
  size_t index, size;
};
struct filch_bitmap_cursor filch_bitmap_all(const struct filch_bitmap *bitmap);
void *filch_bitmap_each(struct filch_bitmap_cursor *cursor);

/* Frees the bitmap's own memory, and none of its members. */
void filch_bitmap_destroy(struct filch_bitmap *bitmap);

static inline bool filch_bitmap_is_set(struct filch_bitmap_bit bit) {
  return GLANCE(&bit.page->flags, SEQ_CST) & bit.mask;
}

void filch_bitmap_set(struct filch_bitmap_bit bit);
/* Whether it was this call that cleared the flag. */
bool filch_bitmap_clear(struct filch_bitmap_bit bit);
/* Clears the flag of the earliest flagged member and returns it, or NULL. None may be in doubt. */
void *filch_bitmap_clear_first(struct filch_bitmap *bitmap);
static inline bool filch_bitmap_any_set(const struct filch_bitmap *bitmap) {
  const struct filch_bitmap_page *page = &bitmap->first;
  while (page && !GLANCE(&page->flags, SEQ_CST)) page = GLANCE(&page->next, SEQ_CST);
  return page != NULL;
}
unsigned filch_bitmap_count_set(const struct filch_bitmap *bitmap);

/*
 * How a flag is cleared by a thread other than its member's, one such thread at a time: it doubts
 * the flag, sees that the member has nothing, and dismisses it. The member first gets something and
 * then confirms its flag. So the doubter sees that, or its dismissal fails or is undone.
 */
void filch_bitmap_begin_clear(struct filch_bitmap *bitmap, const struct filch_bitset *among);
void filch_bitmap_finish_clear(struct filch_bitmap_bit bit);

static inline uint64_t filch_bitmap_pending_clear_of(struct filch_bitmap_bit bit) {
  return (uint64_t)bit.mask << FILCH_BITMAP_PAGE;
}

/* Leaves the flag set and beyond doubt. */
static inline void filch_bitmap_keep_set(struct filch_bitmap_bit bit) {
  uint64_t pending_clear = filch_bitmap_pending_clear_of(bit);
  uint64_t flags = GLANCE(&bit.page->flags, SEQ_CST); /* against filch_bitmap_begin_clear */
  if (flags & pending_clear) flags = FETCH_AND(&bit.page->flags, ~pending_clear, SEQ_CST);
  if (!(flags & bit.mask)) filch_bitmap_set(bit);
}

/* Different values of `start` begin at different members. */
struct filch_bitmap_walk filch_bitmap_walk(struct filch_bitmap *bitmap, size_t start);
struct filch_bitmap_walk filch_bitmap_walk_among(struct filch_bitmap *bitmap,
                                                 const struct filch_bitset *among);
void *filch_bitmap_next(struct filch_bitmap_walk *walk);

#endif
