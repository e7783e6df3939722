/* A pool to try, as the command line of the runner that provides it. */
#ifndef BENCH_LATENCY_CONTENDER_H
#define BENCH_LATENCY_CONTENDER_H

#include <filch/filch.h>
#include <jansson.h>

typedef struct {
  json_t *name;      /* a string */
  json_t *settings;  /* a string for an executor, otherwise NULL */
  json_t *arguments; /* an array of strings */
  bool is_jdk;
  bool is_users; /* from --pool */
} contender;

static inline const char *contender_name(const contender *of) {
  return json_string_value(of->name);
}

/* `kind` is common, common-no-watch or common-declared. */
contender contender_common(const char *kind, unsigned workers);
contender contender_thread_per_task(void);
contender contender_jdk_common(unsigned workers);

/* From "[NAME:] SETTINGS", or the name of a built-in pool. Exits with a message on bad input. */
contender contender_parse(const char *text, unsigned workers);

/* The ThreadPoolExecutor with an executor's settings. False if the JDK has no such settings. */
bool contender_jdk_twin(const contender *executor, contender *twin);

void contender_release(contender *self);

#endif
