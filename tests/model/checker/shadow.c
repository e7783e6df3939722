#include "tests/model/checker/shadow.h"

#include <stdio.h>
#include <string.h>

#include "tests/model/checker/heap.h"
#include "tests/model/checker/locals.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/threads.h"
#include "tests/support/check.h"

// From the linker: the bounds of the static variables.
extern char __data_start[], _end[];

enum { WORD = 8, BUCKETS = 1 << 12 };

struct word {
  uintptr_t address;
  struct word *next_in_bucket, *next_in_block;
  struct access *accesses;
  struct block *block;
  char original[WORD];  // of a static variable
  uint8_t touched;      // a bit for each byte
  struct relacy_atomic *atomics[WORD];
};

static struct word words[1 << 14], *buckets[BUCKETS];
static struct access accesses[1 << 16], *spare_accesses;
static size_t words_used, accesses_used;

static struct word **bucket_of(uintptr_t address) {
  return &buckets[(address / WORD ^ address >> 15) % BUCKETS];
}

static bool is_static(const struct word *word) {
  return !word->block && word->address >= (uintptr_t)__data_start &&
         word->address < (uintptr_t)_end;
}

// The rest of the word may be a variable of the checker's, which the linker has put next to it.
static void restore(const struct word *word) {
  for (int i = 0; i < WORD; i++) {
    if (word->touched >> i & 1) ((char *)word->address)[i] = word->original[i];
  }
}

void shadow_reset(void) {
  for (struct word *word = words; word < words + words_used; word++) {
    *bucket_of(word->address) = NULL;
    if (is_static(word)) restore(word);
  }
  words_used = accesses_used = 0;
  spare_accesses = NULL;
}

const char *shadow_describe(const struct access *access) {
  static const char *const kinds[] = {"read", "write", "atomic read", "atomic write"};
  static char texts[2][256];
  static int turn;
  char *text = texts[turn ^= 1];
  const struct model_site *site = access->after;
  snprintf(text, sizeof texts[0], "a%s %s by thread %d at code %p (at or after %s:%u)",
           access->kind >= ATOMIC_READ ? "n" : "", kinds[access->kind], access->thread,
           (void *)((char *)access->code - 1), site ? report_file(site) : "its start",
           site ? site->line : 0);
  return text;
}

struct access shadow_access_now(enum access_kind kind, const void *code) {
  return (struct access){.code = code,
                         .after = report_latest_sites[threads_running],
                         .time = ++relacy_clock(threads_running)[threads_running],
                         .thread = (uint8_t)threads_running,
                         .kind = kind,
                         .bytes = UINT8_MAX};
}

static void remember(struct word *word, const struct access *access) {
  struct access *kept = spare_accesses;
  if (kept) {
    spare_accesses = kept->next;
  } else {
    if (accesses_used == LENGTH(accesses)) model_fail("too many accesses to remember");
    kept = &accesses[accesses_used++];
  }
  *kept = *access;
  kept->next = word->accesses;
  word->accesses = kept;
}

static struct word *word_at(uintptr_t address) {
  struct word **bucket = bucket_of(address);
  for (struct word *word = *bucket; word; word = word->next_in_bucket) {
    if (word->address == address) return word;
  }
  if (words_used == LENGTH(words)) model_fail("too much memory touched");
  struct word *word = &words[words_used++];
  *word = (struct word){.address = address, .next_in_bucket = *bucket};
  *bucket = word;
  word->block = heap_block_at(address);
  if (word->block) {
    word->next_in_block = word->block->words;
    word->block->words = word;
    remember(word, &word->block->allocation);
  }
  if (is_static(word)) memcpy(word->original, (void *)address, WORD);
  return word;
}

static bool conflict(enum access_kind a, enum access_kind b) {
  return a == PLAIN_WRITE || b == PLAIN_WRITE || (a == PLAIN_READ && b == ATOMIC_WRITE) ||
         (a == ATOMIC_WRITE && b == PLAIN_READ);
}

static inline void check_order(uintptr_t address, const struct access *earlier,
                               const struct access *now) {
  if (!conflict(earlier->kind, now->kind)) return;
  if (earlier->time <= relacy_clock(now->thread)[earlier->thread]) return;
  model_fail("data race on %p between %s and %s", (void *)address, shadow_describe(earlier),
             shadow_describe(now));
}

static void touch_word(struct word *word, const struct access *now) {
  struct access *latest = word->accesses;
  // No other thread has been here since the same access, so there is nothing new to check.
  if (latest && latest->thread == now->thread && latest->kind == now->kind &&
      latest->bytes == now->bytes && now->kind != PLAIN_WRITE) {
    latest->time = now->time, latest->code = now->code, latest->after = now->after;
    return;
  }
  for (struct access **from = &word->accesses, *earlier; (earlier = *from);) {
    if (earlier->bytes & now->bytes) {
      check_order(word->address, earlier, now);
      // Whatever would race with such an access now races with this one.
      if (now->kind == PLAIN_WRITE ||
          (earlier->thread == now->thread && earlier->kind == now->kind)) {
        earlier->bytes &= (uint8_t)~now->bytes;
      }
    }
    if (earlier->bytes) {
      from = &earlier->next;
    } else {
      *from = earlier->next;
      earlier->next = spare_accesses;
      spare_accesses = earlier;
    }
  }
  remember(word, now);
  for (int i = 0; now->kind == PLAIN_WRITE && i < WORD; i++) {
    if (now->bytes >> i & 1) word->atomics[i] = NULL;
  }
}

// Returns the last word of the range.
static struct word *touch(uintptr_t address, size_t size, enum access_kind kind, const void *code) {
  struct access now = shadow_access_now(kind, code);
  if (address < 4096) model_fail("null pointer in %s", shadow_describe(&now));
  struct word *word = NULL;
  for (uintptr_t end = address + size, part; address < end; address += part) {
    part = WORD - address % WORD < end - address ? WORD - address % WORD : end - address;
    word = word_at(address / WORD * WORD);
    const struct block *block = word->block;
    if (block && (block->is_freed || end > block->start + block->size)) {
      model_fail("%s %p in %s", block->is_freed ? "use after free of" : "overrun at",
                 (void *)address, shadow_describe(&now));
    }
    now.bytes = (uint8_t)(((1U << part) - 1) << address % WORD);
    word->touched |= now.bytes;
    touch_word(word, &now);
  }
  return word;
}

struct relacy_atomic **shadow_atomic(void *object, size_t size, enum access_kind kind,
                                     const void *code) {
  if (locals_include(object)) model_fail("a thread-local atomic cannot be modelled");
  return &touch((uintptr_t)object, size, kind, code)->atomics[(uintptr_t)object % WORD];
}

void shadow_free(struct block *block, const void *code) {
  struct access now = shadow_access_now(PLAIN_WRITE, code);
  check_order(block->start, &block->allocation, &now);
  for (struct word *word = block->words; word; word = word->next_in_block) touch_word(word, &now);
}

static void touch_plainly(const void *address, size_t size, enum access_kind kind,
                          const void *code) {
  if (threads_running < 0 || size == 0 || locals_include(address)) return;
  touch((uintptr_t)address, size, kind, code);
}

// Compiling with -fsanitize=thread puts these calls before each access. The sanitizer's own
// library is not linked.

#define HOOK(name, size, kind) \
  void __tsan_##name(void *address) { touch_plainly(address, size, kind, CALLER); }
#define HOOKS(size)                            \
  HOOK(read##size, size, PLAIN_READ)           \
  HOOK(write##size, size, PLAIN_WRITE)         \
  HOOK(unaligned_read##size, size, PLAIN_READ) \
  HOOK(unaligned_write##size, size, PLAIN_WRITE)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(void *start, size_t size) { touch_plainly(start, size, PLAIN_READ, CALLER); }
void __tsan_write_range(void *start, size_t size) {
  touch_plainly(start, size, PLAIN_WRITE, CALLER);
}
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}

void *model_memmove(void *to, const void *from, size_t size) {
  touch_plainly(from, size, PLAIN_READ, CALLER);
  touch_plainly(to, size, PLAIN_WRITE, CALLER);
  return memmove(to, from, size);
}

__attribute__((alias("model_memmove"))) void *model_memcpy(void *to, const void *from, size_t size);

void *model_memset(void *start, int byte, size_t size) {
  struct block *block = heap_block_at((uintptr_t)start);
  // The allocation of a block that is still untouched stands for this write too.
  bool is_fresh = block && !block->is_freed && !block->words && size <= block->size &&
                  block->allocation.thread == threads_running;
  if (is_fresh) {
    block->allocation = shadow_access_now(PLAIN_WRITE, CALLER);
  } else {
    touch_plainly(start, size, PLAIN_WRITE, CALLER);
  }
  return memset(start, byte, size);
}
