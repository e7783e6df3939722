/* One value in the text of settings: how each kind is read and written. */
#ifndef FILCH_EXECUTOR_CONFIG_SETTING_VALUE_H
#define FILCH_EXECUTOR_CONFIG_SETTING_VALUE_H

#include <filch/base.h>

#include "runtime/base/text.h"

#define FILCH_BLANKS " \t\r\n\v\f"

/* A piece of the caller's text. */
struct filch_span {
  const char *begin, *end;
};

struct filch_span filch_span_trim(struct filch_span span);

/* Ignores letter case, and blanks, hyphens and underscores after the first letter. */
bool filch_span_spells(struct filch_span span, const char *word);

/* For a message: its start, with "..." if there is more. */
struct filch_excerpt {
  char text[40];
};
struct filch_excerpt filch_span_excerpt(struct filch_span span);

enum filch_value_kind {
  FILCH_VALUE_CORE,
  FILCH_VALUE_MAX,
  FILCH_VALUE_SPARES,
  FILCH_VALUE_CAPACITY,
  FILCH_VALUE_DURATION,
  FILCH_VALUE_POLICY,
  FILCH_VALUE_SWITCH,
};

/* `field` is a config's field of that kind. A failure's message names `key`. */
filch_status filch_value_parse(enum filch_value_kind kind, const char *key, struct filch_span value,
                               void *field);
void filch_value_print(enum filch_value_kind kind, const void *field, struct filch_text *text);

#endif
