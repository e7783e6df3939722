/*
 * An executor's settings as text: "core=10, max=20, queue=30, keep-alive=60s, policy=caller-runs".
 *
 *   core, max                 a number of threads, or auto
 *   queue                     a number of tasks, or unbounded
 *   keep-alive, wait-timeout  a number with ns, us, ms, s, min or h, or forever
 *   policy                    abort, caller-runs, discard, discard-oldest, wait or handler
 *   spares                    a number of threads
 *   core-timeout, grow-first, cancel-delayed, keep-periodic, stall-watch     on or off
 *
 * Commas, semicolons, line ends or spaces separate settings. Letter case makes no difference. A "#"
 * starts a comment, which ends with its line. So does a ";" that has only blanks before it on its
 * line.
 */
#ifndef FILCH_SETTINGS_H
#define FILCH_SETTINGS_H

#include <filch/executor.h>

/** A buffer of this size holds the text of any config. */
#define FILCH_SETTINGS_TEXT_SIZE 320

/**
 * Changes the fields of an initialised `config` that `text` names, or none. Whether they agree with
 * each other is checked when the config is used. Any thread.
 * @return `FILCH_INVALID`, and `filch_last_error()` names the key at fault.
 */
FILCH_API filch_status filch_executor_config_parse(const char *text, filch_executor_config *config);

/**
 * Parses `text` over the settings in force and reconfigures, in one step, so that it undoes no
 * other thread's change. Any thread. @return `FILCH_INVALID`; nothing changes then.
 */
FILCH_API filch_status filch_executor_apply_settings(filch_executor *executor, const char *text);

/**
 * Writes every key, so that the text turns any other config into this one. A NULL `config` means
 * the defaults. Like `snprintf`, it cuts the text to `size` and returns its whole length. `buffer`
 * may be NULL. Any thread. If `config->size` is refused the text is empty, and `filch_last_error()`
 * says why.
 */
FILCH_API size_t filch_executor_config_print(const filch_executor_config *config, char *buffer,
                                             size_t size);

#endif
