#include "bench/latency/options.h"

#include <err.h>
#include <filch/filch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/common/arguments.h"
#include "bench/common/gnuplot.h"

enum { INCIDENT_WORKERS = 7, MAX_WORKERS = 1024, MAX_SECONDS = 3600 };
enum { RATE = 1, DURATION, BURST, CPU, BLOCK, BLOCKING, POOL, WORKERS, CAP, RUNNER, JDK, HELP };

static latency_options options;
static load own = {.name = "custom"};
static bool has_own_load;

/* tools/bench acts on --peers, by building the JDK's runner. */
static const struct poptOption table[] = {
    {"rate", 0, POPT_ARG_STRING, NULL, RATE, "tasks a second, arriving at random", "N"},
    {"duration", 0, POPT_ARG_STRING, NULL, DURATION, "for how long (default: 2s)", "TIME"},
    {"burst", 0, POPT_ARG_STRING, NULL, BURST, "so many tasks at once, in place of a rate", "N"},
    {"cpu", 0, POPT_ARG_STRING, NULL, CPU, "CPU time of each task, such as 200us", "TIME"},
    {"block", 0, POPT_ARG_STRING, NULL, BLOCK, "how long a task then blocks, such as 20ms", "TIME"},
    {"blocking", 0, POPT_ARG_STRING, NULL, BLOCKING, "the share that block (default: 100%)",
     "PERCENT"},
    {"pool", 0, POPT_ARG_STRING, NULL, POOL,
     "a pool to compare, such as 'core=10, max=20, queue=30', common-no-watch or common-declared; "
     "may be repeated",
     "[NAME:]SETTINGS"},
    {"workers", 0, POPT_ARG_STRING, NULL, WORKERS,
     "the common pool's size (default: its own, but 7 for built-in loads)", "N"},
    {"cap", 0, POPT_ARG_STRING, NULL, CAP,
     "give up on a pool this long after the last arrival (default: 5s plus two tasks' time)",
     "TIME"},
    {"peers", 0, POPT_ARG_NONE, NULL, 0, "add the JDK's common pool and ThreadPoolExecutor", NULL},
    {"json", 0, POPT_ARG_NONE, &options.json, 0, "print JSON, not tables", NULL},
    {"plot", 0, POPT_ARG_NONE, &options.plot, 0, "draw charts in " PLOT_FOLDER "/", NULL},
    {"runner", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, RUNNER, NULL, NULL},
    {"jdk-runner", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, JDK, NULL, NULL},
    {"help", 'h', POPT_ARG_NONE, NULL, HELP, "show this help", NULL},
    POPT_TABLEEND};

/* Whether the text is that word, give or take blanks and letter case. */
static bool is_word(const char *text, const char *word) {
  text += strspn(text, " \t");
  return strncasecmp(text, word, strlen(word)) == 0 && is_blank(text + strlen(word));
}

static int64_t parse_time(const char *option, const char *text, int64_t least) {
  static const struct {
    const char *name;
    int64_t time;
  } units[] = {{"ns", 1},           {"us", MICROSECOND}, {"µs", MICROSECOND},
               {"ms", MILLISECOND}, {"s", SECOND},       {"min", 60 * SECOND}};
  char *unit = NULL;
  double number = strtod(text, &unit);
  for (size_t i = 0; unit != text && i < sizeof units / sizeof *units; i++) {
    double time = number * (double)units[i].time;
    bool has_unit = is_word(unit, units[i].name) || (number == 0 && is_blank(unit));
    if (has_unit && time >= (double)least && time <= MAX_SECONDS * SECOND) {
      return (int64_t)(time + 0.25);
    }
  }
  errx(BAD_INPUT, "%s takes a time %sup to %d s with a unit (ns, us, ms, s or min), not '%s'",
       option, least ? "above 0 and " : "", MAX_SECONDS, text);
}

static double parse_amount(const char *option, const char *text, const char *unit, double max) {
  char *end = NULL;
  double amount = strtod(text, &end);
  if ((is_blank(end) || is_word(end, unit)) && amount > 0 && amount <= max) return amount;
  errx(BAD_INPUT, "%s takes a number above 0 and up to %.0f, not '%s'", option, max, text);
}

static void take_option(int option, char *value) {
  has_own_load |= option <= BLOCKING;
  if (option == RATE) own.rate = parse_amount("--rate", value, "/s", 1e8);
  if (option == DURATION) own.duration = parse_time("--duration", value, 1);
  if (option == BURST) own.burst = parse_count("--burst", value, MAX_TASKS);
  if (option == CPU) own.cpu = parse_time("--cpu", value, 0);
  if (option == BLOCK) own.block = parse_time("--block", value, 0);
  if (option == BLOCKING) own.blocking_percent = parse_amount("--blocking", value, "%", 100);
  if (option == WORKERS) options.workers = (unsigned)parse_count("--workers", value, MAX_WORKERS);
  if (option == CAP) options.cap = parse_time("--cap", value, 1);
  if (option == RUNNER) options.runner = strdup(value);
  if (option == JDK) options.jdk_runner = strdup(value);
  if (option == POOL) {
    if (options.pool_count == MAX_POOLS) errx(BAD_INPUT, "at most %d of --pool", MAX_POOLS);
    options.pools[options.pool_count++] = strdup(value);
  }
}

static void complete_own_load(void) {
  if (own.burst && (own.rate > 0 || own.duration)) {
    errx(BAD_INPUT, "--burst takes the place of --rate and --duration");
  }
  if (!own.burst && own.rate == 0) errx(BAD_INPUT, "a load needs --rate or --burst");
  if (own.blocking_percent > 0 && !own.block) errx(BAD_INPUT, "--blocking needs --block");
  if (own.block && own.blocking_percent == 0) own.blocking_percent = 100;
  if (!own.burst && !own.duration) own.duration = 2 * SECOND;
  size_t count = load_task_count(&own);
  if (count < 1 || count > MAX_TASKS) {
    errx(BAD_INPUT, "--rate and --duration come to %zu tasks, and must come to between 1 and %d",
         count, MAX_TASKS);
  }
}

static void choose_loads(const char **names) {
  if (has_own_load) {
    if (names) errx(BAD_INPUT, "name a load or describe one, but '%s' comes with both", names[0]);
    complete_own_load();
    options.loads[options.load_count++] = own;
    return;
  }
  bool chosen[BUILT_IN_LOADS] = {false};
  for (const char **name = names; name && *name; name++) {
    size_t i = 0;
    while (i < BUILT_IN_LOADS && !is_word(*name, built_in_loads[i].name)) i++;
    if (i == BUILT_IN_LOADS) errx(BAD_INPUT, "no load is called '%s'; --help lists them", *name);
    chosen[i] = true;
  }
  for (size_t i = 0; i < BUILT_IN_LOADS; i++) {
    if (!names || chosen[i]) options.loads[options.load_count++] = built_in_loads[i];
  }
}

static unsigned default_workers(void) {
  if (!has_own_load && !getenv("FILCH_PARALLELISM")) return INCIDENT_WORKERS;
  const char *sizing = filch_common_pool_sizing();
  if (strstr(sizing, "ignored")) warnx("%s", sizing);
  return filch_pool_workers(filch_common_pool());
}

static void print_loads(void) {
  puts("\nBuilt-in loads, all of which run by default:");
  for (const load *each = built_in_loads; each < built_in_loads + BUILT_IN_LOADS; each++) {
    printf("  %-9s %s\n", each->name, load_describe(each).text);
  }
}

const latency_options *latency_options_parse(int argc, const char **argv) {
  poptContext context = poptGetContext("bench", argc, argv, table, POPT_CONTEXT_NO_EXEC);
  poptSetOtherOptionHelp(context, "[OPTION...] [LOAD...]");
  read_options(context, HELP, take_option, print_loads);
  choose_loads(poptGetArgs(context));
  poptFreeContext(context);

  if (!options.runner) errx(BAD_INPUT, "no --runner was given; tools/bench adds it");
  if (!options.workers) options.workers = default_workers();
  return &options;
}
