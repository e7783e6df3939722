#include "deque/queue.h"

#include <stdlib.h>

#define STEP FILCH_QUEUE_STEP

/* The low bits of the tail word. */
#define CLOSED (STEP / 2)
#define SEALED (STEP / 4) /* the next push needs a ring that starts at its position */
#define FUEL (SEALED - 1) /* how many more pushes are known to fit in the tail ring */

/* Positions start just short of wrapping, so that every run crosses that point. */
#define FIRST_POSITION (0 - CAPACITY(40, 2) * STEP)

/* Some microseconds: a producer that is running needs far less to fill its entry. */
#define PATIENCE CAPACITY(256, 1)
#define GLIMPSE_PATIENCE CAPACITY(16, 1)

/* Consumers must skip each entry of a stalled producer's run. */
#define LONGEST_RUN 32

static uint64_t position_of(uint64_t word) { return word & ~(STEP - 1); }

/* Negative if `to` comes first, as when one of the two was read long ago. */
static int64_t distance(uint64_t from, uint64_t to) {
  return (int64_t)(position_of(to) - position_of(from)) / (int64_t)STEP;
}

/* Held once, by the queue. NULL if there is no memory. */
static struct filch_ring *create_ring(uint64_t start, size_t capacity) {
  /* The gap keeps the entries, which producers write, off the header's cache line. */
  size_t header = sizeof(struct filch_ring) + CACHE_LINE;
  struct filch_ring *ring = malloc(header + capacity * sizeof(struct filch_ring_entry));
  if (!ring) return NULL;
  *ring = (struct filch_ring){.capacity = capacity, .start = start, .holders = 1};
  ring->entries = (struct filch_ring_entry *)(void *)((char *)ring + header);
  /* Taking the page faults here keeps them out of the window in which a producer can be skipped. */
  for (size_t i = 0; i < capacity; i++) atomic_init(&ring->entries[i].stamp, 0);
  return ring;
}

/* Inside a read section, or while holding the ring already. False if its last holder has gone. */
static bool hold_ring(struct filch_ring *ring) {
  size_t holders = LOAD(&ring->holders, RELAXED);
  while (holders != 0) {
    if (CAS(&ring->holders, &holders, holders + 1, RELAXED, RELAXED)) return true;
  }
  return false;
}

static void release_ring(struct filch_queue *queue, struct filch_ring *ring) {
  size_t holders = FETCH_SUB(&ring->holders, 1, ACQ_REL); /* to the last holder, who frees it */
  assert(holders > 0);
  if (holders == 1) queue->reclaimer->defer_free(&ring->rcu);
}

void filch_queue_init(struct filch_queue *queue, size_t min_ring, size_t max_ring,
                      const struct filch_reclaimer *reclaimer) {
  *queue = (struct filch_queue){.reclaimer = reclaimer, .min_ring = min_ring, .max_ring = max_ring};
  queue->no_ring = (struct filch_ring){.start = FIRST_POSITION, .holders = 2}; /* never freed */
  atomic_init(&queue->tail, FIRST_POSITION | SEALED);
  atomic_init(&queue->tail_ring, &queue->no_ring);
  atomic_init(&queue->head_seen, FIRST_POSITION);
  atomic_init(&queue->head, FIRST_POSITION);
  atomic_init(&queue->head_ring, &queue->no_ring);
}

void filch_queue_destroy(struct filch_queue *queue) {
  for (struct filch_ring *ring = LOAD(&queue->head_ring, RELAXED), *next; ring; ring = next) {
    next = LOAD(&ring->next, RELAXED);
    release_ring(queue, ring);
  }
}

size_t filch_queue_size(const struct filch_queue *queue) {
  uint64_t head = LOAD(&queue->head, SEQ_CST);
  return (size_t)distance(head, LOAD(&queue->tail, SEQ_CST));
}

int64_t filch_queue_add_tombstones(struct filch_queue *queue, int64_t change) {
  return FETCH_ADD(&queue->tombstones, change, SEQ_CST) + change; /* against the load below */
}

/* `size` is from a head that was read earlier, so no job is subtracted as both taken and spent. */
static size_t without_tombstones(const struct filch_queue *queue, int64_t size) {
  int64_t tombstones = LOAD(&queue->tombstones, SEQ_CST);
  if (tombstones > 0) size -= tombstones;
  return size > 0 ? (size_t)size : 0;
}

size_t filch_queue_live_size(const struct filch_queue *queue) {
  return without_tombstones(queue, (int64_t)filch_queue_size(queue));
}

uint64_t filch_queue_total(const struct filch_queue *queue) {
  uint64_t skipped = LOAD(&queue->skipped, ACQUIRE); /* from skip, so that the tail is no older */
  return (position_of(LOAD(&queue->tail, RELAXED)) - FIRST_POSITION) / STEP - skipped;
}

/* The chain of rings. These run inside a read section, and any thread may finish their steps. */

static void move_tail_ring(struct filch_queue *queue, struct filch_ring *from,
                           struct filch_ring *to) {
  CAS(&queue->tail_ring, &from, to, RELEASE, RELAXED); /* to producers' acquires */
}

/* Puts a ring behind `last`, on which the tail was sealed, with room for twice the backlog. */
static bool append_ring(struct filch_queue *queue, struct filch_ring *last, uint64_t tail) {
  assert(tail & SEALED);
  struct filch_ring *next = LOAD(&last->next, ACQUIRE); /* from the CAS below */
  if (!next) {
    size_t wanted = 2 * filch_queue_size(queue);
    size_t capacity = queue->min_ring;
    while (capacity < wanted && capacity < queue->max_ring) capacity *= 2;
    struct filch_ring *fresh = create_ring(position_of(tail), capacity);
    if (!fresh) return false;
    if (CAS(&last->next, &next, fresh, RELEASE, ACQUIRE)) { /* to those who read `next` */
      next = fresh;
    } else {
      release_ring(queue, fresh);
    }
  }
  RACE_POINT("queue append");
  move_tail_ring(queue, last, next);
  return true;
}

/* Drops the rings that end at or before `head`, and returns the first that is left. */
static struct filch_ring *drop_finished_rings(struct filch_queue *queue, uint64_t head) {
  for (;;) {
    struct filch_ring *ring = LOAD(&queue->head_ring, ACQUIRE); /* from the CAS below */
    struct filch_ring *next = LOAD(&ring->next, ACQUIRE);       /* from append_ring */
    if (!next || distance(next->start, head) < 0) return ring;
    move_tail_ring(queue, ring, next);
    if (CAS(&queue->head_ring, &ring, next, RELEASE, RELAXED)) { /* to the load above */
      release_ring(queue, ring);
    }
  }
}

/* Producers. */

static inline bool surely_fits(const struct filch_queue *queue, uint64_t tail, size_t limit) {
  return (tail - LOAD(&queue->head_seen, RELAXED)) / STEP < limit;
}

static bool is_full(struct filch_queue *queue, uint64_t tail, size_t limit) {
  if (surely_fits(queue, tail, limit)) return false;
  for (;;) {
    uint64_t head = LOAD(&queue->head, SEQ_CST); /* against claim, for those who wait for room */
    STORE(&queue->head_seen, position_of(head), RELAXED);
    RACE_POINT("queue measure");
    if (without_tombstones(queue, distance(head, tail)) < limit) return false;
    if (limit == 0) return true;
    /* Jobs that were taken meanwhile took their tombstones with them, so the head must hold. */
    if (head & FILCH_HEAD_MOVING) {
      queue->reclaimer->nap();
    } else if (LOAD(&queue->head, SEQ_CST) == head) {
      return true;
    }
  }
}

/* Reserves the position `tail`, which is sealed or has no fuel, and refuels. LOST if it lost a race
 * or had to seal or append a ring first. EMPTY if there is no memory. */
static enum filch_take reserve_and_refuel(struct filch_queue *queue, uint64_t tail,
                                          struct filch_ring **reserved) {
  struct filch_ring *ring = LOAD(&queue->tail_ring, ACQUIRE); /* from move_tail_ring */
  uint64_t head = LOAD(&queue->head, ACQUIRE); /* from claim: those entries have been read */
  /* Acquires from the last reservation, with its ring. */
  if (LOAD(&queue->tail, ACQUIRE) != tail) return FILCH_TAKE_LOST;

  uint64_t position = position_of(tail);
  if ((tail & SEALED) && (ring->start != position || ring == &queue->no_ring)) {
    return append_ring(queue, ring, tail) ? FILCH_TAKE_LOST : FILCH_TAKE_EMPTY;
  }
  uint64_t oldest = distance(ring->start, head) > 0 ? head : ring->start;
  uint64_t room = ring->capacity - (uint64_t)distance(oldest, position);
  assert(room <= ring->capacity); /* the tail never laps the head */
  uint64_t next = room == 0 ? tail | SEALED : position + STEP + (room > FUEL ? FUEL : room - 1);
  *reserved = ring;
  /* Releases the ring, and the entries that have been read, to the pushes that use the fuel. */
  return CAS(&queue->tail, &tail, next, SEQ_CST, RELAXED) && room > 0 ? FILCH_TAKE_JOB
                                                                      : FILCH_TAKE_LOST;
}

/* The head cannot pass a reserved entry without a stamp, so the ring is safe to touch until then.
 * False if the entry was skipped, which leaves the caller holding the ring. */
static inline bool fill(struct filch_ring *ring, uint64_t position, struct filch_job job) {
  RACE_POINT("queue fill");
  struct filch_ring_entry *entry = filch_ring_entry_at(ring, position);
  filch_prefetch_to_write(filch_ring_entry_at(ring, position + FILCH_RING_AHEAD));
  filch_job_write(&entry->cell, job);
  uint64_t stamp = GLANCE(&entry->stamp, ACQUIRE); /* from skip, with its hold on the ring */
  return stamp != (position | FILCH_STAMP_SKIPPED) &&
         CAS(&entry->stamp, &stamp, position | FILCH_STAMP_FILLED, SEQ_CST, ACQUIRE); /* to peek */
}

/* False if the entry's stamp is no longer `stamp`. Failure acquires a skipping consumer's hold. */
static bool stamp_skipped(struct filch_queue *queue, struct filch_ring *ring, uint64_t position,
                          uint64_t stamp) {
  struct filch_ring_entry *entry = filch_ring_entry_at(ring, position);
  if (!CAS(&entry->stamp, &stamp, position | FILCH_STAMP_SKIPPED, SEQ_CST, ACQUIRE)) return false;
  FETCH_ADD(&queue->skipped, 1, RELEASE); /* to filch_queue_total */
  return true;
}

/* For a skipped producer. It moves the head past its entry, which counts against the limit. */
static void give_up_entry(struct filch_queue *queue, struct filch_ring *held, uint64_t position) {
  filch_queue_claim(queue, &(struct filch_queue_peek){.position = position});
  release_ring(queue, held);
}

static bool has_fuel(uint64_t tail) { return (tail & FUEL) && !(tail & (SEALED | CLOSED)); }

/* Reserves positions from `tail`, which has the fuel. NULL if another thread has moved first. */
static inline struct filch_ring *reserve(struct filch_queue *queue, uint64_t tail, size_t count) {
  assert(has_fuel(tail) && count <= (tail & FUEL));
  /* A change of ring changes the tail word, so success vouches for this pointer. */
  struct filch_ring *ring = GLANCE(&queue->tail_ring, ACQUIRE); /* from move_tail_ring */
  uint64_t next = tail + count * (STEP - 1);
  return LIKELY(QUIET_CAS(&queue->tail, &tail, next, SEQ_CST, RELAXED)) ? ring : NULL;
}

__attribute__((noinline)) enum filch_push filch_queue_push_observed(struct filch_queue *queue,
                                                                    struct filch_job job,
                                                                    size_t limit,
                                                                    filch_reserved_fn *on_reserved,
                                                                    void *arg) {
  for (;;) {
    uint64_t tail = LOAD(&queue->tail, ACQUIRE); /* from reserve_and_refuel */
    if (tail & CLOSED) return FILCH_PUSH_CLOSED;
    if (is_full(queue, tail, limit)) return FILCH_PUSH_FULL;

    struct filch_ring *ring = NULL;
    if (has_fuel(tail)) {
      ring = reserve(queue, tail, 1);
      if (!ring) {
        filch_cpu_relax();
        continue;
      }
    } else {
      queue->reclaimer->enter();
      enum filch_take reserved = reserve_and_refuel(queue, tail, &ring);
      queue->reclaimer->leave();
      if (reserved == FILCH_TAKE_EMPTY) return FILCH_PUSH_NO_MEMORY;
      if (reserved == FILCH_TAKE_LOST) continue;
    }
    if (on_reserved) on_reserved(arg, position_of(tail));
    if (fill(ring, position_of(tail), job)) return FILCH_PUSH_DONE;
    give_up_entry(queue, ring, position_of(tail));
  }
}

__attribute__((noinline)) static enum filch_push push_after_skip(struct filch_queue *queue,
                                                                 struct filch_job job, size_t limit,
                                                                 struct filch_ring *held,
                                                                 uint64_t position) {
  give_up_entry(queue, held, position);
  return filch_queue_push_observed(queue, job, limit, NULL, NULL);
}

/* It makes only tail calls, so it saves no registers: each store would delay its two CASes. */
enum filch_push filch_queue_push(struct filch_queue *queue, struct filch_job job, size_t limit) {
  uint64_t tail = GLANCE(&queue->tail, ACQUIRE); /* from reserve_and_refuel */
  bool is_plain = has_fuel(tail) && surely_fits(queue, tail, limit);
  struct filch_ring *ring = LIKELY(is_plain) ? reserve(queue, tail, 1) : NULL;
  if (UNLIKELY(!ring)) return filch_queue_push_observed(queue, job, limit, NULL, NULL);
  uint64_t position = position_of(tail);
  return LIKELY(fill(ring, position, job)) ? FILCH_PUSH_DONE
                                           : push_after_skip(queue, job, limit, ring, position);
}

/* Gives up `count` reserved entries behind a skipped one, whose hold keeps the ring alive. */
static void abandon(struct filch_queue *queue, struct filch_ring *ring, uint64_t position,
                    size_t count) {
  for (; count > 0; count--, position += STEP) {
    uint64_t stamp = LOAD(&filch_ring_entry_at(ring, position)->stamp, ACQUIRE); /* from skip */
    if (stamp == (position | FILCH_STAMP_SKIPPED) || !stamp_skipped(queue, ring, position, stamp)) {
      release_ring(queue, ring); /* the hold that a consumer took for it */
    }
  }
}

size_t filch_queue_push_run(struct filch_queue *queue, filch_job_fn *fn, void *const *args,
                            size_t count, size_t limit) {
  uint64_t tail = LOAD(&queue->tail, ACQUIRE); /* from reserve_and_refuel */
  size_t run = count < LONGEST_RUN ? count : LONGEST_RUN;
  if (run > (tail & FUEL)) run = (size_t)(tail & FUEL);

  /* Abandoned entries take up room for a moment, so leave enough to push their jobs again. */
  if (run < 2 || !has_fuel(tail) || !surely_fits(queue, tail + 2 * run * STEP, limit)) return 0;
  struct filch_ring *ring = reserve(queue, tail, run);
  if (!ring) return 0;

  uint64_t position = position_of(tail);
  for (size_t done = 0; done < run; done++, position += STEP) {
    if (LIKELY(fill(ring, position, (struct filch_job){fn, args[done]}))) continue;
    abandon(queue, ring, position + STEP, run - done - 1); /* or they would overtake this one */
    give_up_entry(queue, ring, position);
    return done;
  }
  return run;
}

/* Consumers. */

void filch_queue_release_reader(struct filch_queue *queue, struct filch_queue_reader *reader) {
  if (reader->ring) release_ring(queue, reader->ring);
  reader->ring = NULL;
}

/* Gives the reader the ring of the reserved position `head`. False if the head has moved on. */
static bool find_ring(struct filch_queue *queue, struct filch_queue_reader *reader, uint64_t head) {
  if (reader->ring && !LOAD(&reader->ring->next, RELAXED)) return true;
  queue->reclaimer->enter();
  struct filch_ring *ring = drop_finished_rings(queue, head);
  bool found = distance(ring->start, head) >= 0;
  if (found && ring != reader->ring) {
    filch_queue_release_reader(queue, reader);
    found = hold_ring(ring);
    if (found) reader->ring = ring;
  }
  queue->reclaimer->leave();
  return found;
}

/* Gives up on a stalled producer, who will push again. Sealing keeps its entry from reuse. */
static void skip(struct filch_queue *queue, struct filch_ring *ring, uint64_t head,
                 uint64_t stamp) {
  FETCH_OR(&queue->tail, SEALED, SEQ_CST);
  hold_ring(ring); /* for the producer */
  RACE_POINT("queue skip");
  if (!stamp_skipped(queue, ring, head, stamp)) release_ring(queue, ring);
}

/* Finds the ring of a reserved `head`, and waits for its entry to be filled or else skips it. */
static void clear_the_way(struct filch_queue *queue, struct filch_queue_reader *reader,
                          uint64_t head) {
  if (!find_ring(queue, reader, head)) return;
  for (unsigned waited = 0;; waited++) {
    uint64_t stamp = LOAD(&filch_ring_entry_at(reader->ring, head)->stamp, ACQUIRE); /* from skip */
    /* The head is from claim, so a stamp of a later lap is never skipped. */
    if (stamp == (head | FILCH_STAMP_FILLED) || LOAD(&queue->head, ACQUIRE) != head) return;
    if (stamp == (head | FILCH_STAMP_SKIPPED)) {
      filch_queue_claim(queue, &(struct filch_queue_peek){.position = head});
      return;
    }
    if (waited >= PATIENCE) skip(queue, reader->ring, head, stamp);
    filch_cpu_relax();
  }
}

/* Reading right behind a producer would take each cache line from it, so a consumer that has caught
 * up pauses, for longer after a longer streak. */
static void back_off(struct filch_queue_reader *reader) {
  size_t pauses = reader->streak < PATIENCE / 4 ? 4 * reader->streak : PATIENCE;
  reader->streak = 0;
  while (pauses-- > 0) filch_cpu_relax();
}

bool filch_queue_missed(struct filch_queue *queue, struct filch_queue_reader *reader,
                        uint64_t head) {
  if (reader->streak > 0) {
    back_off(reader);
    return false;
  }
  if (UNLIKELY(head & FILCH_HEAD_LOCKED)) return true;
  if (distance(head, LOAD(&queue->tail, ACQUIRE)) == 0) return true; /* from the reservation */
  clear_the_way(queue, reader, head);
  return false;
}

bool filch_queue_glimpse(const struct filch_queue *queue, const struct filch_queue_reader *reader) {
  uint64_t head = LOAD(&queue->head, RELAXED);
  if (UNLIKELY(head & FILCH_HEAD_LOCKED)) return false;
  const struct filch_ring_entry *entry =
      reader->ring ? filch_ring_entry_at(reader->ring, head) : NULL;
  /* A producer that is running gets to finish, since it wakes a consumer only after that. */
  for (unsigned waited = 0; entry && waited < GLIMPSE_PATIENCE; waited++) {
    if (LOAD(&entry->stamp, RELAXED) == (head | FILCH_STAMP_FILLED)) return true;
    if (distance(head, LOAD(&queue->tail, RELAXED)) <= 0) return false;
    filch_cpu_relax();
  }
  return distance(head, LOAD(&queue->tail, RELAXED)) > 0;
}

bool filch_queue_take(struct filch_queue *queue, struct filch_queue_reader *reader,
                      struct filch_job *job) {
  struct filch_queue_peek peek;
  enum filch_take seen;
  while ((seen = filch_queue_peek(queue, reader, &peek)) != FILCH_TAKE_EMPTY) {
    if (seen != FILCH_TAKE_JOB) continue;
    if (filch_queue_claim(queue, &peek)) {
      *job = peek.job;
      return true;
    }
    filch_cpu_relax();
  }
  return false;
}

/* Closing and shrinking. Each is ordered against pushes by the tail word. */

void filch_queue_close(struct filch_queue *queue) { FETCH_OR(&queue->tail, CLOSED, SEQ_CST); }

void filch_queue_reopen(struct filch_queue *queue) { FETCH_AND(&queue->tail, ~CLOSED, SEQ_CST); }

/* Returns the new tail word, or 0 if the queue is not empty. */
static uint64_t flag_if_empty(struct filch_queue *queue, uint64_t flag) {
  for (;;) {
    uint64_t head = LOAD(&queue->head, SEQ_CST);
    uint64_t tail = LOAD(&queue->tail, SEQ_CST);
    if (distance(head, tail) != 0) return 0;
    if (CAS(&queue->tail, &tail, tail | flag, SEQ_CST, RELAXED)) return tail | flag;
  }
}

bool filch_queue_close_if_empty(struct filch_queue *queue) {
  return flag_if_empty(queue, CLOSED) != 0;
}

bool filch_queue_is_oversized(struct filch_queue *queue) {
  queue->reclaimer->enter();
  size_t capacity = LOAD(&queue->head_ring, ACQUIRE)->capacity; /* from drop_finished_rings */
  queue->reclaimer->leave();
  return capacity > queue->min_ring && filch_queue_size(queue) == 0;
}

void filch_queue_shrink(struct filch_queue *queue) {
  uint64_t tail = filch_queue_is_oversized(queue) ? flag_if_empty(queue, SEALED) : 0;
  if (!tail) return;
  queue->reclaimer->enter();
  struct filch_ring *ring = LOAD(&queue->tail_ring, ACQUIRE); /* from move_tail_ring */
  /* The tail is from the last reservation, with its ring. */
  if (LOAD(&queue->tail, ACQUIRE) == tail && ring->start != position_of(tail)) {
    append_ring(queue, ring, tail);
  }
  drop_finished_rings(queue, position_of(tail));
  queue->reclaimer->leave();
}
