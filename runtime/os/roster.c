#include "runtime/os/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/list.h"
#include "runtime/process/hooks.h"

struct member {
  struct filch_list_node listed;
  struct filch_list_node passing; /* in `starting` or `ended` */
  uint64_t number;
  void *(*main)(void *);
  void *arg;
  pid_t id;     /* 0 until the thread runs */
  bool follows; /* never once it has ended, when another process may get its id */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct roster {
  struct filch_list members;         /* in the order started */
  struct filch_list starting, ended; /* those that have no id yet, or may be gone at any moment */
  struct filch_list_node *last_found;
  uint64_t starts;
  pthread_cond_t has_started;
  struct filch_cpus cpus; /* of followers; empty if unknown */
} roster = {.has_started = PTHREAD_COND_INITIALIZER};

static struct member *member_of(struct filch_list_node *node) {
  return CONTAINER_OF(node, struct member, listed);
}

static void strike_off(struct member *member) {
  if (roster.last_found == &member->listed) roster.last_found = NULL;
  filch_list_remove(&roster.members, &member->listed);
  free(member);
}

/* The kernel knows a thread even for a moment after it has been joined. */
static void prune(bool takes_all) {
  struct filch_cpus unused;
  for (struct filch_list_node *node = roster.ended.first, *next; node; node = next) {
    next = node->next;
    struct member *member = CONTAINER_OF(node, struct member, passing);
    if (!takes_all && filch_cpus_of_thread(member->id, &unused)) continue;
    filch_list_remove(&roster.ended, node);
    strike_off(member);
  }
}

static void end_start(struct member *member, bool runs) {
  pthread_mutex_lock(&lock);
  if (runs) member->id = gettid();
  filch_list_remove(&roster.starting, &member->passing);
  if (!runs) strike_off(member);
  pthread_cond_broadcast(&roster.has_started);
  pthread_mutex_unlock(&lock);
}

static void *serve(void *context) {
  struct member *member = context;
  uint32_t generation = filch_process_generation;
  end_start(member, true);
  void *result = member->main(member->arg);
  if (filch_is_inherited(generation)) return result;
  pthread_mutex_lock(&lock);
  prune(false);
  member->follows = false;
  filch_list_append(&roster.ended, &member->passing);
  pthread_mutex_unlock(&lock);
  return result;
}

int filch_roster_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                       void *arg) {
  struct member *member = malloc(sizeof *member);
  if (!member) return ENOMEM;
  *member = (struct member){.main = main, .arg = arg};
  pthread_mutex_lock(&lock);
  filch_list_append(&roster.members, &member->listed);
  filch_list_append(&roster.starting, &member->passing);
  member->number = roster.starts++;
  pthread_mutex_unlock(&lock);
  int error = pthread_create(thread, attributes, serve, member);
  if (error) end_start(member, false);
  return error;
}

/* /proc lists threads in the order started too, so the next that is asked for is seldom far. */
static bool find(pid_t id) {
  struct filch_list_node *start = roster.last_found ? roster.last_found : roster.members.first;
  for (struct filch_list_node *node = start; node;) {
    if (member_of(node)->id == id) return (roster.last_found = node) != NULL;
    node = node->next ? node->next : roster.members.first;
    if (node == start) break;
  }
  return false;
}

static bool is_any_starting(uint64_t among_first) {
  struct filch_list_node *oldest = roster.starting.first;
  return oldest && CONTAINER_OF(oldest, struct member, passing)->number < among_first;
}

bool filch_roster_has(pid_t id) {
  pthread_mutex_lock(&lock);
  /* Those that start later cannot be the one, and must not keep the caller here. */
  uint64_t begun = roster.starts;
  bool has;
  while (!(has = find(id)) && is_any_starting(begun)) pthread_cond_wait(&roster.has_started, &lock);
  pthread_mutex_unlock(&lock);
  return has;
}

/* Only if it differs, so a filter that forbids it is seldom met. */
static void move(pid_t id) {
  struct filch_cpus cpus;
  if (filch_cpus_size(&roster.cpus) && filch_cpus_of_thread(id, &cpus) &&
      !filch_cpus_equal(&cpus, &roster.cpus)) {
    sched_setaffinity(id, sizeof roster.cpus.set, roster.cpus.set);
  }
}

void filch_roster_follow(const struct filch_cpus *before) {
  struct filch_cpus own;
  if (before && !(filch_cpus_of_thread(0, &own) && filch_cpus_equal(&own, before))) return;
  pid_t id = gettid();
  pthread_mutex_lock(&lock);
  struct filch_list_node *node = roster.members.last;
  while (node && member_of(node)->id != id) node = node->previous;
  if (node) { /* there is none in the child of a hook that has forked */
    member_of(node)->follows = true;
    move(id);
  }
  pthread_mutex_unlock(&lock);
}

void filch_roster_move_followers(const struct filch_cpus *cpus) {
  pthread_mutex_lock(&lock);
  roster.cpus = *cpus;
  for (struct filch_list_node *node = roster.members.first; node; node = node->next) {
    if (member_of(node)->follows) move(member_of(node)->id);
  }
  pthread_mutex_unlock(&lock);
}

void filch_roster_narrow_to_followers(struct filch_cpus *cpus) {
  struct filch_cpus all = {0}, each;
  pthread_mutex_lock(&lock);
  for (struct filch_list_node *node = roster.members.first; node; node = node->next) {
    const struct member *member = member_of(node);
    if (member->follows && filch_cpus_of_thread(member->id, &each)) filch_cpus_add(&all, &each);
  }
  pthread_mutex_unlock(&lock);
  if (filch_cpus_size(&all)) CPU_AND_S(sizeof all.set, cpus->set, cpus->set, all.set);
}

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  roster = (struct roster){.has_started = PTHREAD_COND_INITIALIZER};
}

static void release(void) {
  pthread_mutex_lock(&lock);
  prune(true);
  pthread_mutex_unlock(&lock);
}

FILCH_MODULE(ROSTER, .in_child = forget, .release = release)
