/* What the service does. Each endpoint is a task, and knows nothing of HTTP. */
#ifndef SERVICE_ENDPOINTS_H
#define SERVICE_ENDPOINTS_H

#include <filch/filch.h>

struct endpoint {
  const char *path;
  /* Gets the text of the argument `n`. Returns an errno, or 0 with a reply to be freed. */
  int (*task)(void *n, void **reply);
  int64_t timeout_ns;
  const char *fallback; /* the reply after a timeout, or NULL if that is an error */
};

/* NULL if there is none. */
const struct endpoint *endpoint_at(const char *path);

/* The gate at which /hold waits. Once released, it stays open. */
filch_status gate_create(void);
void gate_release(void);
void gate_destroy(void);

#endif
