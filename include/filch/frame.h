/*
 * The inlined fast path of fork and join. Programs use it through <filch/task.h>, never directly.
 * runtime/fork/README.md explains the protocol.
 */
#ifndef FILCH_FRAME_H
#define FILCH_FRAME_H

#include <filch/base.h>
#include <filch/macros.h>
#include <filch/pool.h>

#ifdef __cplusplus
#include <atomic>
#define FILCH_ATOMIC_(type) std::atomic<type>
#define FILCH_STD_(name) std::name
#else
#include <stdatomic.h>
#define FILCH_ATOMIC_(type) _Atomic(type)
#define FILCH_STD_(name) name
#endif

#define FILCH_INLINE_ static inline __attribute__((always_inline, unused))

/** The most that a task's arguments together, or its result, may occupy. */
#define FILCH_FRAME_BYTES 80

typedef struct filch_frame filch_frame;

/** Runs a task on the arguments in `payload`, and leaves the result there. It forks at `cursor`. */
typedef void filch_frame_fn(void *payload, filch_frame *cursor);

/** While a signal is raised, forks and joins of the frames that point to it take the slow path. */
typedef FILCH_ATOMIC_(unsigned) filch_signal;

/** One fork. Each thread has a stack of these; its cursor is the first free one. */
struct filch_frame {
  FILCH_ATOMIC_(filch_frame_fn *) run;      /* NULL while free; the owner writes it */
  FILCH_ATOMIC_(filch_signal *) signal;     /* the owner's steal request, or an always raised one */
  unsigned char payload[FILCH_FRAME_BYTES]; /* the arguments, then the result if it was stolen */

  /* The rest is the library's. Whoever publishes or claims a fork sets its parent and context. */
  FILCH_ATOMIC_(uintptr_t) state;      /* who has the fork; the owner and thieves write it */
  FILCH_ATOMIC_(filch_frame *) parent; /* the stolen frame under which this one was forked */
  FILCH_ATOMIC_(uint32_t) depth;       /* how many parents it has */
  uint16_t place;                      /* in its chunk, from 1, or 0 in none; never changes */
  bool has_default_float_mode;         /* spares a thief a look at the context */
  const struct filch_context *context; /* what it was forked in */
};

/*
 * Programs have `run`, `signal`, `payload` and the frame's size compiled in. The library defines a
 * symbol that is named after that layout and each task refers to it, so a mismatch fails to link or
 * load. It is data, since a missing function is noticed only when it is called. Raise the number
 * whenever the assertion or the inline functions' protocol changes.
 */
#define FILCH_FRAME_LAYOUT_NUMBER_ 1
#define FILCH_FRAME_LAYOUT_                                                   \
  FILCH_PASTE_(FILCH_PASTE_(filch_frame_layout_, FILCH_FRAME_LAYOUT_NUMBER_), \
               FILCH_PASTE_(_payload_, FILCH_FRAME_BYTES))
FILCH_API const char FILCH_FRAME_LAYOUT_;
FILCH_STATIC_ASSERT_(offsetof(filch_frame, run) == 0 &&
                         offsetof(filch_frame, signal) == sizeof(void *) &&
                         offsetof(filch_frame, payload) == 2 * sizeof(void *) &&
                         sizeof(filch_frame) == 5 * sizeof(void *) + 8 + FILCH_FRAME_BYTES,
                     "filch_frame does not have the layout that FILCH_FRAME_LAYOUT_ names");

/** The slow path of a fork. Returns the next cursor. */
FILCH_API __attribute__((cold)) filch_frame *filch_frame_forked(filch_frame *frame);

/** The slow path of a join. Returns true if another thread ran the fork, once it has. */
FILCH_API __attribute__((cold)) bool filch_frame_joined(filch_frame *frame);

/** Calls `root` on the calling thread, as a member of `pool`. */
FILCH_API void filch_frame_enter(filch_pool *pool, filch_frame_fn *root, void *payload);

/* Only the compiler is fenced. A thief that needs `run` stored before this load uses membarrier. */
FILCH_INLINE_ bool filch_frame_is_signalled(filch_frame *frame) {
  FILCH_STD_(atomic_signal_fence)(FILCH_STD_(memory_order_seq_cst));
  filch_signal *signal = atomic_load_explicit(&frame->signal, FILCH_STD_(memory_order_relaxed));
  return __builtin_expect(atomic_load_explicit(signal, FILCH_STD_(memory_order_relaxed)) != 0, 0);
}

/** Forks `frame`, whose payload is filled in, and returns the next cursor. */
FILCH_INLINE_ filch_frame *filch_frame_fork(filch_frame *frame, filch_frame_fn *run) {
  /* Releases the payload to a forced steal's acquire of `run`. */
  atomic_store_explicit(&frame->run, run, FILCH_STD_(memory_order_release));
  return filch_frame_is_signalled(frame) ? filch_frame_forked(frame) : frame + 1;
}

/** Joins `frame`. True: its payload holds the result. False: the caller must run the fork. */
FILCH_INLINE_ bool filch_frame_join(filch_frame *frame) {
  atomic_store_explicit(&frame->run, (filch_frame_fn *)0, FILCH_STD_(memory_order_relaxed));
  return filch_frame_is_signalled(frame) && filch_frame_joined(frame);
}

#endif
