/* An asynchronous HTTP service. SIGHUP applies its settings file, and SIGINT or SIGTERM ends it. */
#include <err.h>
#include <errno.h>
#include <filch/filch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "endpoints.h"
#include "server.h"

/* This and the next return NULL, or what went wrong. */
static const char *read_text(const char *path, char *text, size_t size) {
  FILE *file = fopen(path, "re");
  if (!file) return strerror(errno);
  size_t length = fread(text, 1, size, file);
  int error = ferror(file) ? errno : 0;
  fclose(file);
  if (error) return strerror(error);
  if (length == size) return "the file is too long";
  text[length] = '\0';
  return strlen(text) < length ? "the file is not UTF-8 text" : NULL;
}

static const char *apply_file(filch_executor *executor, const char *path) {
  char text[1 << 16];
  const char *problem = read_text(path, text, sizeof text);
  if (problem) return problem;

  /* filch_executor_apply_settings would do, but for the check in between. */
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  filch_executor_get_config(executor, &config);
  if (filch_executor_config_parse(text, &config)) return filch_last_error();
  if (config.policy == FILCH_POLICY_CALLER_RUNS || config.policy == FILCH_POLICY_WAIT) {
    return "that policy would block the server's thread";
  }
  return filch_executor_reconfigure(executor, &config) ? filch_last_error() : NULL;
}

static void reload(filch_executor *executor, const char *path) {
  const char *problem = apply_file(executor, path);
  if (problem) {
    printf("%s was not applied: %s\n", path, problem);
  } else {
    printf("%s was applied\n", path);
  }
}

static uint16_t parse_port(const char *text) {
  char *end = NULL;
  long port = strtol(text, &end, 10);
  if (end == text || *end || port < 0 || port > UINT16_MAX) errx(2, "'%s' is not a port", text);
  return (uint16_t)port;
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) errx(2, "usage: service PORT [SETTINGS_FILE]");
  uint16_t port = parse_port(argv[1]);
  const char *settings = argv[2];
  setlinebuf(stdout);

  /* Blocked before the server's thread starts, which inherits that. filch's block them anyway. */
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);

  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.name = "requests";
  config.core_threads = config.max_threads = 30;
  config.queue_capacity = 50;
  filch_executor *executor = NULL;
  if (filch_executor_create(&config, &executor) || gate_create()) errx(1, "%s", filch_last_error());
  const char *problem = settings ? apply_file(executor, settings) : NULL;
  if (problem) errx(1, "%s: %s", settings, problem);

  port = server_start(port, executor);
  if (!port) errx(1, "cannot listen on port %s", argv[1]);
  printf("listening on http://127.0.0.1:%u\n", port);
  for (int received = 0; sigwait(&signals, &received) == 0 && received == SIGHUP;) {
    if (settings) reload(executor, settings);
  }

  /* Every accepted task's future now settles, so every suspended request gets its answer. */
  filch_executor_shutdown_now(executor, NULL, NULL);
  server_stop();
  filch_executor_destroy(executor);
  gate_destroy();
  return 0;
}
