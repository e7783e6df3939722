/* What every filch header shares: linkage, statuses and the unit of time. */
#ifndef FILCH_BASE_H
#define FILCH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FILCH_DATA_ extern "C" __attribute__((visibility("default")))
#else
#define FILCH_DATA_ extern __attribute__((visibility("default")))
#endif

/* The library's frames stop exceptions, so link-time optimisation must keep them apart. */
#define FILCH_API FILCH_DATA_ __attribute__((noinline))

/*
 * A struct that begins with its `size` only grows at its end. For a program built with older
 * headers, the fields that it lacks take their defaults and are never written. A size that is below
 * the first release's, or above the library's, gives `FILCH_INVALID`.
 *
 * This marks a new field that would otherwise lie in the last release's trailing padding.
 */
#define FILCH_PAST_PADDING_ __attribute__((aligned(sizeof(size_t))))

/** Times are `int64_t` nanoseconds on the monotonic clock. This one never comes. */
#define FILCH_FOREVER INT64_MAX

/** Units of time, as in `250 * FILCH_MILLISECONDS`. */
#define FILCH_MICROSECONDS INT64_C(1000)
#define FILCH_MILLISECONDS INT64_C(1000000)
#define FILCH_SECONDS INT64_C(1000000000)

/** The time now, for calls that take a deadline. */
FILCH_API int64_t filch_now(void);

/** Every status with its text. New ones go at the end, so numbers never change. */
#define FILCH_STATUSES(X)                                         \
  X(FILCH_OK, "success")                                          \
  X(FILCH_INVALID, "invalid argument")                            \
  X(FILCH_NO_MEMORY, "out of memory")                             \
  X(FILCH_NO_THREAD, "a thread could not be started")             \
  X(FILCH_SHUT_DOWN, "shut down, and taking no new work")         \
  X(FILCH_WOULD_DEADLOCK, "the caller would wait for itself")     \
  X(FILCH_REJECTED, "no room for the task")                       \
  X(FILCH_TIMED_OUT, "the wait timed out")                        \
  X(FILCH_CANCELLED, "cancelled")                                 \
  X(FILCH_TASK_FAILED, "the task returned an error")              \
  X(FILCH_INTERRUPTED, "the calling task has been asked to stop") \
  X(FILCH_DISCARDED, "discarded by the rejection policy")         \
  X(FILCH_EXPIRED, "the future's timeout ran out")                \
  X(FILCH_ABANDONED, "the promise was released unfulfilled")      \
  X(FILCH_ALREADY_SETTLED, "the future has settled already")      \
  X(FILCH_NO_DESCRIPTOR, "a file descriptor could not be opened") \
  X(FILCH_INHERITED, "the object belongs to the process that forked this one")

#define FILCH_STATUS_NAME_(name, text) name,
/** What the library says of a call. Only `FILCH_OK` is zero. */
typedef enum filch_status { FILCH_STATUSES(FILCH_STATUS_NAME_) } filch_status;

/** A static description of `status`. Any thread; never NULL. */
FILCH_API const char *filch_status_text(filch_status status);

/** Its name in the source, such as "FILCH_OK", or "unknown status". Any thread; a static text. */
FILCH_API const char *filch_status_name(filch_status status);

/**
 * Right after a call has failed: why, naming the field or argument at fault, as in "config.workers
 * is 99999, above the limit of 32767". The text is the calling thread's, and later calls may
 * replace it. It is empty before the first failure.
 */
FILCH_API const char *filch_last_error(void);

#endif
