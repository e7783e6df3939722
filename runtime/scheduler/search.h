/* How an idle worker looks for work. */
#ifndef FILCH_RUNTIME_SCHEDULER_SEARCH_H
#define FILCH_RUNTIME_SCHEDULER_SEARCH_H

#include "runtime/sources/source.h"

/* Counts the worker as searching. Returns whether it may spin, or enough others do. */
bool filch_search_begin(filch_pool *pool);

/*
 * Looks once, or for a while if it `may_spin`. If its last look `saw_work`, it visits every listed
 * slot and rescues forks without waiting. If it finds work, the worker no longer counts as
 * searching.
 */
bool filch_search(struct filch_worker *worker, bool may_spin, bool saw_work,
                  struct filch_work *work);

#endif
