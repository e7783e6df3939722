#include "bench/common/arguments.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool is_blank(const char *text) { return text[strspn(text, " \t")] == '\0'; }

int64_t parse_count(const char *option, const char *text, int64_t max) {
  char *end = NULL;
  int64_t count = strtoll(text, &end, 10);
  if (!is_blank(end) || count < 1 || count > max) {
    errx(BAD_INPUT, "%s takes a whole number from 1 to %" PRId64 ", not '%s'", option, max, text);
  }
  return count;
}

void read_options(poptContext context, int help, void (*take)(int option, char *value),
                  void (*print_more_help)(void)) {
  int option = 0;
  while ((option = poptGetNextOpt(context)) > 0 && option != help) {
    char *value = poptGetOptArg(context);
    take(option, value);
    free(value);
  }
  if (option == help) {
    poptPrintHelp(context, stdout, 0);
    print_more_help();
    poptFreeContext(context);
    exit(0);
  }
  if (option != -1) {
    errx(BAD_INPUT, "%s: %s; try --help", poptBadOption(context, 0), poptStrerror(option));
  }
}
