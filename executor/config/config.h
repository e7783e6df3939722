/* Checking an executor's settings, and putting them in force. */
#ifndef FILCH_EXECUTOR_CONFIG_CONFIG_H
#define FILCH_EXECUTOR_CONFIG_CONFIG_H

#include "executor/core/executor.h"

/* Names the field at fault. */
filch_status filch_config_check(const filch_executor_config *config);

/* These take a checked config. The fixed fields are set once, before the first thread starts. */
void filch_config_apply_fixed(filch_executor *executor, const filch_executor_config *config);
void filch_config_apply(filch_executor *executor, const filch_executor_config *config);

/* For a running executor, under its `config_lock`. Starts threads if the core grows. */
void filch_config_change(filch_executor *executor, const filch_executor_config *config);

/* Fills `whole` from a caller's config of any known size, or from the defaults for NULL. */
filch_status filch_config_copy(filch_executor_config *whole, const filch_executor_config *given);
/* The reverse, for one that has passed that. */
void filch_config_copy_back(filch_executor_config *given, const filch_executor_config *whole);

#endif
