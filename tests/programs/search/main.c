// Generates programs, runs each, and prints those that fail.
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/features/features.h"
#include "tests/programs/search/generate.h"
#include "tests/programs/search/print.h"
#include "tests/programs/search/shrink.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static const char usage[] =
    "Usage: %s [OPTION...]\n"
    "  --count N           programs to generate from FILCH_TEST_SEED (1000)\n"
    "  --program SEED      only that one, as a failure names it\n"
    "  --runs N            of each program (1)\n"
    "  --only FEATURE,...  draw no others\n"
    "  --without FEATURE,...  draw none of these\n"
    "  --ignore FAULT,...  to see what lies behind a known fault\n"
    "  --patience MS       without progress, before a program counts as hung (20000)\n"
    "  --shrink SECONDS    at most, for each failure (40)\n"
    "  --keep-going        after a failure\n"
    "  --show              print the programs that pass too\n";

enum { EXIT_USAGE = 2 };

static struct {
  uint64_t count, seed, runs, patience_ms, shrink_seconds;
  bool has_seed, keeps_going, shows;
  unsigned weights[MAX_FEATURES];
  char to_replay[1024];  // the options that decide what a seed gives
} options = {
    .count = 1000, .runs = 1, .patience_ms = HANG_TIME / MILLISECOND, .shrink_seconds = 40};

static _Noreturn void refuse(const char *word, const char *why) {
  fprintf(stderr, "\"%s\" %s\n", word, why);
  fprintf(stderr, usage, program_invocation_short_name);
  exit(EXIT_USAGE);
}

static uint64_t number(const char *text) {
  char *rest = NULL;
  uint64_t value = strtoull(text, &rest, 0);
  if (*text < '0' || *text > '9' || *rest) refuse(text, "is not a whole number");
  return value;
}

static unsigned feature_index(const char *name) {
  for (unsigned i = 0; i < feature_count; i++) {
    if (strcmp(features[i]->name, name) == 0) return i;
  }
  refuse(name, "is not a feature");
}

static void include(const char *name) {
  unsigned index = feature_index(name), weight = features[index]->weight;
  options.weights[index] = weight ? weight : COMMON;
}

static void exclude(const char *name) { options.weights[feature_index(name)] = 0; }

static void ignore(const char *name) {
  unsigned fault = NO_FAULT + 1;
  while (fault < FAULTS && strcmp(fault_names[fault], name) != 0) fault++;
  if (fault == FAULTS) refuse(name, "is not a kind of fault");
  is_ignored[fault] = true;
}

static void apply_list(const char *option, char *list, void (*apply)(const char *name)) {
  size_t used = strlen(options.to_replay);
  snprintf(options.to_replay + used, sizeof options.to_replay - used, " --%s %s", option, list);
  while (list) apply(strsep(&list, ","));
}

static void parse(int argc, char **argv) {
  static const struct option known[] = {
      {"count", required_argument, NULL, 'c'},    {"program", required_argument, NULL, 'p'},
      {"runs", required_argument, NULL, 'r'},     {"only", required_argument, NULL, 'o'},
      {"without", required_argument, NULL, 'w'},  {"ignore", required_argument, NULL, 'i'},
      {"patience", required_argument, NULL, 't'}, {"shrink", required_argument, NULL, 's'},
      {"keep-going", no_argument, NULL, 'k'},     {"show", no_argument, NULL, 'v'},
      {"help", no_argument, NULL, 'h'},           {0},
  };
  for (unsigned i = 0; i < feature_count; i++) options.weights[i] = features[i]->weight;
  for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
    switch (option) {
      case 'c':
        options.count = number(optarg);
        break;
      case 'p':
        options.seed = number(optarg);
        options.has_seed = true;
        break;
      case 'r':
        options.runs = number(optarg);
        break;
      case 'o':
        memset(options.weights, 0, sizeof options.weights);
        apply_list("only", optarg, include);
        break;
      case 'w':
        apply_list("without", optarg, exclude);
        break;
      case 'i':
        apply_list("ignore", optarg, ignore);
        break;
      case 't':
        options.patience_ms = number(optarg);
        break;
      case 's':
        options.shrink_seconds = number(optarg);
        break;
      case 'k':
        options.keeps_going = true;
        break;
      case 'v':
        options.shows = true;
        break;
      case 'h':
        printf(usage, program_invocation_short_name);
        exit(EXIT_SUCCESS);
      default:
        refuse(argv[optind - 1], option == ':' ? "needs a value" : "is not an option");
    }
  }
  if (optind < argc) refuse(argv[optind], "is not an option");
  if (options.has_seed) options.count = 1;
}

// glibc's caches count as memory in use, and can be turned off only as a process starts.
static void restart_without_caches(char **argv) {
  static const char tunables[] =
      "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0";
  const char *current = getenv("GLIBC_TUNABLES");
  if (current && strcmp(current, tunables) == 0) return;
  setenv("GLIBC_TUNABLES", tunables, true);
  execvp(argv[0], argv);
  check_fail(__FILE__, __LINE__, "the runner could not start itself again");
}

static bool passes(uint64_t seed) {
  static struct program program;
  generate(&program, seed, options.weights);
  struct verdict verdict = {0};
  struct trial trial = {.patience = (int64_t)options.patience_ms * MILLISECOND};
  enum fault fault = NO_FAULT;
  for (uint64_t run = 0; run < options.runs && !fault; run++) {
    fault = try_program(&program, trial, &verdict);
  }
  if (!fault && options.shows) {
    printf("Program %#" PRIx64 " passes:\n", seed);
    print_program(&program, &verdict);
  }
  if (!fault) return true;

  printf("Program %#" PRIx64 " fails: %s\n", seed, fault_names[fault]);
  unsigned size = program.size;
  if (options.shrink_seconds) {
    shrink(&program, &verdict, trial.patience, (int64_t)options.shrink_seconds * SECOND);
  }
  printf("Shrunk from %u nodes to %u: %s\n", size, program.size, verdict.message);
  print_program(&program, &verdict);
  printf("To replay: bazel run //tests/programs:%s -- --program %#" PRIx64 " --runs 100%s\n\n",
         program_invocation_short_name, seed, options.to_replay);
  return false;
}

int main(int argc, char **argv) {
  restart_without_caches(argv);
  parse(argc, argv);
  uint64_t tried = 0, failed = 0;
  for (; tried < options.count && (!failed || options.keeps_going); tried++) {
    failed += !passes(options.has_seed ? options.seed : random_seed(tried));
  }
  printf("%" PRIu64 " of %" PRIu64 " programs failed\n", failed, tried);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
