/* Telling the caller why a call failed. */
#ifndef FILCH_RUNTIME_BASE_STATUS_H
#define FILCH_RUNTIME_BASE_STATUS_H

#include <filch/base.h>

/* Both set the text of filch_last_error(), and return `status`. The first uses the status's own. */
filch_status filch_fail(filch_status status);
__attribute__((format(printf, 2, 3))) filch_status filch_fail_because(filch_status status,
                                                                      const char *format, ...);

/* Fails for a NULL argument. */
static inline filch_status filch_fail_null(const char *argument) {
  filch_fail_because(FILCH_INVALID, "%s is NULL", argument);
  return FILCH_INVALID;
}

#define INVALID(...) filch_fail_because(FILCH_INVALID, __VA_ARGS__)

#endif
