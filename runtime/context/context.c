#include "runtime/context/context.h"

#include "runtime/context/flag.h"

FILCH_THREAD_LOCAL const struct filch_context *filch_current_context;
FILCH_THREAD_LOCAL struct filch_slot *filch_current_slot;

bool filch_caller_is_under_a_group(void) {
  const struct filch_context *context = filch_current_context;
  while (context && !context->scope) context = context->outer;
  return context != NULL;
}

bool filch_context_holds_up(const struct filch_context *context, const void *pool_or_group) {
  while (context && context->holds_up != pool_or_group) context = context->outer;
  return context != NULL;
}

bool filch_caller_is_in_task(const _Atomic uint64_t *word) {
  const struct filch_context *context = filch_current_context;
  while (context && !(context->flag && context->flag->word == word)) context = context->outer;
  return context != NULL;
}
