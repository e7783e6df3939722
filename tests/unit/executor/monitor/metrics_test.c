// Snapshots, the list of pools, and Prometheus text.
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/random.h"
#include "tests/support/snapshots.h"
#include "tests/support/threads.h"

Test(metrics, an_executor_shows_its_sizes_and_counters_while_it_is_busy) {
  filch_executor *executor = executor_sized(2, 3, 4);
  probes[1].error = 5;
  cr_assert_eq(submit_held_probes(executor, 1, 12), 7);
  AWAIT(metrics_of(executor).started == 3);
  filch_metrics metrics = metrics_of(executor);
  cr_assert_str_eq(metrics.name, WORKER_NAME);
  cr_assert(metrics.is_executor);
  cr_assert(metrics.core_threads == 2 && metrics.max_threads == 3 && metrics.queue_capacity == 4);
  cr_assert(metrics.threads == 3 && metrics.largest_threads == 3 && metrics.busy_threads == 3);
  cr_assert(metrics.queued == 4 && metrics.submitted == 7 && metrics.rejected == 5);
  cr_assert(metrics.completed == 0 && metrics.run_time.count == 0);

  release_all_probes();
  AWAIT(metrics_of(executor).completed == 7);
  await_all_idle(executor);
  AWAIT(metrics_of(executor).sleeps >= 3);
  metrics = metrics_of(executor);
  cr_assert(metrics.started == 7 && metrics.failed == 1 && metrics.busy_threads == 0);
  cr_assert(metrics.queue_wait.count == 7 && metrics.run_time.count == 7);
  finish_probes(executor);
}

Test(metrics, a_pool_shows_its_steals) {
  filch_pool *pool = pool_of(3);
  check_threads_meet(pool, 4);
  filch_metrics metrics = metrics_of_pool(pool);
  cr_assert(!metrics.is_executor && metrics.threads == 3 && metrics.max_threads == 3);
  cr_assert_geq(metrics.steals, 6);
  cr_assert_eq(metrics.steals, pool_counters(pool).steals);
  CHECK_OK(filch_pool_destroy(pool));
}

static void block_on(void *latch) {
  filch_blocking_begin();
  latch_wait(latch);
  filch_blocking_end();
}

Test(metrics, a_pool_shows_its_spares_and_that_it_met_their_cap) {
  filch_pool *pool = pool_of(1);
  CHECK_OK(filch_pool_set_spares(pool, 2, false));
  struct latch hold = {1};
  for (int i = 0; i < 4; i++) CHECK_OK(filch_spawn(pool, block_on, &hold));
  AWAIT(metrics_of_pool(pool).spare_cap_hits > 0);
  filch_metrics metrics = metrics_of_pool(pool);
  cr_assert(metrics.spares == 2 && metrics.max_spares == 2 && metrics.threads == 3);
  cr_assert(metrics.blocked_threads == 3 && metrics.queued == 1);
  latch_arrive(&hold);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(metrics, the_common_pool_and_the_common_executor_are_one) {
  cr_assert(!metrics_of_pool(NULL).is_executor);
  complete_probe(NULL, 'A');
  AWAIT(metrics_of_pool(NULL).completed == 1);
  cr_assert_eq(metrics_of(NULL).id, metrics_of_pool(NULL).id);
  cr_assert_str_eq(metrics_of(NULL).name, "filch-common");
}

Test(metrics, quantiles_interpolate_within_a_bucket) {
  filch_histogram histogram = {.count = 100, .buckets = {[3] = 50, [13] = 49, [28] = 1}};
  cr_assert(filch_histogram_bound(0) == 100 && filch_histogram_bound(13) == 2 * MILLISECOND);
  cr_assert(filch_histogram_bound(28) == FILCH_FOREVER);
  cr_assert(filch_histogram_bound(99) == FILCH_FOREVER);
  cr_assert_eq(filch_histogram_quantile(&histogram, -1), 500);
  cr_assert_eq(filch_histogram_quantile(&histogram, 0.25), 750);
  cr_assert_eq(filch_histogram_quantile(&histogram, 0.99), 2 * MILLISECOND);
  cr_assert_eq(filch_histogram_quantile(&histogram, 7), 100 * SECOND);
  cr_assert_eq(filch_histogram_quantile(&(filch_histogram){0}, 0.5), 0);
}

static void append_name(void *list, const filch_metrics *metrics) {
  sprintf(strchr(list, '\0'), "%u:%s ", metrics->id, metrics->name);
}

static const char *listed(void) {
  static char list[200];
  list[0] = '\0';
  CHECK_OK(filch_metrics_each(append_name, list));
  return list;
}

Test(metrics, the_list_follows_creation_renaming_and_destruction) {
  cr_assert_str_eq(listed(), "");
  filch_executor *first = executor_named("first");
  filch_pool *pool = pool_of(1);
  filch_executor *third = executor_named(NULL);
  cr_assert_str_eq(listed(), "1:first 2:worker 3:filch-exec ");
  CHECK_OK(filch_pool_destroy(pool));
  filch_executor_config config = config_in_force(third);
  config.name = "third";
  CHECK_OK(filch_executor_reconfigure(third, &config));
  cr_assert_str_eq(listed(), "1:first 3:third ");
  filch_common_pool();
  CHECK_OK(filch_executor_destroy(first));
  cr_assert_str_eq(listed(), "2:filch-common 3:third ");
  CHECK_OK(filch_executor_destroy(third));
}

static void destroy_next(void *context, const filch_metrics *metrics) {
  filch_executor **executors = context;
  CHECK_OK(filch_executor_destroy(executors[2 - metrics->id]));
}

Test(metrics, a_visitor_may_destroy_what_it_has_yet_to_be_shown) {
  filch_executor *executors[2];
  for (size_t i = 0; i < 2; i++) executors[i] = executor_named("doomed");
  CHECK_OK(filch_metrics_each(destroy_next, executors));
  cr_assert_str_eq(listed(), "");
}

static void come_and_go(void *remaining, unsigned index) {
  for (unsigned round = 0; round < scaled(200); round++) {
    if (index % 2) {
      CHECK_OK(filch_pool_destroy(pool_of(1)));
    } else {
      filch_executor *executor = executor_named(WORKER_NAME);
      CHECK_OK(filch_execute(executor, do_nothing, NULL));
      CHECK_OK(filch_executor_destroy(executor));
    }
  }
  latch_arrive(remaining);
}

static void check_whole(void *last_id, const filch_metrics *metrics) {
  CHECK(metrics->id > *(unsigned *)last_id && metrics->id <= 4);
  CHECK(strcmp(metrics->name, WORKER_NAME) == 0 && metrics->max_threads == 1);
  *(unsigned *)last_id = metrics->id;
}

Test(metrics, listing_is_safe_while_pools_come_and_go) {
  struct latch remaining = {4};
  struct team *team = team_start(4, come_and_go, &remaining);
  while (!latch_is_open(&remaining)) CHECK_OK(filch_metrics_each(check_whole, &(unsigned){0}));
  team_join(team);
  cr_assert_str_eq(listed(), "");
}

static bool exposes(const char *piece) {
  char *text = NULL;
  CHECK_OK(filch_metrics_prometheus(&text));
  bool found = strstr(text, piece);
  free(text);
  return found;
}

Test(prometheus, it_shows_the_snapshot) {
  filch_executor *executor = executor_sized(1, 1, 2);
  filch_pool *pool = pool_of(2);
  cr_assert_eq(submit_held_probes(executor, 1, 4), 3);
  await_probe_start(1);
  cr_assert(
      exposes("# TYPE filch_queue_capacity gauge\n"
              "filch_queue_capacity{pool=\"worker\",id=\"1\"} 2\n"
              "filch_queue_capacity{pool=\"worker\",id=\"2\"} +Inf\n#"));
  cr_assert(exposes("\nfilch_threads{pool=\"worker\",id=\"2\"} 2\n"));
  cr_assert(exposes("counter\nfilch_tasks_rejected_total{pool=\"worker\",id=\"1\"} 1\n#"));
  cr_assert(exposes("\nfilch_queue_wait_seconds_count{pool=\"worker\",id=\"1\"} 1\n"));
  CHECK_OK(filch_pool_destroy(pool));
  finish_probes(executor);
}

#define BAD "\xef\xbf\xbd"

Test(prometheus, a_name_stays_text) {
  static const char *const names[][2] = {
      {"a\"} 1\nb\\n%s", "a\\\"} 1\\nb\\\\n%s"},
      {"\xc3\xa9 \xe2\x82\xac \xf0\x9f\xa6\x9d", "\xc3\xa9 \xe2\x82\xac \xf0\x9f\xa6\x9d"},
      {"caf\xe9\"", "caf" BAD "\\\""},        // Latin-1
      {"x\xe2\x82", "x" BAD BAD},             // cut short
      {"\xc0\xa2\x80", BAD BAD BAD},          // overlong, then a stray continuation
      {"\xed\xa0\x80", BAD BAD BAD},          // a surrogate
      {"\xf4\x90\x80\x80", BAD BAD BAD BAD},  // beyond Unicode
      {"", ""},
  };
  for (size_t i = 0; i < LENGTH(names); i++) {
    filch_executor *executor = executor_named(names[i][0]);
    char line[100];
    snprintf(line, sizeof line, "\nfilch_threads{pool=\"%s\",id=\"1\"} 0\n", names[i][1]);
    cr_assert(exposes(line), "name %zu", i);
    CHECK_OK(filch_executor_destroy(executor));
  }
}

Test(prometheus, the_longest_name_is_not_cut) {
  char name[FILCH_MAX_NAME_LENGTH + 1] = "";
  memset(name, 0xff, FILCH_MAX_NAME_LENGTH);
  filch_executor *executor = executor_named(name);
  cr_assert(exposes(BAD "\",id=\"1\"} 0\n"));
  CHECK_OK(filch_executor_destroy(executor));
}

Test(metrics, failures_are_named) {
  filch_executor *executor = executor_named("only");
  cr_assert(is_invalid_for(filch_executor_metrics(executor, NULL), "metrics is NULL"));
  cr_assert(is_invalid_for(filch_executor_metrics(executor, &(filch_metrics){0}), "metrics.size"));
  cr_assert(is_invalid_for(filch_metrics_each(NULL, NULL), "visit is NULL"));
  cr_assert(is_invalid_for(filch_metrics_prometheus(NULL), "text is NULL"));
  for (long granted = 0; granted < 2; granted++) {
    char *text = NULL;
    fault_after(MEMORY, granted);
    filch_status status = filch_metrics_prometheus(&text);
    fault_clear(MEMORY);
    cr_assert(status == FILCH_NO_MEMORY && !text);
  }
  CHECK_OK(filch_executor_destroy(executor));
}
