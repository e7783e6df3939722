/*
 * Some of a bitmap's members, as one cache line of bits. It is exact for the first 512. Later ones
 * share their bits, so it may take in further members, but never loses one.
 */
#ifndef FILCH_RUNTIME_SYNC_BITSET_H
#define FILCH_RUNTIME_SYNC_BITSET_H

#include "deque/atomics/atomics.h"

#define FILCH_BITSET_WORDS CAPACITY(8, 1)

/* Zeroed, either is empty. Any thread adds to a shared one, and reads it by taking a copy. */
struct filch_bitset {
  uint64_t words[FILCH_BITSET_WORDS];
};

struct filch_shared_bitset {
  alignas(CACHE_LINE) _Atomic uint64_t words[FILCH_BITSET_WORDS];
};

static inline size_t filch_bitset_word_of(size_t index) { return index / 64 % FILCH_BITSET_WORDS; }
static inline uint64_t filch_bitset_bit_of(size_t index) { return (uint64_t)1 << index % 64; }

static inline void filch_bitset_add(struct filch_bitset *bitset, size_t index) {
  bitset->words[filch_bitset_word_of(index)] |= filch_bitset_bit_of(index);
}

/* The 32 members from `index` on, which is a multiple of 32. */
static inline uint32_t filch_bitset_slice(const struct filch_bitset *bitset, size_t index) {
  return (uint32_t)(bitset->words[filch_bitset_word_of(index)] >> index % 64);
}

/* Sequentially consistent, against a copy. It writes only if the member is new. */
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

#endif
