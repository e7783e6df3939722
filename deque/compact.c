/* Removing jobs from the middle of the injection queue, by moving the others up towards its tail.
 */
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
    if (LOAD(&entry->stamp, ACQUIRE) != (place.position | FILCH_STAMP_FILLED))
      break; /* from fill */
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

/* The caller has locked the head. A consumer that has read it before fails to claim, as it moves.
 */
static size_t compact_from(struct filch_queue *queue, struct place head,
                           bool (*is_spent)(struct filch_job), struct filch_job *jobs,
                           size_t room) {
  size_t spent, kept = sort_out(head, is_spent, jobs, room, &spent);
  uint64_t new_head = head.position + spent * STEP;
  if (spent) write_back((struct place){head.ring, new_head}, jobs, kept);
  RACE_POINT("queue compact");
  /* Against is_full, which must not pair the old head with the new tombstone count. */
  STORE(&queue->head, head.position | FILCH_HEAD_LOCKED | FILCH_HEAD_MOVING, SEQ_CST);
  filch_queue_add_tombstones(queue, -(int64_t)spent);
  STORE(&queue->head, new_head, SEQ_CST); /* releases the entries, as a claim does */
  for (size_t i = 0; i < spent; i++) jobs[i] = jobs[room - spent + i];
  return spent;
}

size_t filch_queue_compact(struct filch_queue *queue, bool (*is_spent)(struct filch_job),
                           struct filch_job **removed) {
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek = {0};
  enum filch_take seen;
  do {
    seen = filch_queue_peek(queue, &reader, &peek);
  } while (seen == FILCH_TAKE_LOST);
  size_t room = seen == FILCH_TAKE_JOB ? filch_queue_size(queue) : 0, count = 0;
  *removed = room ? malloc(room * sizeof **removed) : NULL;
  /* It fails if a consumer has moved on, and that one then sees to the spent jobs too. */
  if (*removed &&
      CAS(&queue->head, &peek.position, peek.position | FILCH_HEAD_LOCKED, SEQ_CST, RELAXED)) {
    count =
        compact_from(queue, (struct place){reader.ring, peek.position}, is_spent, *removed, room);
    reader.streak = 0;
    while (filch_queue_peek(queue, &reader, &peek) ==
           FILCH_TAKE_LOST) { /* drops the passed rings */
    }
  }
  filch_queue_release_reader(queue, &reader);
  return count;
}
