/* Deferred freeing. deque/reclaimer.h has the rules. */
#ifndef FILCH_RUNTIME_RCU_RCU_H
#define FILCH_RUNTIME_RCU_RCU_H

#include "deque/reclaimer.h"

void filch_rcu_enter(void);
void filch_rcu_leave(void);
void filch_rcu_defer_free(struct filch_rcu_head *block);

/* The three above, for containers. */
extern const struct filch_reclaimer filch_rcu;

/* Around the life of a worker. Its read sections then cost no atomic update. */
void filch_rcu_begin_thread(void);
void filch_rcu_end_thread(void);

#endif
