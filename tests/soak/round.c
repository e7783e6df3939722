#include "tests/soak/round.h"

#include "tests/soak/moves.h"
#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { DRIVERS = 3, MOVES_EACH = 40, LASTING_WORKERS = 3 };

static move *const moves[] = {
    fork_a_tree,    fork_a_tree,     fork_a_tree,       fork_a_crowd,
    run_a_loop,     run_a_group,     spawn_a_burst,     use_a_brief_pool,
    keep_a_promise, execute_a_burst, submit_futures,    submit_futures,
    run_a_group,    schedule_a_task, schedule_a_series, resize_the_executor,
};

static struct venue current, lasting = {.workers = LASTING_WORKERS};
static const struct venue common = {.workers = 1};
static uint64_t rounds;

static void drive(void *unused, unsigned driver) {
  (void)unused;
  uint64_t random = random_seed((rounds << 8) + 1 + driver);
  // Some drivers never get that far, so two may shut it down, or none.
  unsigned shutdown_at = MOVES_EACH / 2 + random_below(&random, MOVES_EACH);
  for (unsigned turn = 0; turn < MOVES_EACH; turn++) {
    unsigned place = random_below(&random, 8);
    const struct venue *venue = place == 0 ? &common : place == 1 ? &lasting : &current;
    moves[random_below(&random, LENGTH(moves))](venue, &random);
    if (turn == shutdown_at) shut_the_executor_down(&current, &random);
  }
}

static void open_executor(struct venue *venue, uint64_t *random) {
  filch_executor_config config = random_config(venue, random);
  CHECK_OK(filch_executor_create(&config, &venue->executor));
}

void play_round(filch_pool *pool) {
  uint64_t random = random_seed((rounds << 8) + 1 + DRIVERS);
  if (!lasting.pool) {
    lasting.pool = pool_of(LASTING_WORKERS);
    open_executor(&lasting, &random);
  }
  current = (struct venue){pool, NULL, filch_pool_workers(pool), random_below(&random, 3) == 0};
  open_executor(&current, &random);

  team_join(team_start(DRIVERS, drive, NULL));
  release_traded_futures();
  // Without a shutdown, nothing but the library's own wake-ups gets the last tasks run.
  if (random_below(&random, 2)) ledger_await();
  CHECK_OK(filch_executor_destroy(current.executor));
  ledger_await();
  ledger_audit();
  rounds++;
}

void destroy_lasting_venues(void) {
  CHECK_OK(filch_executor_destroy(lasting.executor));
  CHECK_OK(filch_pool_destroy(lasting.pool));
}
