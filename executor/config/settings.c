/* The text form of an executor's settings. */
#include <filch/settings.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "executor/config/config.h"
#include "runtime/base/text.h"
#include "runtime/os/clock.h"

#define BLANKS " \t\r\n\v\f"
#define LINE_ENDS "\r\n"
#define SEPARATORS ",;" LINE_ENDS
#define COMMENT "#"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A piece of the caller's text. */
struct span {
  const char *begin, *end;
};

static struct span trim(struct span span) {
  while (span.begin < span.end && strchr(BLANKS, span.begin[0])) span.begin++;
  while (span.begin < span.end && strchr(BLANKS, span.end[-1])) span.end--;
  return span;
}

/* Not tolower, which follows the host's locale. */
static int lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Ignores letter case, and blanks, hyphens and underscores after the first letter. */
static bool spells(struct span span, const char *word) {
  for (const char *at = span.begin; at < span.end; at++) {
    if (at > span.begin && strchr(BLANKS "-_", *at)) continue;
    if (*word == '-') word++;
    if (lower_case(*at) != *word++) return false;
  }
  return *word == '\0';
}

/* For a message: the start of a span, with "..." if there is more. */
struct excerpt {
  char text[40];
};

static struct excerpt excerpt_of(struct span span) {
  struct excerpt excerpt;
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
} core_size = {automatic, 0, FILCH_MAX_WORKERS, "a whole number or auto"},
  max_size = {automatic, 1, FILCH_MAX_WORKERS, "a whole number or auto"},
  spare_count = {none, 0, FILCH_MAX_WORKERS, "a whole number"},
  capacity = {unbounded, 0, SIZE_MAX, "a whole number or unbounded"},
  duration = {forever, 0, INT64_MAX, "a number with ns, us, ms, s, min or h, or forever"},
  policy = {policies, 0, 0, "abort, caller-runs, discard, discard-oldest, wait or handler"},
  on_off = {switches, 0, 1, "on or off"};

#define KEY(name, kind, field)                             \
  {                                                        \
    name, &(kind), offsetof(filch_executor_config, field), \
        sizeof((filch_executor_config){0}.field)           \
  }

static const struct key {
  const char *name;
  const struct kind *kind;
  size_t offset, size; /* of its field */
} keys[] = {
    KEY("core", core_size, core_threads),
    KEY("max", max_size, max_threads),
    KEY("queue", capacity, queue_capacity),
    KEY("keep-alive", duration, keep_alive_ns),
    KEY("policy", policy, policy),
    KEY("wait-timeout", duration, wait_timeout_ns),
    KEY("core-timeout", on_off, core_threads_time_out),
    KEY("grow-first", on_off, grow_before_queueing),
    KEY("cancel-delayed", on_off, cancel_delayed_on_shutdown),
    KEY("keep-periodic", on_off, keep_periodic_on_shutdown),
    KEY("stall-watch", on_off, stall_watch),
    KEY("spares", spare_count, max_spares),
};

#define KEY_COUNT (sizeof keys / sizeof keys[0])

static bool look_up(const struct word *word, struct span span, uint64_t *number) {
  while (word->text && !spells(span, word->text)) word++;
  *number = word->number;
  return word->text != NULL;
}

enum reading { READ, MALFORMED, NO_UNIT, TOO_LARGE, TOO_FINE };

/* Cuts the leading digits off `span`. */
static struct span take_digits(struct span *span) {
  const char *begin = span->begin;
  while (span->begin < span->end && *span->begin >= '0' && *span->begin <= '9') span->begin++;
  return (struct span){begin, span->begin};
}

static bool is_empty(struct span span) { return span.begin == span.end; }

static enum reading read_count(struct span value, uint64_t *number) {
  struct span digits = take_digits(&value);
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
static enum reading read_duration(struct span value, uint64_t *number) {
  struct span whole = take_digits(&value), fraction = {value.begin, value.begin};
  if (!is_empty(value) && *value.begin == '.') {
    value.begin++;
    fraction = take_digits(&value);
  }
  if (is_empty(whole) && is_empty(fraction)) return MALFORMED;
  if (is_empty(value)) return NO_UNIT;
  uint64_t unit, part = 0;
  if (!look_up(units, trim(value), &unit)) return MALFORMED;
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

static void store(const struct key *key, filch_executor_config *config, uint64_t number) {
  void *field = (char *)config + key->offset;
  if (key->size == sizeof(bool)) *(bool *)field = number;
  if (key->size == sizeof(unsigned)) *(unsigned *)field = (unsigned)number;
  if (key->size == sizeof(uint64_t)) *(uint64_t *)field = number;
}

static uint64_t load(const struct key *key, const filch_executor_config *config) {
  const void *field = (const char *)config + key->offset;
  if (key->size == sizeof(bool)) return *(const bool *)field;
  return key->size == sizeof(unsigned) ? *(const unsigned *)field : *(const uint64_t *)field;
}

#define REFUSE(format, ...) \
  INVALID("%s is \"%s\", " format, key->name, excerpt_of(value).text, __VA_ARGS__)

static filch_status parse_value(const struct key *key, struct span value,
                                filch_executor_config *config) {
  const struct kind *rules = key->kind;
  uint64_t number;
  if (!look_up(rules->words, value, &number)) {
    bool is_duration = key->kind == &duration;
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
  store(key, config, number);
  return FILCH_OK;
}

static void print_value(const struct key *key, const filch_executor_config *config,
                        struct filch_text *text) {
  uint64_t number = load(key, config);
  const struct word *word = key->kind->words;
  while (word->text && word->number != number) word++;
  if (word->text) {
    filch_text_add(text, "%s", word->text);
  } else if (key->kind == &duration) {
    const struct word *unit = printed_units;
    while ((int64_t)number % (int64_t)unit->number) unit++;
    filch_text_add(text, "%" PRId64 "%s", (int64_t)number / (int64_t)unit->number, unit->text);
  } else {
    filch_text_add(text, "%" PRIu64, number);
  }
}

/* Splitting the text into settings. */

/* Each of these moves `*text` past what it returns. */

static struct span take_key(const char **text) {
  struct span key = {*text, *text + strcspn(*text, "=" SEPARATORS COMMENT)};
  *text = key.end + strspn(key.end, BLANKS);
  return trim(key);
}

/* Where only blanks separate two settings, the word before the next equals sign is its key. */
static struct span take_value(const char **text) {
  const char *begin = *text + strspn(*text, BLANKS);
  struct span value = take_key(&(const char *){begin});
  if (value.end[strspn(value.end, BLANKS)] == '=') {
    const char *word = value.end;
    while (word > begin && !strchr(BLANKS, word[-1])) word--;
    /* With no word left, as in "core=max=2", the message should show it all. */
    value.end = word > begin ? word : begin + strcspn(begin, SEPARATORS COMMENT);
  }
  *text = value.end;
  return trim(value);
}

/* The last character before `at` on its line that is no blank, or 0 if there is none. */
static char preceding(const char *start, const char *at) {
  while (at > start && !strchr(LINE_ENDS, at[-1])) {
    if (!strchr(BLANKS, *--at)) return *at;
  }
  return 0;
}

/* A semicolon starts a comment only at the start of a line. Elsewhere it separates settings. */
static const char *skip_to_setting(const char *start, const char *text) {
  for (;;) {
    if (*text == *COMMENT || (*text == ';' && !preceding(start, text))) {
      text += strcspn(text, LINE_ENDS);
    }
    if (!*text || !strchr(BLANKS SEPARATORS, *text)) return text;
    text++;
  }
}

static filch_status parse_setting(const char *start, const char **text, bool seen[],
                                  filch_executor_config *config) {
  const char *hint =
      preceding(start, *text) == ';' ? "; a comment after a setting starts with \"#\"" : "";
  struct span name = take_key(text);
  if (**text != '=') {
    return INVALID("\"%s\" is not of the form key=value%s", excerpt_of(name).text, hint);
  }
  ++*text;
  size_t i = 0;
  while (i < KEY_COUNT && !spells(name, keys[i].name)) i++;
  if (i == KEY_COUNT) {
    return INVALID("unknown key \"%s\": <filch/settings.h> lists the keys%s", excerpt_of(name).text,
                   hint);
  }
  if (seen[i]) return INVALID("%s is set twice%s", keys[i].name, hint);
  seen[i] = true;
  return parse_value(&keys[i], take_value(text), config);
}

filch_status filch_executor_config_parse(const char *text, filch_executor_config *config) {
  if (!text) return filch_fail_null("text");
  if (!config) return filch_fail_null("config");
  filch_executor_config changed;
  filch_status status = filch_sized_read(&filch_sized_config, config, &changed);
  if (status) return status;
  if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) text += strlen(BYTE_ORDER_MARK);

  bool seen[KEY_COUNT] = {false};
  const char *start = text;
  while (*(text = skip_to_setting(start, text))) {
    status = parse_setting(start, &text, seen, &changed);
    if (status) return status;
  }
  return filch_sized_write(&filch_sized_config, config, &changed);
}

size_t filch_executor_config_print(const filch_executor_config *config, char *buffer, size_t size) {
  filch_executor_config room;
  config = filch_sized_view(&filch_sized_config, config, &room);
  struct filch_text text = filch_text_begin(buffer, size);
  for (size_t i = 0; config && i < KEY_COUNT; i++) {
    filch_text_add(&text, "%s%s=", i > 0 ? ", " : "", keys[i].name);
    print_value(&keys[i], config, &text);
  }
  return text.length;
}
