#include <err.h>
#include <jansson.h>

#include "bench/common/values.h"
#include "bench/driver/figures.h"
#include "bench/driver/report.h"

/* A figure that does not exist is left out, as json_real refuses NaN. */
static json_t *describe_ratios(const trial *in, const entry *of, const char *metric) {
  json_t *ratios = json_object();
  for (const entry *each = in->entries; each < in->entries + in->entry_count; each++) {
    if (!is_rival(of, each)) continue;
    json_object_set_new(ratios, each->runner->name, json_real(advantage(of, each, metric)));
  }
  return ratios;
}

static json_t *describe_metric(const trial *in, const entry *of, const char *metric) {
  bool compared = of->runner->role == ROLE_FILCH;
  const entry *serial = compared ? serial_baseline(in, of) : NULL;
  const entry *peer = compared ? best_peer(in, of, metric) : NULL;
  figure own = figure_of(of, metric);
  json_t *described = json_object();
  json_object_set_new(described, "median", json_real(own.median));
  json_object_set_new(described, "spread", json_real(own.spread));
  json_object_set(described, "samples", json_object_get(of->samples, metric));
  json_object_set_new(described, "vs_serial", json_real(advantage(of, serial, metric)));
  json_object_set_new(described, "vs_best_peer", json_real(advantage(of, peer, metric)));
  if (peer) json_object_set_new(described, "best_peer", json_string(peer->runner->name));
  if (peer) json_object_set_new(described, "vs_peers", describe_ratios(in, of, metric));
  return described;
}

static json_t *describe_entry(const trial *in, const entry *of) {
  json_t *metrics = json_object();
  const char *metric = NULL;
  json_t *samples = NULL;
  json_object_foreach(of->samples, metric, samples) {
    json_object_set_new(metrics, metric, describe_metric(in, of, metric));
  }
  return json_pack("{ss ss si ss so}", "role", role_names[of->runner->role], "name",
                   of->runner->name, "threads", (int)of->threads, "state", state_names[of->state],
                   "metrics", metrics);
}

static json_t *describe_trial(const trial *of) {
  json_t *results = json_array();
  for (const entry *each = of->entries; each < of->entries + of->entry_count; each++) {
    if (each->state != ENTRY_ABSENT) json_array_append_new(results, describe_entry(of, each));
  }
  return json_pack("{ss ss sI sI so}", "suite", of->workload->suite, "name", of->workload->name,
                   "size", (json_int_t)of->size, "answer", (json_int_t)of->answer, "results",
                   results);
}

void print_json(const trial *trials, size_t count) {
  json_t *workloads = json_array();
  for (size_t i = 0; i < count; i++) json_array_append_new(workloads, describe_trial(&trials[i]));
  json_t *report =
      json_pack("{sf so}", "cap_seconds", trials->options->cap_seconds, "workloads", workloads);
  print_report(report);
}
