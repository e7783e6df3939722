#include "bench/driver/options.h"

#include <err.h>
#include <filch/filch.h>
#include <inttypes.h>
#include <popt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include "bench/common/arguments.h"
#include "bench/common/gnuplot.h"

enum { MAX_THREADS = 1024, MAX_SAMPLES = 1000, MAX_CAP_SECONDS = 3600 };
enum { THREADS = 1, SIZE, SAMPLES, CAP, RUNNER, HELP };

const char *const role_names[ROLES] = {"serial", "filch", "peer"};

static const char separators[] = ", \t";
static const char *default_suites[] = {"forkjoin", "memory", NULL};
static bench_options options = {.samples = 9, .cap_seconds = 3};

/* tools/bench acts on the first two, by building more runners. */
static const struct poptOption table[] = {
    {"peers", 0, POPT_ARG_NONE, NULL, 0, "add the other runtimes, installing them if needed", NULL},
    {"all-builds", 0, POPT_ARG_NONE, NULL, 0, "time filch by gcc and clang, static and shared",
     NULL},
    {"threads", 't', POPT_ARG_STRING, NULL, THREADS,
     "thread counts, such as 1,2,16 (default: the CPU count)", "LIST"},
    {"size", 's', POPT_ARG_STRING, NULL, SIZE, "the size of the chosen workloads", "SIZE"},
    {"samples", 0, POPT_ARG_STRING, NULL, SAMPLES, "timed runs for each figure (default: 9)", "N"},
    {"cap", 0, POPT_ARG_STRING, NULL, CAP, "give up on a run after this long (default: 3)",
     "SECONDS"},
    {"json", 0, POPT_ARG_NONE, &options.json, 0, "print JSON with every sample, not a table", NULL},
    {"plot", 0, POPT_ARG_NONE, &options.plot, 0, "draw charts in " PLOT_FOLDER "/", NULL},
    {"runner", 0, POPT_ARG_STRING, NULL, RUNNER,
     "add a runner program; ROLE is serial, filch or peer", "ROLE:NAME:PATH"},
    {"help", 'h', POPT_ARG_NONE, NULL, HELP, "show this help", NULL},
    POPT_TABLEEND};

static double parse_cap(const char *text) {
  char *end = NULL;
  double seconds = strtod(text, &end);
  if (is_blank(end) && seconds >= 0.001 && seconds <= MAX_CAP_SECONDS) return seconds;
  errx(BAD_INPUT, "--cap takes a number of seconds from 0.001 to %d, not '%s'", MAX_CAP_SECONDS,
       text);
}

static void add_thread_count(unsigned threads) {
  for (size_t i = 0; i < options.thread_count; i++) {
    if (options.threads[i] == threads) return;
  }
  if (options.thread_count == MAX_THREAD_COUNTS) {
    errx(BAD_INPUT, "--threads takes at most %d counts", MAX_THREAD_COUNTS);
  }
  options.threads[options.thread_count++] = threads;
}

static void parse_threads(char *list) {
  const char *item = strtok_r(list, separators, &list);
  if (!item) errx(BAD_INPUT, "--threads needs at least one count");
  for (; item; item = strtok_r(NULL, separators, &list)) {
    add_thread_count((unsigned)parse_count("--threads", item, MAX_THREADS));
  }
}

static void parse_runner(char *text) {
  const char *role_name = strsep(&text, ":");
  const char *name = strsep(&text, ":");
  runner_role role = ROLE_SERIAL;
  while (role < ROLES && strcasecmp(role_names[role], role_name) != 0) role++;
  if (role == ROLES || !text || is_blank(name)) {
    errx(BAD_INPUT, "--runner takes ROLE:NAME:PATH, where ROLE is serial, filch or peer");
  }
  if (options.runner_count == MAX_RUNNERS) errx(BAD_INPUT, "at most %d runners", MAX_RUNNERS);
  options.runners[options.runner_count++] = (runner){role, strdup(name), strdup(text)};
}

static void print_workloads(void) {
  puts("\nThe command `latency` compares pools; `latency --help` describes it.");
  const char *suite = "";
  for (const bench_workload *each = workload_first(); each; each = each->next) {
    if (strcmp(suite, each->suite) != 0) printf("\nSuite %s, with default sizes:\n", each->suite);
    suite = each->suite;
    printf("  %-19s %8" PRId64 "  %s\n", each->name, each->default_size, each->summary);
  }
}

/* Marks the workloads and suites that the list names, by their position in the catalogue. */
static void mark_workloads(char *list, bool chosen[MAX_WORKLOADS]) {
  const char *name = strtok_r(list, separators, &list);
  if (!name) errx(BAD_INPUT, "a workload's name is empty");
  for (; name; name = strtok_r(NULL, separators, &list)) {
    bool known = false;
    size_t position = 0;
    for (const bench_workload *each = workload_first(); each; each = each->next, position++) {
      if (strcasecmp(name, each->name) != 0 && strcasecmp(name, each->suite) != 0) continue;
      known = chosen[position] = true;
    }
    if (!known) errx(BAD_INPUT, "no workload or suite is called '%s'; --help lists them", name);
  }
}

static void choose_workloads(const char **lists) {
  bool chosen[MAX_WORKLOADS] = {false};
  for (size_t i = 0; lists[i]; i++) {
    char *list = strdup(lists[i]);
    mark_workloads(list, chosen);
    free(list);
  }
  size_t position = 0;
  for (const bench_workload *each = workload_first(); each; each = each->next, position++) {
    if (!chosen[position]) continue;
    if (options.size > each->max_size) {
      errx(BAD_INPUT, "--size for %s is at most %" PRId64, each->name, each->max_size);
    }
    options.workloads[options.workload_count++] = each;
  }
}

static void take_option(int option, char *value) {
  if (option == THREADS) parse_threads(value);
  if (option == SIZE) options.size = parse_count("--size", value, INT32_MAX);
  if (option == SAMPLES) options.samples = (int)parse_count("--samples", value, MAX_SAMPLES);
  if (option == CAP) options.cap_seconds = parse_cap(value);
  if (option == RUNNER) parse_runner(value);
}

const bench_options *options_parse(int argc, const char **argv) {
  poptContext context = poptGetContext("bench", argc, argv, table, POPT_CONTEXT_NO_EXEC);
  poptSetOtherOptionHelp(context, "[OPTION...] [WORKLOAD or SUITE...] (default: forkjoin memory)");
  read_options(context, HELP, take_option, print_workloads);
  const char **lists = poptGetArgs(context);
  choose_workloads(lists ? lists : default_suites);
  poptFreeContext(context);

  if (options.runner_count == 0) errx(BAD_INPUT, "no --runner was given; tools/bench adds them");
  if (options.thread_count == 0) add_thread_count(filch_cpu_count());
  return &options;
}
