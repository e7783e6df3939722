#include "runtime/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local const char *last_error;
static _Thread_local char message[160];

const char *filch_status_text(filch_status status) {
#define TEXT(name, text) text,
  static const char *const texts[] = {FILCH_STATUSES(TEXT)};
  return (size_t)status < sizeof texts / sizeof texts[0] ? texts[status] : "unknown status";
}

const char *filch_last_error(void) { return last_error ? last_error : ""; }

filch_status filch_fail(filch_status status) {
  last_error = filch_status_text(status);
  return status;
}

filch_status filch_fail_because(filch_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  last_error = message;
  return status;
}

filch_status filch_check_size(size_t size, size_t known_size, const char *name, const char *init) {
  if (size == known_size) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "%s.size is %zu, not %zu: start from %s", name, size,
                            known_size, init);
}

filch_status filch_copy_config(void *whole, const void *given, size_t first_size,
                               const char *init) {
  if (!given) return FILCH_OK;
  size_t size = *(const size_t *)given, known_size = *(size_t *)whole;
  filch_status status =
      size == first_size ? FILCH_OK : filch_check_size(size, known_size, "config", init);
  if (!status) memcpy((size_t *)whole + 1, (const size_t *)given + 1, size - sizeof size);
  return status;
}
