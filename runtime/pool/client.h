/* What an executor puts in front of a pool: its say in how outside tasks are taken and run. */
#ifndef FILCH_RUNTIME_POOL_CLIENT_H
#define FILCH_RUNTIME_POOL_CLIENT_H

#include "runtime/pool/worker.h"

enum filch_pool_event { FILCH_THREAD_STARTED, FILCH_THREAD_LEAVING, FILCH_POOL_ENDING };

struct filch_client {
  /* In place of filch_queue_claim. */
  bool (*claim)(struct filch_client *client, const struct filch_queue_peek *peek);
  /* In place of calling the job. */
  void (*run)(struct filch_client *client, struct filch_worker *worker, struct filch_job job);
  /* Called with no lock held, and with the thread outside the pool's slots. */
  void (*announce)(struct filch_client *client, enum filch_pool_event event);
  /* Frees the memory that holds the front and the pool, once the pool has finished. */
  void (*dispose)(struct filch_client *client);
  /* In a child, for a pool of its parent. It must run no user code. */
  void (*disinherit)(struct filch_client *client);
  /* In place of a spawn from outside, which must not get round the executor's admission. */
  filch_status (*admit)(struct filch_client *client, struct filch_job job);
};

#endif
