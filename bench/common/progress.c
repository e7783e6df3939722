#include "bench/common/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void progress_clear(void) {
  if (isatty(STDERR_FILENO)) (void)fputs("\r\033[K", stderr);
}

void progress_show(const char *format, ...) {
  if (!isatty(STDERR_FILENO)) return;
  progress_clear();
  va_list values;
  va_start(values, format);
  vfprintf(stderr, format, values);
  va_end(values);
}
