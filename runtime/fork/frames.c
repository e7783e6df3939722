#include "runtime/fork/frames.h"

#include <stdlib.h>

#include "runtime/fork/slot.h"
#include "runtime/rcu/rcu.h"

/* Chunks grow fast, because each one that is freed leaves a page or two resident in the heap. */
#define GROWTH 8
#define MIN_CHUNK CAPACITY(96, 3)
#define MAX_CHUNK CAPACITY(8192, 4)

filch_signal filch_always_raised = 1;

void filch_frame_placeholder(void *payload, filch_frame *cursor) { (void)payload, (void)cursor; }

static filch_frame *spare_frame(struct filch_frames *frames) { return &frames->spare[1]; }

void filch_frames_init(struct filch_frames *frames) {
  frames->lowest = NULL;
  frames->hint = spare_frame(frames);
  atomic_init(&frames->hint->signal, &filch_always_raised);
}

filch_signal *filch_frame_home(const filch_frame *frame) {
  /* The cursor after a chunk's last frame is not the next address. */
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

/* Returns the new chunk's first frame. */
static filch_frame *add_chunk(struct filch_slot *slot, struct filch_chunk *below) {
  size_t base = below ? filch_frame_height(below->last) + 1 : 0;
  size_t count = !below ? MIN_CHUNK : base < MAX_CHUNK / GROWTH ? base * GROWTH : MAX_CHUNK;
  struct filch_chunk *chunk = slot->bit.page ? allocate_chunk(count) : NULL;
  if (!chunk) return spare_frame(&slot->frames);

  slot->may_have_grown = true;
  chunk->slot = slot;
  chunk->below = below;
  chunk->base = base;
  chunk->last = &chunk->frames[count - 1];
  for (filch_frame *frame = chunk->frames; frame <= chunk->last; frame++) {
    frame->place = (uint16_t)(frame - chunk->frames + 1);
    atomic_init(&frame->signal, filch_frame_home(frame));
  }
  if (below) {
    STORE(&below->above, chunk, RELEASE); /* to filch_frame_above */
  } else {
    atomic_init(&chunk->floor.run, filch_frame_placeholder);
    slot->frames.lowest = chunk;
    STORE(&slot->boundary, chunk->frames, RELEASE); /* to forcing thieves */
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

bool filch_frames_are_oversized(const struct filch_frames *frames) {
  return frames->lowest && LOAD(&frames->lowest->above, RELAXED);
}

static void free_chunks(struct filch_chunk *chunk) {
  while (chunk) {
    struct filch_chunk *above = LOAD(&chunk->above, RELAXED);
    filch_rcu_defer_free(chunk->block);
    chunk = above;
  }
}

void filch_frames_shrink(struct filch_frames *frames) {
  if (!frames->lowest) return;
  frames->hint = frames->lowest->frames;
  free_chunks(EXCHANGE(&frames->lowest->above, NULL, RELAXED));
}

void filch_frames_release(struct filch_slot *slot) {
  STORE(&slot->boundary, NULL, RELAXED);
  free_chunks(slot->frames.lowest);
  filch_frames_init(&slot->frames);
}
