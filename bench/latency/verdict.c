#include <inttypes.h>
#include <math.h>

#include "bench/common/values.h"
#include "bench/latency/report.h"

#define TIE 1.05

static size_t lost(const run *of) { return of->summary.rejected + of->summary.unfinished; }

/* Infinite if all those tasks were rejected. */
static double p99(const run *of, task_class judged) {
  double ms = latency_at(&of->summary.end_to_end[judged], 0.99);
  return isnan(ms) ? INFINITY : ms;
}

const run *best_run(const comparison *of, bool users_only) {
  task_class judged = comparison_judged(of);
  const run *fastest = NULL;
  for (const run *each = of->runs; each < of->runs + of->run_count; each++) {
    if (users_only && !each->pool.is_users) continue;
    if (!fastest || lost(each) < lost(fastest) ||
        (lost(each) == lost(fastest) && p99(each, judged) < p99(fastest, judged))) {
      fastest = each;
    }
  }
  const run *best = fastest;
  for (const run *each = of->runs; fastest && each < of->runs + of->run_count; each++) {
    if (users_only && !each->pool.is_users) continue;
    bool ties = lost(each) == lost(fastest) && p99(each, judged) <= TIE * p99(fastest, judged);
    if (ties && each->cost.peak_threads < best->cost.peak_threads) best = each;
  }
  return best;
}

static json_t *praise(const comparison *in, const run *best, const char *among) {
  task_class judged = comparison_judged(in);
  double ms = p99(best, judged);
  char losses[64] = "none rejected";
  if (lost(best)) snprintf(losses, sizeof losses, "%zu rejected or unfinished", lost(best));
  return json_sprintf(
      "%s, \"%s\" did best: 99%% of %s tasks took at most %.*f ms, with %s, at a "
      "cost of %" PRId64 " thread%s and %.0f ms of CPU time.",
      among, contender_name(&best->pool), class_names[judged], decimals_for(ms), ms, losses,
      best->cost.peak_threads, best->cost.peak_threads == 1 ? "" : "s", in_ms(best->cost.cpu));
}

json_t *verdict(const comparison *of) {
  const run *best = best_run(of, false);
  if (best->summary.completed == 0) return json_string("No pool finished a task in time.");
  json_t *overall = praise(of, best, "Of all the pools");
  const run *users_best = best_run(of, true);
  if (!users_best || best->pool.is_users) return overall;

  json_t *users = praise(of, users_best, "Of your settings");
  json_t *both = json_sprintf("%s\n%s", json_string_value(overall), json_string_value(users));
  json_decref(overall);
  json_decref(users);
  return both;
}
