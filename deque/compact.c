/* Removes jobs from the middle of the injection queue, by moving the others towards its tail. */
#include <stdlib.h>

#include "deque/queue.h"

#define STEP FILCH_QUEUE_STEP

/* A place at or after the head. The queue itself holds the rings there. */
struct place {
  struct filch_ring *ring;
  uint64_t position;
};

static struct filch_ring_entry *entry_at(struct place *place) {
  for (struct filch_ring *next; (next = LOAD(&place->ring->next, ACQUIRE)) && /* from append_ring */
                                (int64_t)(place->position - next->start) >= 0;) {
    place->ring = next;
  }
  return filch_ring_entry_at(place->ring, place->position);
}

/* Copies up to `room` jobs: those to keep to the front of `jobs`, and the others to its back. */
static size_t sort_out(struct place place, bool (*is_spent)(struct filch_job),
                       struct filch_job *jobs, size_t room, size_t *spent) {
  size_t kept = 0;
  for (*spent = 0; kept + *spent < room; place.position += STEP) {
    const struct filch_ring_entry *entry = entry_at(&place);
    uint64_t stamp = LOAD(&entry->stamp, ACQUIRE); /* from fill */
    if (stamp != (place.position | FILCH_STAMP_FILLED)) break;
    struct filch_job job = filch_job_read(&entry->cell);
    jobs[is_spent(job) ? room - ++*spent : kept++] = job;
  }
  return kept;
}

static void write_back(struct place place, const struct filch_job *jobs, size_t count) {
  for (size_t i = 0; i < count; i++, place.position += STEP) {
    struct filch_ring_entry *entry = entry_at(&place);
    filch_job_write(&entry->cell, jobs[i]);
    STORE(&entry->stamp, place.position | FILCH_STAMP_FILLED, RELEASE); /* to peek, as fill does */
  }
}

/* Peeks until it loses no race, which also drops the rings that the head has passed. */
static bool find_head(struct filch_queue *queue, struct filch_queue_reader *reader,
                      struct filch_queue_peek *peek) {
  enum filch_take seen = FILCH_TAKE_LOST;
  reader->streak = 0;
  while (seen == FILCH_TAKE_LOST) seen = filch_queue_peek(queue, reader, peek);
  return seen == FILCH_TAKE_JOB;
}

size_t filch_queue_compact(struct filch_queue *queue, bool (*is_spent)(struct filch_job),
                           struct filch_job **removed) {
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek = {0};
  size_t room = find_head(queue, &reader, &peek) ? filch_queue_size(queue) : 0, spent = 0;
  struct filch_job *jobs = *removed = room ? malloc(room * sizeof *jobs) : NULL;
  uint64_t head = peek.position;
  /* Against claim. If a consumer has moved the head, that one disposes of the spent jobs. */
  if (jobs && CAS(&queue->head, &head, head | FILCH_HEAD_LOCKED, SEQ_CST, RELAXED)) {
    size_t kept = sort_out((struct place){reader.ring, head}, is_spent, jobs, room, &spent);
    assert(kept + spent > 0); /* the entry at the head was filled, and nobody has claimed it */
    /* Entries change only if the head moves too, so an earlier peek of one fails its claim. */
    if (spent) write_back((struct place){reader.ring, head + spent * STEP}, jobs, kept);
    RACE_POINT("queue compact");
    /* Against is_full, which must not pair the old head with the new count of tombstones. */
    STORE(&queue->head, head | FILCH_HEAD_LOCKED | FILCH_HEAD_MOVING, SEQ_CST);
    filch_queue_add_tombstones(queue, -(int64_t)spent);
    STORE(&queue->head, head + spent * STEP, SEQ_CST); /* releases the entries, as a claim does */
    for (size_t i = 0; i < spent; i++) jobs[i] = jobs[room - spent + i];
    find_head(queue, &reader, &peek);
  }
  filch_queue_release_reader(queue, &reader);
  return spent;
}
