#include "executor/future/allocator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "executor/core/callback_pool.h"
#include "runtime/process/hooks.h"

#define BATCH (FILCH_SHELF_ROOM / 2)

/* The depot keeps this much of each size for good. The rest goes once it has lain for a period. */
#define KEPT_BYTES ((size_t)64 << 10)
#define PERIOD (100 * MILLISECONDS)

static const size_t sizes[] = {FILCH_BLOCK_SMALL, FILCH_BLOCK_MEDIUM, FILCH_BLOCK_LARGE,
                               FILCH_BLOCK_HUGE};

_Thread_local struct filch_shelf *filch_shelves __attribute__((tls_model("initial-exec")));

struct stack {
  void **blocks;
  _Atomic size_t count; /* also read without the lock, as a hint */
  size_t room;
  size_t untouched;             /* the lowest count since the last trim */
  size_t traffic, past_traffic; /* blocks moved since then: in this period, and before it */
};

static void expire(struct filch_timer *timer);

/* Whoever finds the lock taken turns to malloc or free instead. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stack depot[FILCH_BLOCK_SIZES];
static bool is_trim_due;
static struct filch_timer trim_timer = {.expire = expire};

static void free_all(void *const *blocks, size_t count) {
  for (size_t i = 0; i < count; i++) free(blocks[i]);
}

static bool resize(struct stack *stack, size_t room) {
  void **moved = realloc(stack->blocks, room * sizeof(void *));
  if (!moved) return false;
  stack->blocks = moved;
  stack->room = room;
  return true;
}

/* Trimming. */

static size_t kept(unsigned grade) { return KEPT_BYTES / sizes[grade]; }

/* A large burst takes longer than a period to come round to its oldest blocks. */
static bool is_in_mid_burst(struct stack *stack, size_t count) {
  bool is_busy = stack->traffic > count / 32;
  stack->past_traffic += stack->traffic;
  stack->traffic = 0;
  return is_busy && stack->past_traffic < 4 * count;
}

/* Under the lock. True if there is more than is kept for good. */
static bool trim_stack(unsigned grade) {
  struct stack *stack = &depot[grade];
  size_t count = LOAD(&stack->count, RELAXED);
  if (is_in_mid_burst(stack, count)) return true;
  size_t unwanted = stack->untouched > kept(grade) ? stack->untouched - kept(grade) : 0;
  if (unwanted > 0) {
    free_all(stack->blocks, unwanted);
    count -= unwanted;
    memmove(stack->blocks, stack->blocks + unwanted, count * sizeof(void *));
    resize(stack, count);
    STORE(&stack->count, count, RELAXED);
  }
  stack->untouched = count;
  stack->past_traffic = 0;
  return count > kept(grade);
}

static void trim_later(void) {
  trim_timer.deadline = filch_now() + PERIOD;
  filch_timer_arm(&trim_timer, NULL);
}

static void trim(void *unused) {
  (void)unused;
  bool has_more = false;
  pthread_mutex_lock(&lock);
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) has_more |= trim_stack(grade);
  is_trim_due = has_more;
  pthread_mutex_unlock(&lock);
  if (has_more) trim_later();
}

static void expire(struct filch_timer *timer) { filch_relay(timer, trim, NULL); }

/* A timer would keep an unattended process from ending. */
static bool may_trim_later(void) {
  return !filch_process_is_finalising() && !filch_process_is_unattended();
}

static void trim_now(void) {
  pthread_mutex_lock(&lock);
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    depot[grade].untouched = LOAD(&depot[grade].count, RELAXED);
    depot[grade].traffic = 0;
  }
  pthread_mutex_unlock(&lock);
  if (filch_timer_disarm(&trim_timer)) trim(NULL);
}

/* The depot. */

/* It takes no surplus unless it is sure to be trimmed. */
static bool deposit(void *const *batch, unsigned grade) {
  if (pthread_mutex_trylock(&lock)) return false;
  struct stack *stack = &depot[grade];
  size_t count = LOAD(&stack->count, RELAXED);
  bool needs_trim = count + BATCH > kept(grade) && !is_trim_due;
  bool accepts = (count + BATCH <= stack->room || resize(stack, 2 * (count + BATCH))) &&
                 (!needs_trim || (may_trim_later() && !filch_relay_prepare()));
  if (accepts) {
    memcpy(stack->blocks + count, batch, BATCH * sizeof(void *));
    STORE(&stack->count, count + BATCH, RELAXED);
    stack->traffic += BATCH;
    is_trim_due |= needs_trim;
  }
  pthread_mutex_unlock(&lock);
  if (accepts && needs_trim) trim_later();
  return accepts;
}

/* The batch goes under what is left on the shelf, which has been prefetched. */
static void restock(struct filch_shelf *shelf, struct stack *stack) {
  if (pthread_mutex_trylock(&lock)) return;
  size_t count = LOAD(&stack->count, RELAXED);
  if (count >= BATCH) {
    count -= BATCH;
    memcpy(shelf->blocks + BATCH, shelf->blocks, FILCH_SHELF_LOOK_AHEAD * sizeof(void *));
    memcpy(shelf->blocks, stack->blocks + count, BATCH * sizeof(void *));
    shelf->count += BATCH;
    stack->traffic += BATCH;
    STORE(&stack->count, count, RELAXED);
    if (count < stack->untouched) stack->untouched = count;
    if (stack->room * sizeof(void *) > KEPT_BYTES && count < stack->room / 4)
      resize(stack, stack->room / 2);
  }
  pthread_mutex_unlock(&lock);
}

/* A thread's shelves. */

/* Listed, under `owners_lock`, so that finalising can empty those of threads that live on. */
struct owner {
  struct filch_shelf shelves[FILCH_BLOCK_SIZES];
  struct filch_shelf **pointer; /* its thread's `filch_shelves` */
  struct owner *next, **from;
};

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static struct owner *owners;
static pthread_key_t key;
static bool has_key;

/* Whatever the thread frees from now on could not be given up again. */
static _Thread_local bool is_exiting __attribute__((tls_model("initial-exec")));

static void dissolve(struct owner *owner) {
  *owner->pointer = NULL;
  *owner->from = owner->next;
  if (owner->next) owner->next->from = owner->from;
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    free_all(owner->shelves[grade].blocks, owner->shelves[grade].count);
  }
  free(owner);
}

static void on_thread_exit(void *unused) {
  (void)unused;
  is_exiting = true;
  pthread_mutex_lock(&owners_lock);
  if (filch_shelves) dissolve((struct owner *)filch_shelves);
  pthread_mutex_unlock(&owners_lock);
}

static void enlist(void) {
  if (!has_key) has_key = pthread_key_create(&key, on_thread_exit) == 0;
  struct owner *owner =
      has_key && !pthread_setspecific(key, &key) ? calloc(1, sizeof *owner) : NULL;
  if (!owner) return;
  owner->pointer = &filch_shelves;
  owner->next = owners;
  owner->from = &owners;
  if (owners) owners->from = &owner->next;
  owners = owner;
  filch_shelves = owner->shelves;
}

static struct filch_shelf *own_shelf(unsigned grade) {
  if (!filch_shelves && !is_exiting && !pthread_mutex_trylock(&owners_lock)) {
    enlist();
    pthread_mutex_unlock(&owners_lock);
  }
  return filch_shelves ? &filch_shelves[grade] : NULL;
}

void *filch_block_take_slowly(unsigned grade) {
  bool is_stocked = LOAD(&depot[grade].count, RELAXED) >= BATCH;
  struct filch_shelf *shelf = is_stocked || filch_shelves ? own_shelf(grade) : NULL;
  if (shelf && is_stocked) restock(shelf, &depot[grade]);
  return shelf && shelf->count > 0 ? shelf->blocks[--shelf->count] : malloc(sizes[grade]);
}

void filch_block_give_slowly(void *block, unsigned grade) {
  struct filch_shelf *shelf = own_shelf(grade);
  if (!shelf) {
    free(block);
    return;
  }
  if (shelf->count == FILCH_SHELF_ROOM) {
    if (!deposit(shelf->blocks, grade)) free_all(shelf->blocks, BATCH);
    memcpy(shelf->blocks, shelf->blocks + BATCH, BATCH * sizeof(void *));
    shelf->count = BATCH;
  }
  shelf->blocks[shelf->count++] = block;
}

/* Other threads may have been changing any of it, so the child abandons it all. */
static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  pthread_mutex_init(&owners_lock, NULL);
  memset(depot, 0, sizeof depot);
  is_trim_due = false;
  trim_timer = (struct filch_timer){.expire = expire};
  owners = NULL;
  filch_shelves = NULL;
}

/* A key's destructor must not outlast the code that it points to. */
__attribute__((destructor(101))) static void delete_key(void) {
  pthread_mutex_lock(&owners_lock);
  if (has_key) pthread_key_delete(key);
  has_key = false;
  owners = NULL; /* their threads may end unnoticed now */
  pthread_mutex_unlock(&owners_lock);
}

static void release(void) {
  pthread_mutex_lock(&owners_lock);
  while (owners) dissolve(owners);
  pthread_mutex_unlock(&owners_lock);
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    free_all(depot[grade].blocks, LOAD(&depot[grade].count, RELAXED));
    free(depot[grade].blocks);
  }
  memset(depot, 0, sizeof depot);
  is_trim_due = false;
  trim_timer = (struct filch_timer){.expire = expire};
}

FILCH_MODULE(FUTURES, .in_child = forget, .release = release, .unattended = trim_now)
