/* Checking an executor's settings, and putting them in force. */
#ifndef FILCH_EXECUTOR_CONFIG_CONFIG_H
#define FILCH_EXECUTOR_CONFIG_CONFIG_H

#include "executor/core/executor.h"
#include "runtime/base/sized_struct.h"

/* Names the field at fault. */
filch_status filch_config_check(const filch_executor_config *config);

/* For a checked config, before the first thread starts. */
void filch_config_init(filch_executor *executor, const filch_executor_config *config);

/* For a running executor, under its `config_lock`. Starts threads if the core grows. */
void filch_config_change(filch_executor *executor, const filch_executor_config *config);

extern const struct filch_sized_struct filch_sized_config;

#endif
