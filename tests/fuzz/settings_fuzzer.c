// Any text either changes nothing and says why, or gives settings that print and parse back.
#include <assert.h>
#include <filch/filch.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool print_alike(const filch_executor_config *a, const filch_executor_config *b) {
  char first[FILCH_SETTINGS_TEXT_SIZE], second[FILCH_SETTINGS_TEXT_SIZE];
  filch_executor_config_print(a, first, sizeof first);
  filch_executor_config_print(b, second, sizeof second);
  return strcmp(first, second) == 0;
}

static void check_round_trip(const filch_executor_config *config) {
  char text[FILCH_SETTINGS_TEXT_SIZE];
  size_t length = filch_executor_config_print(config, text, sizeof text);
  filch_executor_config again = filch_preset_cached();
  filch_status status = filch_executor_config_parse(text, &again);
  assert(length < sizeof text && status == FILCH_OK && print_alike(config, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  assert(text);
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  filch_status status = filch_executor_config_parse(text, &config);
  if (status) {
    assert(status == FILCH_INVALID && *filch_last_error() && print_alike(&config, NULL));
  } else {
    check_round_trip(&config);
  }

  // The same text with its letters in the other case, and a separator after it.
  size_t length = strlen(text);
  char *retyped = calloc(length + 2, 1);
  assert(retyped);
  for (size_t i = 0; i < length; i++) {
    bool is_letter = (text[i] | ' ') >= 'a' && (text[i] | ' ') <= 'z';
    retyped[i] = (char)(is_letter ? text[i] ^ ' ' : text[i]);
  }
  retyped[length] = ',';
  filch_executor_config twin = FILCH_EXECUTOR_CONFIG_INIT;
  filch_status twin_status = filch_executor_config_parse(retyped, &twin);
  assert(twin_status == status && print_alike(&config, &twin));
  free(retyped);
  free(text);
  return 0;
}
