// A program as text, a node to a line.
#ifndef FILCH_TESTS_PROGRAMS_SEARCH_PRINT_H
#define FILCH_TESTS_PROGRAMS_SEARCH_PRINT_H

#include "tests/programs/engine/verdict.h"

// Marks the node at fault, or after a hang or crash those that were under way.
void print_program(const struct program *program, const struct verdict *verdict);

#endif
