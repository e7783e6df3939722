/* Reading a command line. Bad input exits with a message. */
#ifndef BENCH_ARGUMENTS_H
#define BENCH_ARGUMENTS_H

#include <popt.h>
#include <stdbool.h>
#include <stdint.h>

enum { BAD_INPUT = 2 };

bool is_blank(const char *text);
int64_t parse_count(const char *option, const char *text, int64_t max);

/* Exits with status 0 at the option `help`. */
void read_options(poptContext context, int help, void (*take)(int option, char *value),
                  void (*print_more_help)(void));

#endif
