#include "runtime/sync/bitmap.h"

#include <stdlib.h>

#include "runtime/os/memory.h"

#define PAGE FILCH_ROSTER_PAGE

/* Sequentially consistent like the flags, so that a look at all of them misses no page. */
static struct filch_roster_page *page_after(const struct filch_roster_page *page) {
  return LOAD(&page->next, SEQ_CST);
}

static struct filch_roster_page *page_of(const struct filch_roster *roster, size_t index) {
  struct filch_roster_page *page = (struct filch_roster_page *)&roster->first;
  for (; index >= PAGE; index -= PAGE) page = page_after(page);
  return page;
}

static uint32_t places_in(const struct filch_roster_page *page, const struct filch_subset *subset) {
  return subset ? filch_subset_slice(subset, (size_t)page->number * PAGE) : UINT32_MAX;
}

bool filch_roster_reserve(struct filch_roster *roster) {
  size_t index = LOAD(&roster->size, RELAXED);
  if (page_of(roster, index)) return true;
  struct filch_roster_page *fresh = filch_allocate_lines(sizeof *fresh);
  if (fresh) fresh->number = (unsigned)(index / PAGE);
  STORE(&page_of(roster, index - 1)->next, fresh, SEQ_CST);
  return fresh != NULL;
}

void filch_roster_add(struct filch_roster *roster, void *member, struct filch_roster_seat *seat) {
  size_t index = LOAD(&roster->size, RELAXED);
  struct filch_roster_page *page = page_of(roster, index);
  *seat = (struct filch_roster_seat){page, 1U << index % PAGE, (uint32_t)index};
  STORE(&seat->page->members[index % PAGE], member, RELAXED);
  STORE(&roster->size, index + 1, RELEASE); /* to filch_roster_at and filch_roster_walk */
}

void *filch_roster_at(const struct filch_roster *roster, size_t index) {
  if (index >= LOAD(&roster->size, ACQUIRE)) return NULL; /* from filch_roster_add */
  return LOAD(&page_of(roster, index)->members[index % PAGE], RELAXED);
}

void filch_roster_destroy(struct filch_roster *roster) {
  struct filch_roster_page *page = page_after(&roster->first);
  while (page) {
    struct filch_roster_page *next = page_after(page);
    free(page);
    page = next;
  }
}

void filch_roster_flag(struct filch_roster_seat seat) {
  FETCH_OR(&seat.page->flags, seat.bit, SEQ_CST);
}

bool filch_roster_unflag(struct filch_roster_seat seat) {
  uint64_t both = seat.bit | filch_roster_doubt_of(seat);
  return FETCH_AND(&seat.page->flags, ~both, SEQ_CST) & seat.bit;
}

/* Untested order (flags): a flag that it misses is not doubted, and so stays. */
void filch_roster_doubt(struct filch_roster *roster, const struct filch_subset *among) {
  for (struct filch_roster_page *page = &roster->first; page; page = page_after(page)) {
    uint64_t places = places_in(page, among), flags = LOAD(&page->flags, SEQ_CST);
    /* Against filch_roster_confirm. */
    while ((flags & places) &&
           !CAS(&page->flags, &flags, flags | (flags & places) << PAGE, SEQ_CST, SEQ_CST)) {
    }
  }
}

void filch_roster_dismiss(struct filch_roster_seat seat) {
  uint64_t doubt = filch_roster_doubt_of(seat), flags = LOAD(&seat.page->flags, RELAXED);
  while ((flags & doubt) &&
         !CAS(&seat.page->flags, &flags, flags & ~(doubt | seat.bit), SEQ_CST, RELAXED)) {
  }
}

void *filch_roster_unflag_first(struct filch_roster *roster) {
  for (struct filch_roster_page *page = &roster->first; page; page = page_after(page)) {
    uint64_t flags = LOAD(&page->flags, SEQ_CST);
    while (flags) {
      if (CAS(&page->flags, &flags, flags & (flags - 1), SEQ_CST, SEQ_CST)) {
        return LOAD(&page->members[__builtin_ctzll(flags)], RELAXED);
      }
    }
  }
  return NULL;
}

unsigned filch_roster_count_flagged(const struct filch_roster *roster) {
  int count = 0;
  for (const struct filch_roster_page *page = &roster->first; page; page = page_after(page)) {
    count += __builtin_popcount((uint32_t)LOAD(&page->flags, SEQ_CST));
  }
  return (unsigned)count;
}

static void open_page(struct filch_roster_walk *walk, struct filch_roster_page *page) {
  uint32_t flags = places_in(page, walk->among);
  if (flags) flags &= (uint32_t)LOAD(&page->flags, SEQ_CST);
  walk->page = page;
  walk->unvisited = flags >> walk->rotation | flags << (-walk->rotation % PAGE);
}

/* Untested order (size): the loads of a page's link and flags acquire what was added too. */
struct filch_roster_walk filch_roster_walk(struct filch_roster *roster, size_t start) {
  size_t size = LOAD(&roster->size, ACQUIRE); /* from filch_roster_add */
  size_t index = size ? start % size : 0;
  struct filch_roster_walk walk = {.roster = roster,
                                   .first_page = page_of(roster, index),
                                   .among = FILCH_EVERYONE,
                                   .rotation = index % PAGE};
  open_page(&walk, walk.first_page);
  return walk;
}

struct filch_roster_walk filch_roster_walk_among(struct filch_roster *roster,
                                                 const struct filch_subset *among) {
  struct filch_roster_walk walk = {.roster = roster, .first_page = &roster->first, .among = among};
  open_page(&walk, walk.first_page);
  return walk;
}

void *filch_roster_next(struct filch_roster_walk *walk) {
  while (!walk->unvisited) {
    struct filch_roster_page *page = page_after(walk->page);
    if (!page) page = &walk->roster->first;
    if (page == walk->first_page) return NULL;
    open_page(walk, page);
  }
  unsigned index = ((unsigned)__builtin_ctz(walk->unvisited) + walk->rotation) % PAGE;
  walk->unvisited &= walk->unvisited - 1;
  return LOAD(&walk->page->members[index], RELAXED);
}
