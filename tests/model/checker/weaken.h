// Weakens orderings at run time, and lists the ways to do so. tools/weaken drives it.
#ifndef FILCH_TESTS_MODEL_CHECKER_WEAKEN_H
#define FILCH_TESTS_MODEL_CHECKER_WEAKEN_H

#include "tests/model/checker/atomics.h"

struct orders {
  memory_order success, failure;
};

// `names` are weakenings as weaken_list prints them, separated by spaces, or NULL for none. False
// if one is unknown.
bool weaken_select(const char *names);

// The orders with which to run the site. Notes that the site has been reached.
struct orders weaken_orders(const struct model_site *site);

// Whether the site is within a few lines of a weakened one.
bool weaken_is_near(const struct model_site *site);

// Appends a line for each weakening of the library: its name, its line, and, if the test reached
// it, the test and the share of its steps that were there.
void weaken_list(const char *path, const char *suite, const char *test);

#endif
