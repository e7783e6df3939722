#include "bench/common/columns.h"

#include <stdbool.h>

static const char *cell_at(const json_t *rows, size_t row, size_t column) {
  const char *text = json_string_value(json_array_get(json_array_get(rows, row), column));
  return text ? text : "";
}

static int width_of(const char *utf8) {
  int width = 0;
  for (; *utf8; utf8++) width += (*utf8 & 0xc0) != 0x80;
  return width;
}

/* 0 if there is nothing under the heading. */
static int column_width(const json_t *rows, size_t column) {
  int widest = 0;
  for (size_t row = json_array_size(rows); row-- > 0;) {
    int width = width_of(cell_at(rows, row, column));
    if (width > widest && (row > 0 || widest > 0)) widest = width;
  }
  return widest;
}

void print_columns(const json_t *rows, size_t labels) {
  for (size_t row = 0; row < json_array_size(rows); row++) {
    int gap = 0;
    for (size_t column = 0; column < json_array_size(json_array_get(rows, 0)); column++) {
      int width = column_width(rows, column);
      if (width == 0) continue;
      const char *text = cell_at(rows, row, column);
      int padding = width - width_of(text);
      bool flush_left = column < labels;
      printf("%*s%s", gap + (flush_left ? 0 : padding), "", text);
      gap = 2 + (flush_left ? padding : 0);
    }
    putchar('\n');
  }
  putchar('\n');
}
