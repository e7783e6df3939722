#include "runtime/base/text.h"

#include <stdarg.h>
#include <stdio.h>

struct filch_text filch_text_begin(char *buffer, size_t size) {
  if (buffer && size > 0) buffer[0] = '\0';
  return (struct filch_text){buffer, buffer ? size : 0, 0};
}

void filch_text_add(struct filch_text *text, const char *format, ...) {
  size_t room = text->length < text->size ? text->size - text->length : 0;
  va_list arguments;
  va_start(arguments, format);
  int added = vsnprintf(room ? text->buffer + text->length : NULL, room, format, arguments);
  va_end(arguments);
  if (added > 0) text->length += (size_t)added;
}
