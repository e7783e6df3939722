#include "executor/config/setting_value.h"

#include <filch/executor.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/status.h"
#include "runtime/os/clock.h"

struct filch_span filch_span_trim(struct filch_span span) {
  while (span.begin < span.end && strchr(FILCH_BLANKS, span.begin[0])) span.begin++;
  while (span.begin < span.end && strchr(FILCH_BLANKS, span.end[-1])) span.end--;
  return span;
}

/* Not tolower, which follows the host's locale. */
static int lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool filch_span_spells(struct filch_span span, const char *word) {
  for (const char *at = span.begin; at < span.end; at++) {
    if (at > span.begin && strchr(FILCH_BLANKS "-_", *at)) continue;
    if (*word == '-') word++;
    if (lower_case(*at) != *word++) return false;
  }
  return *word == '\0';
}

struct filch_excerpt filch_span_excerpt(struct filch_span span) {
  struct filch_excerpt excerpt;
  const ptrdiff_t max = sizeof excerpt.text - sizeof "...";
  const char *end = span.end - span.begin > max ? span.begin + max : span.end;
  while (end > span.begin && end < span.end && (*end & 0xc0) == 0x80) end--; /* whole characters */
  snprintf(excerpt.text, sizeof excerpt.text, "%.*s%s", (int)(end - span.begin), span.begin,
           end < span.end ? "..." : "");
  return excerpt;
}

/* A list of these ends with a NULL text. Of several for one number, the first is printed. */
struct word {
  const char *text;
  uint64_t number;
};

static const struct word none[] = {{0}};
static const struct word automatic[] = {{"auto", FILCH_AUTO_THREADS}, {0}};
static const struct word unbounded[] = {{"unbounded", FILCH_UNBOUNDED}, {0}};
static const struct word forever[] = {{"forever", FILCH_FOREVER}, {0}};
static const struct word switches[] = {{"on", 1},  {"off", 0}, {"true", 1}, {"false", 0},
                                       {"yes", 1}, {"no", 0},  {0}};
static const struct word policies[] = {{"abort", FILCH_POLICY_ABORT},
                                       {"caller-runs", FILCH_POLICY_CALLER_RUNS},
                                       {"discard", FILCH_POLICY_DISCARD},
                                       {"discard-oldest", FILCH_POLICY_DISCARD_OLDEST},
                                       {"wait", FILCH_POLICY_WAIT},
                                       {"handler", FILCH_POLICY_HANDLER},
                                       {0}};
static const struct word units[] = {{"h", 3600 * SECONDS},
                                    {"min", 60 * SECONDS},
                                    {"s", SECONDS},
                                    {"ms", MILLISECONDS},
                                    {"us", MICROSECONDS},
                                    {"ns", 1},
                                    {0}};
static const struct word *const printed_units = &units[2]; /* "60s" rather than "1min" */

static const struct kind {
  const struct word *words;
  uint64_t min, max; /* for a number; `max` is 0 if only words will do */
  const char *expected;
} kinds[] = {
    [FILCH_VALUE_CORE] = {automatic, 0, FILCH_MAX_WORKERS, "a whole number or auto"},
    [FILCH_VALUE_MAX] = {automatic, 1, FILCH_MAX_WORKERS, "a whole number or auto"},
    [FILCH_VALUE_SPARES] = {none, 0, FILCH_MAX_WORKERS, "a whole number"},
    [FILCH_VALUE_CAPACITY] = {unbounded, 0, SIZE_MAX, "a whole number or unbounded"},
    [FILCH_VALUE_DURATION] = {forever, 0, INT64_MAX,
                              "a number with ns, us, ms, s, min or h, or forever"},
    [FILCH_VALUE_POLICY] = {policies, 0, 0,
                            "abort, caller-runs, discard, discard-oldest, wait or handler"},
    [FILCH_VALUE_SWITCH] = {switches, 0, 1, "on or off"},
};

static bool look_up(const struct word *word, struct filch_span span, uint64_t *number) {
  while (word->text && !filch_span_spells(span, word->text)) word++;
  *number = word->number;
  return word->text != NULL;
}

enum reading { READ, MALFORMED, NO_UNIT, TOO_LARGE, TOO_FINE };

/* Cuts the leading digits off `span`. */
static struct filch_span take_digits(struct filch_span *span) {
  const char *begin = span->begin;
  while (span->begin < span->end && *span->begin >= '0' && *span->begin <= '9') span->begin++;
  return (struct filch_span){begin, span->begin};
}

static bool is_empty(struct filch_span span) { return span.begin == span.end; }

static enum reading read_count(struct filch_span value, uint64_t *number) {
  struct filch_span digits = take_digits(&value);
  if (is_empty(digits) || !is_empty(value)) return MALFORMED;
  *number = 0;
  for (const char *at = digits.begin; at < digits.end; at++) {
    if (__builtin_mul_overflow(*number, 10, number) ||
        __builtin_add_overflow(*number, *at - '0', number)) {
      return TOO_LARGE;
    }
  }
  return READ;
}

/* Exact, and without strtod, whose decimal mark follows the host's locale. */
static enum reading read_duration(struct filch_span value, uint64_t *number) {
  struct filch_span whole = take_digits(&value), fraction = {value.begin, value.begin};
  if (!is_empty(value) && *value.begin == '.') {
    value.begin++;
    fraction = take_digits(&value);
  }
  if (is_empty(whole) && is_empty(fraction)) return MALFORMED;
  if (is_empty(value)) return NO_UNIT;
  uint64_t unit, part = 0;
  if (!look_up(units, filch_span_trim(value), &unit)) return MALFORMED;
  while (!is_empty(fraction)) {
    part += (uint64_t)(*--fraction.end - '0') * unit;
    if (part % 10) return TOO_FINE;
    part /= 10;
  }
  *number = 0;
  bool overflows = read_count(whole, number) == TOO_LARGE ||
                   __builtin_mul_overflow(*number, unit, number) ||
                   __builtin_add_overflow(*number, part, number);
  return overflows ? TOO_LARGE : READ;
}

static void store(enum filch_value_kind kind, void *field, uint64_t number) {
  switch (kind) {
    case FILCH_VALUE_CAPACITY:
      *(size_t *)field = (size_t)number;
      break;
    case FILCH_VALUE_DURATION:
      *(int64_t *)field = (int64_t)number;
      break;
    case FILCH_VALUE_POLICY:
      *(filch_policy *)field = (filch_policy)number;
      break;
    case FILCH_VALUE_SWITCH:
      *(bool *)field = number;
      break;
    default:
      *(unsigned *)field = (unsigned)number;
  }
}

static uint64_t load(enum filch_value_kind kind, const void *field) {
  switch (kind) {
    case FILCH_VALUE_CAPACITY:
      return *(const size_t *)field;
    case FILCH_VALUE_DURATION:
      return (uint64_t)(*(const int64_t *)field);
    case FILCH_VALUE_POLICY:
      return *(const filch_policy *)field;
    case FILCH_VALUE_SWITCH:
      return *(const bool *)field;
    default:
      return *(const unsigned *)field;
  }
}

#define REFUSE(format, ...)                                                                       \
  filch_fail_because(FILCH_INVALID, "%s is \"%s\", " format, key, filch_span_excerpt(value).text, \
                     __VA_ARGS__)

filch_status filch_value_parse(enum filch_value_kind kind, const char *key, struct filch_span value,
                               void *field) {
  const struct kind *rules = &kinds[kind];
  uint64_t number;
  if (!look_up(rules->words, value, &number)) {
    bool is_duration = kind == FILCH_VALUE_DURATION;
    enum reading reading = is_duration  ? read_duration(value, &number)
                           : rules->max ? read_count(value, &number)
                                        : MALFORMED;
    if (reading == MALFORMED) return REFUSE("but must be %s", rules->expected);
    if (reading == NO_UNIT) return REFUSE("which has no unit: it must be %s", rules->expected);
    if (reading == TOO_FINE) return REFUSE("which is not a whole number of %s", "nanoseconds");
    if (reading == TOO_LARGE || number > rules->max) {
      return REFUSE("above the limit of %" PRIu64 "%s", rules->max, is_duration ? "ns" : "");
    }
    if (number < rules->min) return REFUSE("but must be at least %" PRIu64, rules->min);
  }
  store(kind, field, number);
  return FILCH_OK;
}

void filch_value_print(enum filch_value_kind kind, const void *field, struct filch_text *text) {
  uint64_t number = load(kind, field);
  const struct word *word = kinds[kind].words;
  while (word->text && word->number != number) word++;
  if (word->text) {
    filch_text_add(text, "%s", word->text);
  } else if (kind == FILCH_VALUE_DURATION) {
    const struct word *unit = printed_units;
    while ((int64_t)number % (int64_t)unit->number) unit++;
    filch_text_add(text, "%" PRId64 "%s", (int64_t)number / (int64_t)unit->number, unit->text);
  } else {
    filch_text_add(text, "%" PRIu64, number);
  }
}
