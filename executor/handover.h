/* Passing callbacks on to the relay, from a thread that is waiting and may be holding locks. */
#ifndef FILCH_EXECUTOR_HANDOVER_H
#define FILCH_EXECUTOR_HANDOVER_H

#include "executor/task.h"

/* Both give false, with nothing done, if there is no memory or thread for that. */

/* `links` is a list that ends in NULL. */
bool filch_hand_over_links(struct filch_link *links);

/* In place of filch_task_stop. */
bool filch_hand_over_cleanup(struct filch_task *task);

#endif
