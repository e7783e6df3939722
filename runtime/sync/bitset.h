/*
 * Some of a roster's members, as one cache line of bits. It is exact for the first 512. Later ones
 * share their bits, so it may take in further members, but never loses one.
 */
#ifndef FILCH_RUNTIME_SYNC_BITSET_H
#define FILCH_RUNTIME_SYNC_BITSET_H

#include "deque/atomics/atomics.h"

#define FILCH_SUBSET_WORDS CAPACITY(8, 1)

/* Zeroed, either is empty. Any thread adds to a shared one, and reads it by taking a copy. */
struct filch_subset {
  uint64_t words[FILCH_SUBSET_WORDS];
};

struct filch_shared_subset {
  alignas(CACHE_LINE) _Atomic uint64_t words[FILCH_SUBSET_WORDS];
};

static inline size_t filch_subset_word_of(size_t index) { return index / 64 % FILCH_SUBSET_WORDS; }
static inline uint64_t filch_subset_bit_of(size_t index) { return (uint64_t)1 << index % 64; }

static inline void filch_subset_add(struct filch_subset *subset, size_t index) {
  subset->words[filch_subset_word_of(index)] |= filch_subset_bit_of(index);
}

/* The 32 members from `index` on, which is a multiple of 32. */
static inline uint32_t filch_subset_slice(const struct filch_subset *subset, size_t index) {
  return (uint32_t)(subset->words[filch_subset_word_of(index)] >> index % 64);
}

/*
 * Sequentially consistent, against a copy. It writes only if the member is new.
 * Untested order (word): it reads its own bit, unless the roster has over 512 members.
 */
static inline void filch_subset_enrol(struct filch_shared_subset *subset, size_t index) {
  _Atomic uint64_t *word = &subset->words[filch_subset_word_of(index)];
  uint64_t bit = filch_subset_bit_of(index);
  if (!(LOAD(word, SEQ_CST) & bit)) FETCH_OR(word, bit, SEQ_CST);
}

/* It holds every member that had enrolled when it began. */
static inline struct filch_subset filch_subset_copy(const struct filch_shared_subset *subset) {
  struct filch_subset copy;
  for (size_t i = 0; i < FILCH_SUBSET_WORDS; i++) copy.words[i] = LOAD(&subset->words[i], SEQ_CST);
  return copy;
}

/* Nobody may be enrolling. It writes only if there are members. */
static inline void filch_subset_clear(struct filch_shared_subset *subset) {
  for (size_t i = 0; i < FILCH_SUBSET_WORDS; i++) {
    if (LOAD(&subset->words[i], RELAXED)) STORE(&subset->words[i], 0, RELAXED);
  }
}

#endif
