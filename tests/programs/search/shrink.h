// Making a failing program smaller.
#ifndef FILCH_TESTS_PROGRAMS_SEARCH_SHRINK_H
#define FILCH_TESTS_PROGRAMS_SEARCH_SHRINK_H

#include "tests/programs/search/trial.h"

// Keeps each simplification that must still finish and still shows the same kind of fault, until
// none is left or `duration` is over. `verdict` is the program's, before and after.
void shrink(struct program *program, struct verdict *verdict, int64_t patience, int64_t duration);

#endif
