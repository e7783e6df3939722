#include "runtime/fork/slot.h"

#include <assert.h>
#include <stdlib.h>

#include "runtime/os/barrier.h"
#include "runtime/rcu/rcu.h"

#define MIN_DEQUE CAPACITY(256, 2)
/* Chunks grow fast, because each one that is freed leaves a page or two resident in the heap. */
#define GROWTH 8
#define MIN_CHUNK CAPACITY(96, 3)
#define MAX_CHUNK CAPACITY(8192, 4)

_Thread_local struct filch_slot *filch_held_slots __attribute__((tls_model("initial-exec")));
filch_signal filch_always_raised = 1;

void filch_frame_placeholder(void *payload, filch_frame *cursor) { (void)payload, (void)cursor; }

filch_signal *filch_frame_usual_signal(const filch_frame *frame) {
  /* A chunk's last frame always takes the slow path, since the next cursor is not `frame + 1`. */
  return frame == filch_chunk_of(frame)->last ? &filch_always_raised
                                              : &filch_chunk_of(frame)->slot->steal_request;
}

/* Aligned by hand: with aligned_alloc, glibc grows the heap for each deep job. */
static struct filch_chunk *allocate_chunk(size_t count) {
  const size_t alignment = alignof(struct filch_chunk);
  char *block = calloc(1, alignment + sizeof(struct filch_chunk) + count * sizeof(filch_frame));
  if (!block) return NULL;
  struct filch_chunk *chunk = (void *)(block + alignment - (uintptr_t)block % alignment);
  chunk->block = (void *)block;
  return chunk;
}

/* Returns the new chunk's first frame, or the spare frame if there is no memory. */
static filch_frame *add_chunk(struct filch_slot *slot, struct filch_chunk *below) {
  size_t base = below ? filch_frame_height(below->last) + 1 : 0;
  size_t count = !below ? MIN_CHUNK : base < MAX_CHUNK / GROWTH ? base * GROWTH : MAX_CHUNK;
  assert(count <= UINT16_MAX); /* it must fit `place` */
  struct filch_chunk *chunk = slot->bit.page ? allocate_chunk(count) : NULL;
  if (!chunk) return &slot->frames.spare[1];

  slot->may_have_grown = true;
  chunk->slot = slot;
  chunk->below = below;
  chunk->base = base;
  chunk->last = &chunk->frames[count - 1];
  for (filch_frame *frame = chunk->frames; frame <= chunk->last; frame++) {
    frame->place = (uint16_t)(frame - chunk->frames + 1);
    atomic_init(&frame->signal, filch_frame_usual_signal(frame));
  }
  if (below) {
    STORE(&below->above, chunk, RELEASE); /* to filch_frame_above */
  } else {
    atomic_init(&chunk->floor.run, filch_frame_placeholder);
    slot->frames.lowest = chunk;
    STORE(&slot->boundary, chunk->frames, RELEASE); /* the chunk, to forcing thieves */
  }
  return chunk->frames;
}

filch_frame *filch_frames_advance(filch_frame *frame) {
  filch_frame *above = filch_frame_above(frame);
  return above ? above : add_chunk(filch_chunk_of(frame)->slot, filch_chunk_of(frame));
}

static filch_frame *frame_below(filch_frame *frame) {
  if (frame != filch_chunk_of(frame)->frames) return frame - 1;
  return filch_chunk_of(frame)->below ? filch_chunk_of(frame)->below->last : NULL;
}

static bool is_in_use(const filch_frame *frame) { return LOAD(&frame->run, RELAXED) != NULL; }

/* The macros keep the cursor in a register. This walks as far as they have moved it since. */
filch_frame *filch_frames_search(struct filch_slot *slot) {
  struct filch_frames *frames = &slot->frames;
  if (!frames->lowest) return add_chunk(slot, NULL);
  filch_frame *frame = filch_chunk_of(frames->hint) ? frames->hint : frames->lowest->frames;
  for (filch_frame *below; (below = frame_below(frame)) && !is_in_use(below);) frame = below;
  while (filch_chunk_of(frame) && is_in_use(frame)) frame = filch_frames_advance(frame);
  return frame;
}

static void free_chunks(struct filch_chunk *chunk) {
  for (struct filch_chunk *above; chunk; chunk = above) {
    above = LOAD(&chunk->above, RELAXED);
    filch_rcu_defer_free(chunk->block);
  }
}

void filch_slot_init(struct filch_slot *slot, filch_pool *pool, struct filch_arena *arena,
                     struct filch_worker *worker) {
  atomic_init(&slot->steal_request, FILCH_REQUEST_PENDING);
  atomic_init(&slot->all_fence, !filch_barrier_works());
  slot->frames.hint = &slot->frames.spare[1];
  atomic_init(&slot->frames.hint->signal, &filch_always_raised);
  slot->pool = pool;
  slot->arena = arena;
  slot->worker = worker;
  filch_deque_init(&slot->forks, MIN_DEQUE, &filch_rcu);
  filch_deque_init(&slot->spawns, MIN_DEQUE, &filch_rcu);
}

void filch_slot_withdraw(struct filch_slot *slot) {
  if (!slot->is_advertised) return;
  filch_slot_request_steal(slot); /* so that the next fork advertises it again */
  slot->is_advertised = false;
  filch_bitmap_clear(slot->bit);
}

bool filch_slot_is_oversized(const struct filch_slot *slot) {
  return (slot->frames.lowest && LOAD(&slot->frames.lowest->above, RELAXED)) ||
         filch_deque_is_oversized(&slot->forks) || filch_deque_is_oversized(&slot->spawns);
}

void filch_slot_shrink(struct filch_slot *slot) {
  if (!filch_slot_is_oversized(slot)) return;
  if (slot->frames.lowest) {
    slot->frames.hint = slot->frames.lowest->frames;
    free_chunks(EXCHANGE(&slot->frames.lowest->above, NULL, RELAXED));
  }
  filch_deque_shrink(&slot->forks);
  filch_deque_shrink(&slot->spawns);
}

void filch_slot_release(struct filch_slot *slot) {
  filch_slot_withdraw(slot);
  STORE(&slot->boundary, NULL, RELAXED);
  free_chunks(slot->frames.lowest);
  slot->frames.lowest = NULL;
  slot->frames.hint = &slot->frames.spare[1];
  filch_deque_shrink(&slot->forks);
  filch_deque_shrink(&slot->spawns);
}
