#include "runtime/pool/worker.h"

_Thread_local struct filch_worker *filch_current_worker __attribute__((tls_model("initial-exec")));

const struct filch_worker *filch_worker_under(const struct filch_context *context) {
  while (context && context->outer) context = context->outer;
  return context && context->is_workers ? CONTAINER_OF(context, struct filch_worker, context)
                                        : NULL;
}
