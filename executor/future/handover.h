/* Passing callbacks on to the relay, from a thread that is waiting and may be holding locks. */
#ifndef FILCH_EXECUTOR_FUTURE_HANDOVER_H
#define FILCH_EXECUTOR_FUTURE_HANDOVER_H

#include "executor/core/task.h"

/* Both give false, with nothing done, if there is no memory or thread for that. */

/* In place of filch_links_take_over. */
bool filch_hand_over_links(struct filch_link *links, _Atomic size_t *away);

/* In place of filch_task_stop. */
bool filch_hand_over_cleanup(struct filch_task *task);

#endif
