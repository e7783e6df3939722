// A round: several threads make random moves at once, and then the ledger must balance.
#ifndef FILCH_TESTS_SOAK_ROUND_H
#define FILCH_TESTS_SOAK_ROUND_H

#include <filch/pool.h>

// Most moves go to `pool` and to an executor of the same size, which the round shuts down under
// them. The rest go to pools and executors that last as long as the process, where a leak adds up.
void play_round(filch_pool *pool);

// After the last round.
void destroy_lasting_venues(void);

#endif
