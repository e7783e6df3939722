/* Aligned tables on stdout. */
#ifndef BENCH_COLUMNS_H
#define BENCH_COLUMNS_H

#include <jansson.h>

/* A row is a JSON array of strings, which saves managing their memory. */
#define ADD_CELL(row, ...) json_array_append_new(row, json_sprintf(__VA_ARGS__))

/* The first row is the heading, and the first `labels` columns are flush left. */
void print_columns(const json_t *rows, size_t labels);

#endif
