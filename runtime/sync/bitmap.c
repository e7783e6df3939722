#include "runtime/sync/bitmap.h"

#include <stdlib.h>

#include "runtime/os/memory.h"

#define PAGE FILCH_BITMAP_PAGE

/* Against filch_bitmap_reserve, so that a scan of all the bits misses no page. */
static struct filch_bitmap_page *page_after(const struct filch_bitmap_page *page) {
  return LOAD(&page->next, SEQ_CST);
}

static struct filch_bitmap_page *page_of(const struct filch_bitmap *bitmap, size_t index) {
  struct filch_bitmap_page *page = (struct filch_bitmap_page *)&bitmap->first;
  for (; index >= PAGE; index -= PAGE) page = page_after(page);
  return page;
}

/* The bits of `page` that belong to members of `among`. */
static uint32_t mask_of(const struct filch_bitmap_page *page, const struct filch_bitset *among) {
  size_t index = (size_t)page->number * PAGE;
  return among ? (uint32_t)(among->words[filch_bitset_word_of(index)] >> index % 64) : UINT32_MAX;
}

bool filch_bitmap_reserve(struct filch_bitmap *bitmap) {
  size_t index = LOAD(&bitmap->size, RELAXED);
  if (page_of(bitmap, index)) return true;
  struct filch_bitmap_page *fresh = filch_allocate_lines(sizeof *fresh);
  if (fresh) fresh->number = (unsigned)(index / PAGE);
  STORE(&page_of(bitmap, index - 1)->next, fresh, SEQ_CST);
  return fresh != NULL;
}

void filch_bitmap_add(struct filch_bitmap *bitmap, void *member, struct filch_bitmap_bit *bit) {
  size_t index = LOAD(&bitmap->size, RELAXED);
  struct filch_bitmap_page *page = page_of(bitmap, index);
  assert(page); /* filch_bitmap_reserve has succeeded */
  *bit = (struct filch_bitmap_bit){page, 1U << index % PAGE, (uint32_t)index};
  STORE(&bit->page->members[index % PAGE], member, RELAXED);
  STORE(&bitmap->size, index + 1, RELEASE); /* to filch_bitmap_at and filch_bitmap_walk */
}

void *filch_bitmap_at(const struct filch_bitmap *bitmap, size_t index) {
  if (index >= LOAD(&bitmap->size, ACQUIRE)) return NULL; /* from filch_bitmap_add */
  return LOAD(&page_of(bitmap, index)->members[index % PAGE], RELAXED);
}

struct filch_bitmap_cursor filch_bitmap_all(const struct filch_bitmap *bitmap) {
  size_t size = LOAD(&bitmap->size, ACQUIRE); /* from filch_bitmap_add */
  return (struct filch_bitmap_cursor){&bitmap->first, 0, size};
}

void *filch_bitmap_each(struct filch_bitmap_cursor *cursor) {
  if (cursor->index == cursor->size) return NULL;
  if (cursor->index > 0 && cursor->index % PAGE == 0) cursor->page = page_after(cursor->page);
  return LOAD(&cursor->page->members[cursor->index++ % PAGE], RELAXED);
}

void filch_bitmap_destroy(struct filch_bitmap *bitmap) {
  for (struct filch_bitmap_page *page = page_after(&bitmap->first), *next; page; page = next) {
    next = page_after(page);
    free(page);
  }
}

bool filch_bitmap_clear(struct filch_bitmap_bit bit) {
  uint64_t both = bit.mask | filch_bitmap_pending_clear_of(bit);
  return FETCH_AND(&bit.page->flags, ~both, SEQ_CST) & bit.mask;
}

void filch_bitmap_begin_clear(struct filch_bitmap *bitmap, const struct filch_bitset *among) {
  for (struct filch_bitmap_page *page = &bitmap->first; page; page = page_after(page)) {
    uint64_t mask = mask_of(page, among), flags = LOAD(&page->flags, SEQ_CST);
    /* Against filch_bitmap_keep_set. */
    while ((flags & mask) &&
           !CAS(&page->flags, &flags, flags | (flags & mask) << PAGE, SEQ_CST, SEQ_CST)) {
    }
  }
}

void filch_bitmap_finish_clear(struct filch_bitmap_bit bit) {
  uint64_t pending_clear = filch_bitmap_pending_clear_of(bit);
  uint64_t flags = LOAD(&bit.page->flags, RELAXED);
  while ((flags & pending_clear) &&
         !CAS(&bit.page->flags, &flags, flags & ~(pending_clear | bit.mask), SEQ_CST, RELAXED)) {
  }
}

void *filch_bitmap_clear_first(struct filch_bitmap *bitmap) {
  for (struct filch_bitmap_page *page = &bitmap->first; page; page = page_after(page)) {
    uint64_t flags = LOAD(&page->flags, SEQ_CST);
    while (flags) {
      assert(flags >> PAGE == 0); /* no clear is pending */
      if (CAS(&page->flags, &flags, flags & (flags - 1), SEQ_CST, SEQ_CST)) {
        return LOAD(&page->members[__builtin_ctzll(flags)], RELAXED);
      }
    }
  }
  return NULL;
}

unsigned filch_bitmap_count_set(const struct filch_bitmap *bitmap) {
  int count = 0;
  for (const struct filch_bitmap_page *page = &bitmap->first; page; page = page_after(page)) {
    count += __builtin_popcount((uint32_t)LOAD(&page->flags, SEQ_CST));
  }
  return (unsigned)count;
}

static void open_page(struct filch_bitmap_walk *walk, struct filch_bitmap_page *page) {
  uint32_t flags = mask_of(page, walk->among);
  if (flags) flags &= (uint32_t)LOAD(&page->flags, SEQ_CST);
  walk->page = page;
  walk->unvisited = flags >> walk->rotation | flags << (-walk->rotation % PAGE);
}

struct filch_bitmap_walk filch_bitmap_walk(struct filch_bitmap *bitmap, size_t start) {
  size_t size = LOAD(&bitmap->size, ACQUIRE); /* from filch_bitmap_add */
  size_t index = size ? start % size : 0;
  struct filch_bitmap_walk walk = {.bitmap = bitmap, .first_page = page_of(bitmap, index)};
  walk.rotation = index % PAGE;
  open_page(&walk, walk.first_page);
  return walk;
}

struct filch_bitmap_walk filch_bitmap_walk_among(struct filch_bitmap *bitmap,
                                                 const struct filch_bitset *among) {
  struct filch_bitmap_walk walk = {.bitmap = bitmap, .first_page = &bitmap->first, .among = among};
  open_page(&walk, walk.first_page);
  return walk;
}

void *filch_bitmap_next(struct filch_bitmap_walk *walk) {
  while (!walk->unvisited) {
    struct filch_bitmap_page *page = page_after(walk->page);
    if (!page) page = &walk->bitmap->first;
    if (page == walk->first_page) return NULL;
    open_page(walk, page);
  }
  unsigned index = ((unsigned)__builtin_ctz(walk->unvisited) + walk->rotation) % PAGE;
  walk->unvisited &= walk->unvisited - 1;
  return LOAD(&walk->page->members[index], RELAXED);
}
