#include "runtime/base/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "deque/atomics/atomics.h"

static FILCH_THREAD_LOCAL const char *last_error;
static FILCH_THREAD_LOCAL char message[160];

const char *filch_status_text(filch_status status) {
#define TEXT(name, text) text,
  static const char *const texts[] = {FILCH_STATUSES(TEXT)};
  return (size_t)status < sizeof texts / sizeof texts[0] ? texts[status] : "unknown status";
}

const char *filch_status_name(filch_status status) {
#define NAME(name, text) #name,
  static const char *const names[] = {FILCH_STATUSES(NAME)};
  return (size_t)status < sizeof names / sizeof names[0] ? names[status] : "unknown status";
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
