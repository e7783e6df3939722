/* Snapshots in Prometheus's text format. No number goes through %f, which follows the locale. */
#include <inttypes.h>
#include <stdlib.h>

#include "executor/monitor/metrics.h"
#include "runtime/base/status.h"
#include "runtime/base/text.h"
#include "runtime/os/clock.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum pools { EVERY_POOL, EXECUTORS };

#define FAMILY(type, name, field, pools, help) \
  { name, type, help, pools, offsetof(filch_metrics, field), sizeof(((filch_metrics *)0)->field) }
#define GAUGE(name, ...) FAMILY("gauge", name, __VA_ARGS__)
#define COUNTER(name, ...) FAMILY("counter", name "_total", __VA_ARGS__)
#define HISTOGRAM(name, ...) FAMILY("histogram", name "_seconds", __VA_ARGS__)

static const struct family {
  const char *name, *type, *help;
  enum pools pools;
  size_t offset, size; /* of its field */
} families[] = {
    GAUGE("threads", threads, EVERY_POOL, "Worker threads, spares included."),
    GAUGE("core_threads", core_threads, EVERY_POOL, "The core size."),
    GAUGE("max_threads", max_threads, EVERY_POOL, "The maximum size."),
    GAUGE("largest_threads", largest_threads, EVERY_POOL, "The most threads there have been."),
    GAUGE("busy_threads", busy_threads, EVERY_POOL, "Threads that are running a task."),
    GAUGE("blocked_threads", blocked_threads, EVERY_POOL, "Busy threads known to be blocked."),
    GAUGE("spare_threads", spares, EVERY_POOL, "Threads added for blocked ones."),
    GAUGE("max_spare_threads", max_spares, EVERY_POOL, "The cap on spares."),
    GAUGE("queued_tasks", queued, EVERY_POOL, "Tasks waiting in the queue."),
    GAUGE("queue_capacity", queue_capacity, EVERY_POOL, "Tasks that the queue can hold."),
    GAUGE("scheduled_tasks", scheduled, EXECUTORS, "Delayed and periodic tasks not yet ended."),
    COUNTER("tasks_started", started, EVERY_POOL, "Tasks from outside that a worker has taken."),
    /* It falls when a task is dropped, which a counter must not. */
    GAUGE("submitted_tasks", submitted, EXECUTORS, "Tasks accepted and not dropped since."),
    COUNTER("tasks_completed", completed, EXECUTORS, "Tasks that a worker has run."),
    COUNTER("tasks_failed", failed, EXECUTORS, "Runs that returned an error."),
    COUNTER("tasks_rejected", rejected, EXECUTORS, "Tasks that met the rejection policy."),
    COUNTER("steals", steals, EVERY_POOL, "Forks and tasks taken from other threads."),
    COUNTER("sleeps", sleeps, EVERY_POOL, "Times a worker slept for lack of work."),
    COUNTER("spare_cap_hits", spare_cap_hits, EVERY_POOL, "Times the cap denied a spare."),
    HISTOGRAM("queue_wait", queue_wait, EVERY_POOL, "Time until a task is taken, sampled."),
    HISTOGRAM("run_time", run_time, EVERY_POOL, "Time that a task runs for, sampled."),
};

/* The length of the UTF-8 character that `bytes` begins with, or 0 if there is none. */
static int character_length(const unsigned char *bytes) {
  static const uint32_t min[] = {0, 0, 0x80, 0x800, 0x10000};
  if (bytes[0] < 0x80) return 1;
  int length = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
  if (bytes[0] < 0xc0 || length == 0) return 0;
  uint32_t code = bytes[0] & (0x7fU >> length);
  for (int i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (bytes[i] & 0x3fU);
  }
  bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= min[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

/* Has room for a name of nothing but invalid bytes. */
struct labels {
  char text[FILCH_MAX_NAME_LENGTH * sizeof REPLACEMENT_CHARACTER + 32];
};

static struct labels labels_of(const filch_metrics *metrics) {
  struct labels labels;
  struct filch_text text = filch_text_begin(labels.text, sizeof labels.text);
  filch_text_add(&text, "pool=\"");
  for (const char *at = metrics->name; *at;) {
    int length = character_length((const unsigned char *)at);
    if (length == 0) {
      filch_text_add(&text, REPLACEMENT_CHARACTER);
    } else if (*at == '\n' || *at == '"' || *at == '\\') {
      filch_text_add(&text, "\\%c", *at == '\n' ? 'n' : *at);
    } else {
      filch_text_add(&text, "%.*s", length, at);
    }
    at += length ? length : 1;
  }
  filch_text_add(&text, "\",id=\"%u\"", metrics->id);
  return labels;
}

static void add_seconds(struct filch_text *text, double nanoseconds) {
  uint64_t whole = (uint64_t)(nanoseconds / (double)SECONDS);
  double rest = nanoseconds - (double)whole * (double)SECONDS;
  uint64_t fraction = rest > 0 && rest < (double)SECONDS ? (uint64_t)rest : 0;
  filch_text_add(text, "%" PRIu64, whole);
  if (fraction == 0) return;
  int digits = 9;
  for (; fraction % 10 == 0; fraction /= 10) digits--;
  filch_text_add(text, ".%0*" PRIu64, digits, fraction);
}

static void add_histogram(struct filch_text *text, const char *name, const char *labels,
                          const filch_histogram *histogram) {
  uint64_t within = 0;
  for (unsigned i = 0; i < FILCH_HISTOGRAM_BUCKETS; i++) {
    filch_text_add(text, "filch_%s_bucket{%s,le=\"", name, labels);
    if (filch_histogram_bound(i) == FILCH_FOREVER) {
      filch_text_add(text, "+Inf");
    } else {
      add_seconds(text, (double)filch_histogram_bound(i));
    }
    within += histogram->buckets[i];
    filch_text_add(text, "\"} %" PRIu64 "\n", within);
  }
  filch_text_add(text, "filch_%s_sum{%s} ", name, labels);
  add_seconds(text, histogram->sum_ns);
  filch_text_add(text, "\nfilch_%s_count{%s} %" PRIu64 "\n", name, labels, within);
}

static void add_series(struct filch_text *text, const struct family *family,
                       const filch_metrics *metrics) {
  struct labels labels = labels_of(metrics);
  const void *field = (const char *)metrics + family->offset;
  if (family->size == sizeof(filch_histogram)) {
    add_histogram(text, family->name, labels.text, field);
    return;
  }
  filch_text_add(text, "filch_%s{%s} ", family->name, labels.text);
  if (field == &metrics->queue_capacity && metrics->queue_capacity == FILCH_UNBOUNDED) {
    filch_text_add(text, "+Inf\n");
  } else {
    bool is_narrow = family->size == sizeof(unsigned);
    filch_text_add(text, "%" PRIu64 "\n",
                   is_narrow ? *(const unsigned *)field : *(const uint64_t *)field);
  }
}

/* Like snprintf. */
static size_t print(const filch_metrics *all, size_t count, char *buffer, size_t size) {
  struct filch_text text = filch_text_begin(buffer, size);
  for (size_t i = 0; i < sizeof families / sizeof families[0]; i++) {
    const struct family *family = &families[i];
    filch_text_add(&text, "# HELP filch_%s %s\n# TYPE filch_%s %s\n", family->name, family->help,
                   family->name, family->type);
    for (size_t pool = 0; pool < count; pool++) {
      if (family->pools == EVERY_POOL || all[pool].is_executor) {
        add_series(&text, family, &all[pool]);
      }
    }
  }
  return text.length;
}

filch_status filch_metrics_prometheus(char **text) {
  if (!text) return filch_fail_null("text");
  filch_metrics *all;
  size_t count;
  filch_status status = filch_metrics_collect(&all, &count);
  if (status) return status;
  size_t size = print(all, count, NULL, 0) + 1;
  char *buffer = malloc(size);
  if (buffer) {
    print(all, count, buffer, size);
    *text = buffer;
  }
  free(all);
  return buffer ? FILCH_OK : filch_fail(FILCH_NO_MEMORY);
}
