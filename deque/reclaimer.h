/* How a container frees memory that other threads may still be reading. */
#ifndef FILCH_DEQUE_RECLAIMER_H
#define FILCH_DEQUE_RECLAIMER_H

/* The first member of a heap block that is passed to `defer_free`. */
struct filch_rcu_head {
  struct filch_rcu_head *next;
};

struct filch_reclaimer {
  /* A read section. They nest, and never hold user code or a sleep. */
  void (*enter)(void);
  void (*leave)(void);
  /* Frees the block once every read section that is open now has ended. Never waits for that. */
  void (*defer_free)(struct filch_rcu_head *block);
  /* Sleeps for a moment, so that a thread that is freeing entries can finish, whatever its
   * priority. */
  void (*nap)(void);
};

#endif
