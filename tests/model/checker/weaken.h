// Weakens one ordering at run time, and lists the ways to do so. tools/weaken drives it.
#ifndef FILCH_TESTS_MODEL_CHECKER_WEAKEN_H
#define FILCH_TESTS_MODEL_CHECKER_WEAKEN_H

#include "tests/model/checker/atomics.h"

struct orders {
  memory_order success, failure;
};

// `name` is a weakening as weaken_list prints it, or NULL for none. False if there is no such one.
bool weaken_select(const char *name);

// The orders with which to run the site. Notes that the site has been reached.
struct orders weaken_orders(const struct model_site *site);

// Whether the site is in the same function as the weakened one.
bool weaken_is_near(const struct model_site *site);

// Appends a line for each weakening of the library: its name, its line, and, if the test reached
// it, the test and the share of its steps that were there.
void weaken_list(const char *path, const char *suite, const char *test);

#endif
