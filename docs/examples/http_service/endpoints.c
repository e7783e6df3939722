#include "endpoints.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int reply_with(const char *text, void **reply) {
  *reply = strdup(text);
  return *reply ? 0 : ENOMEM;
}

static bool is_prime(size_t number) {
  for (size_t divisor = 2; divisor * divisor <= number; divisor++) {
    if (number % divisor == 0) return false;
  }
  return number >= 2;
}

/* Counts the primes below n. After a timeout or at shutdown, nobody wants the answer any more. */
static int count_primes(void *n, void **reply) {
  char *end = NULL;
  long below = strtol(n, &end, 10);
  if (end == n || *end || below < 0) return EINVAL;
  size_t primes = 0;
  for (size_t number = 0; number < (size_t)below; number++) {
    if (filch_is_interrupted()) return ECANCELED;
    primes += is_prime(number);
  }
  char text[32];
  snprintf(text, sizeof text, "%zu", primes);
  return reply_with(text, reply);
}

/* Stands for a backend that is down. */
static int fail(void *n, void **reply) {
  (void)n, (void)reply;
  return EIO;
}

/* Stands for a backend that is too slow. The timeout ends the sleep, which frees the thread. */
static int dawdle(void *n, void **reply) {
  (void)n;
  return filch_sleep(3600 * FILCH_SECONDS) ? ECANCELED : reply_with("a fresh answer", reply);
}

static filch_promise *opener;
static filch_future *gate;

filch_status gate_create(void) { return filch_promise_create(NULL, &opener, &gate); }

void gate_release(void) { filch_promise_complete(opener, NULL); }

void gate_destroy(void) {
  filch_promise_release(opener);
  filch_future_release(gate);
}

/* Keeps its thread, to show what a full pool does. */
static int hold(void *n, void **reply) {
  (void)n;
  return filch_future_get(gate, FILCH_FOREVER, NULL) ? ECANCELED : reply_with("released", reply);
}

const struct endpoint *endpoint_at(const char *path) {
  static const struct endpoint endpoints[] = {
      {"/primes", count_primes, 30 * FILCH_SECONDS, NULL},
      {"/fail", fail, FILCH_FOREVER, NULL},
      {"/slow", dawdle, 100 * FILCH_MILLISECONDS, "a cached answer"},
      {"/hold", hold, FILCH_FOREVER, NULL},
  };
  for (size_t i = 0; i < sizeof endpoints / sizeof endpoints[0]; i++) {
    if (strcmp(path, endpoints[i].path) == 0) return &endpoints[i];
  }
  return NULL;
}
