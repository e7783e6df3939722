// From a seed to a program that must finish.
#ifndef FILCH_TESTS_PROGRAMS_SEARCH_GENERATE_H
#define FILCH_TESTS_PROGRAMS_SEARCH_GENERATE_H

#include "tests/programs/engine/program.h"

// `weights` has an entry for each of `features`.
void generate(struct program *program, uint64_t seed, const unsigned *weights);

// A new node of that sort which does nothing, and is allowed anywhere. NULL if there is no room.
struct node *new_leaf(struct program *program, enum sort sort);

#endif
