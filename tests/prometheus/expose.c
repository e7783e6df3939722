// Prints the Prometheus text of a process whose pools have awkward names, for promtool to check.
#include <err.h>
#include <filch/filch.h>
#include <stdio.h>
#include <stdlib.h>

static void must(filch_status status) {
  if (status) errx(EXIT_FAILURE, "%s", filch_last_error());
}

static void nap(void *unused) {
  (void)unused;
  filch_sleep(100000);
}

int main(void) {
  static const char *const names[] = {
      "twin",        "twin",         "",
      "a\"} 1\nb\\", "tab\t\r#{,=}", "caf\xc3\xa9",
      "caf\xe9",     "caf\xe8",      "\xed\xa0\x80\xc0\xa2\xf4\x90\x80\x80\xe2\x82"};
  for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
    filch_executor_config config = filch_preset_single();
    config.name = names[i];
    filch_executor *executor = NULL;
    must(filch_executor_create(&config, &executor));
    for (size_t task = 0; task < 10 * i; task++) must(filch_execute(executor, nap, NULL));
    must(filch_executor_shutdown(executor));
    must(filch_executor_await_termination(executor, FILCH_FOREVER));
  }
  must(filch_spawn(NULL, nap, NULL));

  char *text = NULL;
  must(filch_metrics_prometheus(&text));
  fputs(text, stdout);
  free(text);
}
