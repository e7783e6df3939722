/* Text that is written piece by piece into a caller's buffer, and cut to fit as by snprintf. */
#ifndef FILCH_RUNTIME_BASE_TEXT_H
#define FILCH_RUNTIME_BASE_TEXT_H

#include <stddef.h>

struct filch_text {
  char *buffer;
  size_t size;
  size_t length; /* as if it all fitted */
};

/* `buffer` may be NULL. */
struct filch_text filch_text_begin(char *buffer, size_t size);

__attribute__((format(printf, 2, 3))) void filch_text_add(struct filch_text *text,
                                                          const char *format, ...);

#endif
