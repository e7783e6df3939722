/* Which threads are the library's own, and keeping those on the process's CPUs. */
#ifndef FILCH_RUNTIME_OS_ROSTER_H
#define FILCH_RUNTIME_OS_ROSTER_H

#include <pthread.h>

#include "runtime/os/cpu_set.h"

/* As pthread_create. The thread is on the roster for as long as the kernel knows it. */
int filch_roster_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                       void *arg);

/* It may wait for threads that are starting, and is then a cancellation point. */
bool filch_roster_has(pid_t id);

/*
 * The calling thread follows the process's CPUs from now on. With `before`, it does so only if its
 * affinity is still that, since the host may have chosen another meanwhile.
 */
void filch_roster_follow(const struct filch_cpus *before);

void filch_roster_move_followers(const struct filch_cpus *cpus);

/* Takes out of `cpus` those that no follower has, unless there is no follower. */
void filch_roster_narrow_to_followers(struct filch_cpus *cpus);

#endif
