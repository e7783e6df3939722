#include "executor/future/allocator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/list.h"
#include "runtime/process/hooks.h"
#include "runtime/time/timers.h"

#define BATCH (FILCH_THREAD_CACHE_ROOM / 2)

/* The global cache keeps this much of each size. The rest is freed once unused for a period. */
#define KEPT_BYTES ((size_t)64 << 10)
#define PERIOD (100 * MILLISECONDS)
/* The clock thread frees so many at a time, and then lets other timers expire. */
#define TRIM_STEP 1024

static const size_t sizes[] = {FILCH_BLOCK_SMALL, FILCH_BLOCK_MEDIUM, FILCH_BLOCK_LARGE,
                               FILCH_BLOCK_HUGE};

_Thread_local struct filch_thread_cache *filch_thread_caches
    __attribute__((tls_model("initial-exec")));

/* One size in the global cache. Under `lock`. */
struct stack {
  void **blocks;
  _Atomic size_t count; /* also read without the lock, as a hint */
  size_t room;
  size_t untouched;             /* the lowest count since the last trim */
  size_t unwanted;              /* yet to be freed by the trim under way */
  size_t traffic, past_traffic; /* blocks moved since then: in this period, and before it */
};

static void trim(struct filch_timer *timer);

/* Whoever finds the lock taken turns to malloc or free instead. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stack global_cache[FILCH_BLOCK_SIZES];
static bool is_trim_due, is_trimming;
static struct filch_timer trim_timer = {.expire = trim};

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

static void end_period(unsigned grade) {
  struct stack *stack = &global_cache[grade];
  size_t count = LOAD(&stack->count, RELAXED);
  if (is_in_mid_burst(stack, count)) return;
  stack->unwanted = stack->untouched > kept(grade) ? stack->untouched - kept(grade) : 0;
  stack->untouched = count;
  stack->past_traffic = 0;
}

static void *const *pop(struct stack *stack, size_t count) {
  size_t left = LOAD(&stack->count, RELAXED) - count;
  STORE(&stack->count, left, RELAXED);
  if (left < stack->untouched) stack->untouched = left;
  if (left < stack->unwanted) stack->unwanted = left;
  return stack->blocks + left;
}

static void shrink_if_sparse(struct stack *stack) {
  if (stack->room * sizeof(void *) > KEPT_BYTES && LOAD(&stack->count, RELAXED) < stack->room / 4)
    resize(stack, stack->room / 2);
}

static void trim_after(int64_t delay) {
  trim_timer.deadline = filch_now() + delay;
  filch_timer_arm(&trim_timer, NULL);
}

static void trim(struct filch_timer *timer) {
  (void)timer;
  pthread_mutex_lock(&lock);
  bool was_trimming = is_trimming;
  is_trimming = is_trim_due = false;
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    struct stack *stack = &global_cache[grade];
    if (!was_trimming) end_period(grade);
    size_t step = stack->unwanted < TRIM_STEP ? stack->unwanted : TRIM_STEP;
    stack->unwanted -= step;
    if (step) free_all(pop(stack, step), step);
    shrink_if_sparse(stack);
    is_trimming |= stack->unwanted > 0;
    is_trim_due |= is_trimming || LOAD(&stack->count, RELAXED) > kept(grade);
  }
  if (is_trim_due) trim_after(is_trimming ? 0 : PERIOD);
  pthread_mutex_unlock(&lock);
}

/* The global cache. */

/* Refuses a batch beyond KEPT_BYTES unless the trim timer can be armed. */
static bool deposit(void *const *batch, unsigned grade) {
  if (pthread_mutex_trylock(&lock)) return false;
  struct stack *stack = &global_cache[grade];
  size_t count = LOAD(&stack->count, RELAXED);
  bool needs_trim = count + BATCH > kept(grade) && !is_trim_due;
  bool accepts = (count + BATCH <= stack->room || resize(stack, 2 * (count + BATCH))) &&
                 (!needs_trim || (!filch_process_is_finalising() && filch_timers_start()));
  if (accepts) {
    memcpy(stack->blocks + count, batch, BATCH * sizeof(void *));
    STORE(&stack->count, count + BATCH, RELAXED);
    stack->traffic += BATCH;
    is_trim_due |= needs_trim;
  }
  pthread_mutex_unlock(&lock);
  if (accepts && needs_trim) trim_after(PERIOD);
  return accepts;
}

/* The batch goes under what is left in the thread cache, since that has been prefetched. */
static void restock(struct filch_thread_cache *cache, struct stack *stack) {
  assert(cache->count <= FILCH_THREAD_CACHE_LOOK_AHEAD);
  if (pthread_mutex_trylock(&lock)) return;
  if (LOAD(&stack->count, RELAXED) >= BATCH) {
    memcpy(cache->blocks + BATCH, cache->blocks, FILCH_THREAD_CACHE_LOOK_AHEAD * sizeof(void *));
    memcpy(cache->blocks, pop(stack, BATCH), BATCH * sizeof(void *));
    cache->count += BATCH;
    stack->traffic += BATCH;
    shrink_if_sparse(stack);
  }
  pthread_mutex_unlock(&lock);
}

/* The thread caches. */

/* Listed, under `owners_lock`, so that finalising can empty those of threads that live on. */
struct owner {
  struct filch_thread_cache caches[FILCH_BLOCK_SIZES];
  struct filch_thread_cache **pointer; /* its thread's `filch_thread_caches` */
  struct filch_list_node node;
};

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static struct filch_list owners;
static pthread_key_t key;
static bool has_key;

/* Set once its caches are dissolved, since new ones would never be. */
static _Thread_local bool is_exiting __attribute__((tls_model("initial-exec")));

static void dissolve(struct owner *owner) {
  *owner->pointer = NULL;
  filch_list_remove(&owners, &owner->node);
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    free_all(owner->caches[grade].blocks, owner->caches[grade].count);
  }
  free(owner);
}

static void on_thread_exit(void *unused) {
  (void)unused;
  is_exiting = true;
  pthread_mutex_lock(&owners_lock);
  if (filch_thread_caches) dissolve((struct owner *)filch_thread_caches);
  pthread_mutex_unlock(&owners_lock);
}

static void enlist(void) {
  if (!has_key) has_key = pthread_key_create(&key, on_thread_exit) == 0;
  struct owner *owner =
      has_key && !pthread_setspecific(key, &key) ? calloc(1, sizeof *owner) : NULL;
  if (!owner) return;
  owner->pointer = &filch_thread_caches;
  filch_list_append(&owners, &owner->node);
  filch_thread_caches = owner->caches;
}

static struct filch_thread_cache *own_cache(unsigned grade) {
  if (!filch_thread_caches && !is_exiting && !pthread_mutex_trylock(&owners_lock)) {
    enlist();
    pthread_mutex_unlock(&owners_lock);
  }
  return filch_thread_caches ? &filch_thread_caches[grade] : NULL;
}

void *filch_block_take_slowly(unsigned grade) {
  bool is_stocked = LOAD(&global_cache[grade].count, RELAXED) >= BATCH;
  struct filch_thread_cache *cache = is_stocked || filch_thread_caches ? own_cache(grade) : NULL;
  if (cache && is_stocked) restock(cache, &global_cache[grade]);
  return cache && cache->count > 0 ? cache->blocks[--cache->count] : malloc(sizes[grade]);
}

void filch_block_give_slowly(void *block, unsigned grade) {
  struct filch_thread_cache *cache = own_cache(grade);
  if (!cache) {
    free(block);
    return;
  }
  if (cache->count == FILCH_THREAD_CACHE_ROOM) {
    if (!deposit(cache->blocks, grade)) free_all(cache->blocks, BATCH);
    memcpy(cache->blocks, cache->blocks + BATCH, BATCH * sizeof(void *));
    cache->count = BATCH;
  }
  cache->blocks[cache->count++] = block;
}

static void forget_global_cache(void) {
  memset(global_cache, 0, sizeof global_cache);
  is_trim_due = is_trimming = false;
  trim_timer = (struct filch_timer){.expire = trim};
}

/* Other threads may have been changing any of it, so the child abandons it all. */
static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  pthread_mutex_init(&owners_lock, NULL);
  forget_global_cache();
  owners = (struct filch_list){0};
  filch_thread_caches = NULL;
}

/* A key's destructor must not outlast the code that it points to. */
__attribute__((destructor(101))) static void delete_key(void) {
  pthread_mutex_lock(&owners_lock);
  if (has_key) pthread_key_delete(key);
  has_key = false;
  owners = (struct filch_list){0}; /* their threads may end unnoticed now */
  pthread_mutex_unlock(&owners_lock);
}

static void release(void) {
  pthread_mutex_lock(&owners_lock);
  while (owners.first) dissolve(CONTAINER_OF(owners.first, struct owner, node));
  pthread_mutex_unlock(&owners_lock);
  for (unsigned grade = 0; grade < FILCH_BLOCK_SIZES; grade++) {
    free_all(global_cache[grade].blocks, LOAD(&global_cache[grade].count, RELAXED));
    free(global_cache[grade].blocks);
  }
  forget_global_cache();
}

FILCH_MODULE(FUTURES, .in_child = forget, .release = release)
