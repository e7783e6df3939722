#include "bench/runner/reply.h"

#include <jansson.h>
#include <stdio.h>

#include "bench/runner/contender.h"

static json_t *reply;

static void add(const char *key, json_t *value) {
  if (!reply) reply = json_object();
  json_object_set_new(reply, key, value);
}

void bench_report(const char *metric, double value) { add(metric, json_real(value)); }

void reply_finish(int64_t answer) {
  add("answer", json_integer(answer));
  json_dumpf(reply, stdout, JSON_COMPACT);
  putchar('\n');
  json_object_clear(reply);
}
