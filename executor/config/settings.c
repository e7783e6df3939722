/* The text form of an executor's settings: its keys, and how it splits into them. */
#include <filch/settings.h>
#include <string.h>

#include "executor/config/config.h"
#include "executor/config/setting_value.h"
#include "runtime/base/status.h"

#define LINE_ENDS "\r\n"
#define SEPARATORS ",;" LINE_ENDS
#define COMMENT "#"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define KEY(name, kind, field) \
  { name, FILCH_VALUE_##kind, offsetof(filch_executor_config, field) }

static const struct key {
  const char *name;
  enum filch_value_kind kind;
  size_t offset;
} keys[] = {
    KEY("core", CORE, core_threads),
    KEY("max", MAX, max_threads),
    KEY("queue", CAPACITY, queue_capacity),
    KEY("keep-alive", DURATION, keep_alive_ns),
    KEY("policy", POLICY, policy),
    KEY("wait-timeout", DURATION, wait_timeout_ns),
    KEY("core-timeout", SWITCH, core_threads_time_out),
    KEY("grow-first", SWITCH, grow_before_queueing),
    KEY("cancel-delayed", SWITCH, cancel_delayed_on_shutdown),
    KEY("keep-periodic", SWITCH, keep_periodic_on_shutdown),
    KEY("stall-watch", SWITCH, stall_watch),
    KEY("spares", SPARES, max_spares),
};

#define KEY_COUNT (sizeof keys / sizeof keys[0])

/* Each of these moves `*text` past what it returns. */

static struct filch_span take_key(const char **text) {
  struct filch_span key = {*text, *text + strcspn(*text, "=" SEPARATORS COMMENT)};
  *text = key.end + strspn(key.end, FILCH_BLANKS);
  return filch_span_trim(key);
}

/* Where only blanks separate two settings, the word before the next equals sign is its key. */
static struct filch_span take_value(const char **text) {
  const char *begin = *text + strspn(*text, FILCH_BLANKS);
  struct filch_span value = take_key(&(const char *){begin});
  if (value.end[strspn(value.end, FILCH_BLANKS)] == '=') {
    const char *word = value.end;
    while (word > begin && !strchr(FILCH_BLANKS, word[-1])) word--;
    /* With no word left, as in "core=max=2", the message should show it all. */
    value.end = word > begin ? word : begin + strcspn(begin, SEPARATORS COMMENT);
  }
  *text = value.end;
  return filch_span_trim(value);
}

/* The last character before `at` on its line that is no blank, or 0 if there is none. */
static char preceding(const char *start, const char *at) {
  while (at > start && !strchr(LINE_ENDS, at[-1])) {
    if (!strchr(FILCH_BLANKS, *--at)) return *at;
  }
  return 0;
}

/* A semicolon starts a comment only at the start of a line. Elsewhere it separates settings. */
static const char *skip_to_setting(const char *start, const char *text) {
  for (;;) {
    if (*text == *COMMENT || (*text == ';' && !preceding(start, text))) {
      text += strcspn(text, LINE_ENDS);
    }
    if (!*text || !strchr(FILCH_BLANKS SEPARATORS, *text)) return text;
    text++;
  }
}

static filch_status parse_setting(const char *start, const char **text, bool seen[],
                                  filch_executor_config *config) {
  const char *hint =
      preceding(start, *text) == ';' ? "; a comment after a setting starts with \"#\"" : "";
  struct filch_span name = take_key(text);
  if (**text != '=') {
    return filch_fail_because(FILCH_INVALID, "\"%s\" is not of the form key=value%s",
                              filch_span_excerpt(name).text, hint);
  }
  ++*text;
  size_t i = 0;
  while (i < KEY_COUNT && !filch_span_spells(name, keys[i].name)) i++;
  if (i == KEY_COUNT) {
    return filch_fail_because(FILCH_INVALID,
                              "unknown key \"%s\": <filch/settings.h> lists the keys%s",
                              filch_span_excerpt(name).text, hint);
  }
  if (seen[i]) return filch_fail_because(FILCH_INVALID, "%s is set twice%s", keys[i].name, hint);
  seen[i] = true;
  return filch_value_parse(keys[i].kind, keys[i].name, take_value(text),
                           (char *)config + keys[i].offset);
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
    filch_value_print(keys[i].kind, (const char *)config + keys[i].offset, &text);
  }
  return text.length;
}
