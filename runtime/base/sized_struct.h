/*
 * The rule for every public struct that begins with its `size`. Such a struct only grows at its
 * end, so a program that was built with older headers passes a prefix of ours. The fields that it
 * lacks take their defaults on the way in, and are not written on the way out.
 *
 * A new field must lie beyond the last release's sizeof, since that release's programs leave junk
 * in their trailing padding. tests/abi checks it.
 */
#ifndef FILCH_RUNTIME_BASE_SIZED_STRUCT_H
#define FILCH_RUNTIME_BASE_SIZED_STRUCT_H

#include "runtime/base/status.h"

struct filch_sized_struct {
  const void *defaults;
  size_t size, first_size;
  const char *name, *init; /* of the argument and its initialiser, for the message */
};

/* At file scope. `last` is the last field of the smallest `type` that a release has taken. */
/* NOLINTBEGIN(*-macro-parentheses) */
#define FILCH_SIZED_STRUCT(name, type, init, last) \
  { &(const type)init, sizeof(type), FILCH_SIZE_THROUGH(type, last), name, #init }
/* NOLINTEND(*-macro-parentheses) */
#define FILCH_SIZE_THROUGH(type, last)                                                   \
  ((offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)) + _Alignof(type) - 1) & \
   -_Alignof(type))

/* Fills `whole` from a caller's struct, or with the defaults for NULL. Refuses an unknown size. */
filch_status filch_sized_read(const struct filch_sized_struct *kind, const void *given,
                              void *whole);

/* For hot paths: it copies into `room` only for another size than ours. NULL if that is refused. */
static inline const void *filch_sized_view(const struct filch_sized_struct *kind, const void *given,
                                           void *room) {
  if (!given) return kind->defaults;
  if (__builtin_expect(*(const size_t *)given == kind->size, 1)) return given;
  return filch_sized_read(kind, given, room) ? NULL : room;
}

/* Fills a caller's struct from `whole`, as far as its size. Refuses an unknown size. */
filch_status filch_sized_write(const struct filch_sized_struct *kind, void *given,
                               const void *whole);

#endif
