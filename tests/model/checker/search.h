// Makes every choice in an execution: which thread runs, and which store a load reads.
#ifndef FILCH_TESTS_MODEL_CHECKER_SEARCH_H
#define FILCH_TESTS_MODEL_CHECKER_SEARCH_H

#include "tests/model/checker/atomics.h"
#include "tests/model/model.h"

void search_begin(const struct model_search *plan);
void search_begin_execution(void);
// False when the search is complete.
bool search_advance(void);

// Sets of threads are bit masks. `timed` are asleep with a deadline, and time out if chosen.

// Before a step of `running`, which is at `site` if that is not NULL.
int search_preempt(int running, unsigned ready, unsigned timed, const struct model_site *site);
// When `running` cannot go on, or has had a long turn. Someone is ready.
int search_hand_over(int running, unsigned ready);

bool search_reads_older(void);
bool search_wakes_spuriously(void);
bool search_runs_short(void);

// How far each reading moves the clock in this execution.
int64_t search_clock_step(void);

// Since the search began. Steps on a fixed schedule do not count.
unsigned long search_steps_explored(void);

#endif
