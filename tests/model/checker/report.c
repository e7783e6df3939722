#include "tests/model/checker/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/model/checker/threads.h"
#include "tests/support/check.h"

static struct event {
  const char *what;
  const struct model_site *site;
  const void *address;
  uint64_t value;
  int thread;
} events[2048];
static size_t event_count;
static char failure[640];

const struct model_site *report_latest_sites[MODEL_THREADS];

const char *report_file(const struct model_site *site) {
  if (strstr(site->file, "filch/frame.h")) return "include/filch/frame.h";
  return site->file + (strncmp(site->file, "./", 2) == 0 ? 2 : 0);
}

void report_reset(void) {
  event_count = 0;
  failure[0] = '\0';
  for (int i = 0; i < MODEL_THREADS; i++) report_latest_sites[i] = NULL;
}

void report_event(const char *what, const struct model_site *site, const void *address,
                  uint64_t value) {
  events[event_count++ % LENGTH(events)] =
      (struct event){what, site, address, value, threads_running};
}

static void keep_first(const char *format, va_list arguments) {
  if (!failure[0]) vsnprintf(failure, sizeof failure, format, arguments);
}

void report_failure(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  keep_first(format, arguments);
  va_end(arguments);
}

void model_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  keep_first(format, arguments);
  va_end(arguments);
  threads_abandon_execution();
}

const char *report_text(void) { return failure[0] ? failure : NULL; }

void model_print_steps(void) {
  size_t first = event_count > LENGTH(events) ? event_count - LENGTH(events) : 0;
  for (size_t i = first; i < event_count; i++) {
    const struct event *event = &events[i % LENGTH(events)];
    const struct model_site *site = event->site;
    fprintf(stderr, "%5zu T%d %s", i, event->thread, event->what);
    if (site) fprintf(stderr, " %s", site->object);
    if (event->address) fprintf(stderr, " @%05" PRIxPTR, (uintptr_t)event->address & 0xfffff);
    if (site || event->value) fprintf(stderr, " = %#" PRIx64, event->value);
    if (site) fprintf(stderr, "  %s %s:%u", site->function, report_file(site), site->line);
    fputc('\n', stderr);
  }
}
