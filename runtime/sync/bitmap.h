/*
 * A list that only grows, with one bit for each member, so that finding the set members of a large
 * pool reads few cache lines. Bits are SEQ_CST, against the work that they announce.
 */
#ifndef FILCH_RUNTIME_SYNC_BITMAP_H
#define FILCH_RUNTIME_SYNC_BITMAP_H

#include "deque/atomics/atomics.h"

#define FILCH_BITSET_WORDS CAPACITY(8, 1)

/* Some of a bitmap's members, exact for the first 512. Later ones share those bits, so it may take
 * in further members, but never loses one. Zeroed, it is empty. */
struct filch_bitset {
  uint64_t words[FILCH_BITSET_WORDS];
};

/* Any thread enrols in it, and reads it by taking a copy. */
struct filch_shared_bitset {
  alignas(CACHE_LINE) _Atomic uint64_t words[FILCH_BITSET_WORDS];
};

static inline size_t filch_bitset_word_of(size_t index) { return index / 64 % FILCH_BITSET_WORDS; }
static inline uint64_t filch_bitset_bit_of(size_t index) { return (uint64_t)1 << index % 64; }

static inline void filch_bitset_add(struct filch_bitset *bitset, size_t index) {
  bitset->words[filch_bitset_word_of(index)] |= filch_bitset_bit_of(index);
}

/* Against filch_bitset_copy. It writes only if the member is new. */
static inline void filch_bitset_enrol(struct filch_shared_bitset *bitset, size_t index) {
  _Atomic uint64_t *word = &bitset->words[filch_bitset_word_of(index)];
  uint64_t bit = filch_bitset_bit_of(index);
  if (!(LOAD(word, SEQ_CST) & bit)) FETCH_OR(word, bit, SEQ_CST);
}

/* It holds every member that had enrolled when it began. */
static inline struct filch_bitset filch_bitset_copy(const struct filch_shared_bitset *bitset) {
  struct filch_bitset copy;
  for (size_t i = 0; i < FILCH_BITSET_WORDS; i++) copy.words[i] = LOAD(&bitset->words[i], SEQ_CST);
  return copy;
}

/* Nobody may be enrolling. It writes only if there are members. */
static inline void filch_bitset_clear(struct filch_shared_bitset *bitset) {
  for (size_t i = 0; i < FILCH_BITSET_WORDS; i++) {
    if (LOAD(&bitset->words[i], RELAXED)) STORE(&bitset->words[i], 0, RELAXED);
  }
}

#define FILCH_BITMAP_PAGE 32

struct filch_bitmap_page {
  alignas(CACHE_LINE) _Atomic uint64_t flags; /* bits, then pending clears; anyone writes it */
  alignas(CACHE_LINE) _Atomic(struct filch_bitmap_page *) next; /* the adder writes the rest */
  unsigned number;
  _Atomic(void *) members[FILCH_BITMAP_PAGE];
};

/* Zeroed, it is empty. */
struct filch_bitmap {
  struct filch_bitmap_page first;
  _Atomic size_t size; /* the adder writes it */
};

/* In place of a bitset. */
#define FILCH_EVERYONE NULL

/* Where a member's bit is. */
struct filch_bitmap_bit {
  struct filch_bitmap_page *page;
  uint32_t mask, index;
};

/* A pass over the members whose bits are set. */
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

static inline void filch_bitmap_set(struct filch_bitmap_bit bit) {
  FETCH_OR(&bit.page->flags, bit.mask, SEQ_CST);
}

/* Whether it was this call that cleared the bit. */
bool filch_bitmap_clear(struct filch_bitmap_bit bit);
/* Clears the earliest set bit and returns its member, or NULL. No clear may be pending. */
void *filch_bitmap_clear_first(struct filch_bitmap *bitmap);
static inline bool filch_bitmap_any_set(const struct filch_bitmap *bitmap) {
  const struct filch_bitmap_page *page = &bitmap->first;
  while (page && !GLANCE(&page->flags, SEQ_CST)) page = GLANCE(&page->next, SEQ_CST);
  return page != NULL;
}
unsigned filch_bitmap_count_set(const struct filch_bitmap *bitmap);

/*
 * How one thread at a time clears other members' bits: it begins a clear, sees that the member has
 * no work, and finishes the clear. A member adds work and then calls filch_bitmap_keep_set. So the
 * clearer sees the work, or else the member cancels the pending clear or sets the bit again.
 */
void filch_bitmap_begin_clear(struct filch_bitmap *bitmap, const struct filch_bitset *among);
void filch_bitmap_finish_clear(struct filch_bitmap_bit bit);

static inline uint64_t filch_bitmap_pending_clear_of(struct filch_bitmap_bit bit) {
  return (uint64_t)bit.mask << FILCH_BITMAP_PAGE;
}

/* Leaves the bit set, with no clear pending. */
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
