// The things that a round's drivers do at random. Every task that they make is in the ledger.
#ifndef FILCH_TESTS_SOAK_MOVES_H
#define FILCH_TESTS_SOAK_MOVES_H

#include <filch/filch.h>

#include "tests/soak/ledger.h"

// Where a move puts its work.
struct venue {
  filch_pool *pool;
  filch_executor *executor;
  unsigned workers;  // of the pool, and the most that the executor may have
  bool may_discard;  // by policy. Nobody is told when a plain task is discarded, so it gets none
};

typedef void move(const struct venue *venue, uint64_t *random);

// pool_moves.c
move fork_a_tree, fork_a_crowd, run_a_loop, run_a_group, spawn_a_burst, use_a_brief_pool;

// What every task does. Now and then it blocks, or starts more work in its own pool.
void perform(void *entry);
// From 1 to 2^`bits`, small numbers as often as large ones.
unsigned random_size(uint64_t *random, unsigned bits);

// executor_moves.c
move execute_a_burst, submit_futures, keep_a_promise, schedule_a_task, schedule_a_series;
move resize_the_executor, shut_the_executor_down;

filch_executor_config random_config(const struct venue *venue, uint64_t *random);
// Once the drivers have stopped: releases the futures that they left for each other.
void release_traded_futures(void);

#endif
