#include "deque/deque.h"

#include <stdlib.h>

/* Indices start just short of wrapping, so that every run crosses that point. */
#define FIRST_INDEX (UINT64_MAX - CAPACITY(40, 1))

struct filch_deque_array {
  struct filch_rcu_head rcu;
  size_t capacity;
  struct filch_job_cell cells[];
};

static struct filch_job_cell *cell_at(struct filch_deque_array *array, uint64_t index) {
  return &array->cells[index & (array->capacity - 1)];
}

void filch_deque_init(struct filch_deque *deque, size_t min_capacity,
                      const struct filch_reclaimer *reclaimer) {
  assert(min_capacity > 0 && (min_capacity & (min_capacity - 1)) == 0);
  *deque = (struct filch_deque){FIRST_INDEX, FIRST_INDEX, NULL, reclaimer, min_capacity};
}

static void replace_array(struct filch_deque *deque, struct filch_deque_array *fresh) {
  struct filch_deque_array *old = LOAD(&deque->array, RELAXED);
  STORE(&deque->array, fresh, RELEASE); /* to the acquire in peek */
  if (old) deque->reclaimer->defer_free(&old->rcu);
}

/* Jobs keep their indices, so a thief may read either array. */
static bool resize(struct filch_deque *deque, uint64_t top, uint64_t bottom, size_t room) {
  struct filch_deque_array *old = LOAD(&deque->array, RELAXED);
  size_t capacity = deque->min_capacity;
  while (capacity < room) capacity *= 2;
  if (old && old->capacity == capacity) return true;

  struct filch_deque_array *fresh = calloc(1, sizeof *fresh + capacity * sizeof fresh->cells[0]);
  if (!fresh) return false;
  fresh->capacity = capacity;
  for (uint64_t index = top; old && index != bottom; index++) {
    filch_job_write(cell_at(fresh, index), filch_job_read(cell_at(old, index)));
  }
  replace_array(deque, fresh);
  return true;
}

bool filch_deque_push(struct filch_deque *deque, struct filch_job job) {
  uint64_t bottom = LOAD(&deque->bottom, RELAXED);
  uint64_t top = LOAD(&deque->top, ACQUIRE); /* from claim: that thief has read its cell */
  struct filch_deque_array *array = LOAD(&deque->array, RELAXED);
  size_t size = (size_t)(bottom - top);
  assert(size <= (array ? array->capacity : 0));
  if (UNLIKELY(!array || size == array->capacity)) {
    if (!resize(deque, top, bottom, size + 1)) return false;
    array = LOAD(&deque->array, RELAXED);
  }
  filch_job_write(cell_at(array, bottom), job);
  RACE_POINT("deque push");
  /* Releases the job to peek, and comes before the caller's next SEQ_CST load. */
  STORE(&deque->bottom, bottom + 1, SEQ_CST);
  return true;
}

bool filch_deque_pop(struct filch_deque *deque, struct filch_job *job) {
  /* Against peek, which reads top and then bottom: at least one side sees the other. */
  uint64_t newest = LOAD(&deque->bottom, RELAXED) - 1;
  STORE(&deque->bottom, newest, SEQ_CST);
  uint64_t top = LOAD(&deque->top, SEQ_CST);
  RACE_POINT("deque pop");

  int64_t others = (int64_t)(newest - top);
  assert(others >= -1); /* top never passes bottom */
  bool won = others > 0 || (others == 0 && CAS(&deque->top, &top, top + 1, SEQ_CST, RELAXED));
  if (others <= 0) STORE(&deque->bottom, newest + 1, RELEASE); /* empty; to peek */
  if (won) *job = filch_job_read(cell_at(LOAD(&deque->array, RELAXED), newest));
  return won;
}

bool filch_deque_is_oversized(const struct filch_deque *deque) {
  const struct filch_deque_array *array = LOAD(&deque->array, RELAXED);
  return array && array->capacity > deque->min_capacity;
}

void filch_deque_shrink(struct filch_deque *deque) {
  uint64_t bottom = LOAD(&deque->bottom, RELAXED);
  uint64_t top = LOAD(&deque->top, RELAXED); /* unlike push, this overwrites no cell */
  if (top == bottom) {
    replace_array(deque, NULL);
  } else {
    resize(deque, top, bottom, (size_t)(bottom - top));
  }
}

enum filch_take filch_deque_peek(const struct filch_deque *deque, struct filch_deque_peek *peek) {
  /* Against pop. Reading the array last makes it at least as new as the job. */
  peek->index = LOAD(&deque->top, SEQ_CST);
  if ((int64_t)(LOAD(&deque->bottom, SEQ_CST) - peek->index) <= 0) return FILCH_TAKE_EMPTY;
  struct filch_deque_array *array = LOAD(&deque->array, ACQUIRE); /* from replace_array */
  if (!array) return FILCH_TAKE_LOST;
  peek->job = filch_job_read(cell_at(array, peek->index));
  RACE_POINT("deque peek");
  return filch_deque_still_holds(deque, peek) ? FILCH_TAKE_JOB : FILCH_TAKE_LOST;
}

bool filch_deque_still_holds(const struct filch_deque *deque, const struct filch_deque_peek *peek) {
  return LOAD(&deque->top, SEQ_CST) == peek->index;
}

bool filch_deque_claim(struct filch_deque *deque, const struct filch_deque_peek *peek) {
  uint64_t top = peek->index;
  return CAS(&deque->top, &top, top + 1, SEQ_CST, RELAXED); /* against pop; to push */
}

bool filch_deque_steal(struct filch_deque *deque, struct filch_job *job) {
  struct filch_deque_peek peek;
  enum filch_take seen;
  while ((seen = filch_deque_peek(deque, &peek)) != FILCH_TAKE_EMPTY) {
    if (seen == FILCH_TAKE_JOB && filch_deque_claim(deque, &peek)) {
      *job = peek.job;
      return true;
    }
  }
  return false;
}
