#include "runtime/context/flag.h"

#include <assert.h>
#include <stdlib.h>

struct source {
  struct filch_subscriber subscriber;
  struct filch_shared_flag *copy;
};

/* In the word of a copy, once the task has ended. */
#define ENDED (1U << 2)

struct filch_shared_flag {
  _Atomic uint64_t word;  /* whoever raises the original updates it, until the task writes ENDED */
  _Atomic size_t holders; /* the task, and the groups */
  const struct filch_flag *original; /* followed only by `sources`, which end before it does */
  struct filch_home *home;           /* pinned */
  struct source sources[FILCH_FLAG_SOURCES];
  struct filch_waitlist sleepers;
};

static struct filch_shared_flag *copy_of(const struct filch_flag *flag) {
  return LOAD(&flag->shared, ACQUIRE); /* from filch_flag_share */
}

/* Sequentially consistent, against those who raise the flag and then look for subscribers. */
static uint64_t own_bits(const struct filch_flag *flag) {
  uint64_t bits = flag->word ? LOAD(flag->word, SEQ_CST) : 0;
  if (flag->home && LOAD(&flag->home->is_interrupted, SEQ_CST)) bits |= FILCH_FLAG_RAISED;
  return bits & (FILCH_FLAG_RAISED | FILCH_FLAG_TIMED);
}

static uint64_t bits_of(const struct filch_flag *flag) {
  if (!flag) return 0;
  const struct filch_shared_flag *copy = copy_of(flag);
  uint64_t bits = copy ? LOAD(&copy->word, SEQ_CST) : ENDED; /* against update */
  /* A group's task sees only its maker's bits while the maker runs, and its own afterwards. */
  return (bits & ENDED) || copy->original == flag ? bits | own_bits(flag) : bits;
}

bool filch_flag_is_raised(const struct filch_flag *flag) {
  return bits_of(flag) & FILCH_FLAG_RAISED;
}

bool filch_flag_is_timed(const struct filch_flag *flag) { return bits_of(flag) & FILCH_FLAG_TIMED; }

struct filch_home *filch_flag_home(const struct filch_flag *flag) {
  if (!flag) return NULL;
  const struct filch_shared_flag *copy = copy_of(flag);
  if (flag->home || !copy) return flag->home;
  return LOAD(&copy->word, RELAXED) & ENDED ? NULL : copy->home;
}

void filch_flag_sources(const struct filch_flag *flag, struct filch_eventcount *eventcount,
                        struct filch_subscriber subscribers[FILCH_FLAG_SOURCES]) {
  for (size_t i = 0; i < FILCH_FLAG_SOURCES; i++) {
    subscribers[i] = (struct filch_subscriber){.eventcount = eventcount};
  }
  if (!flag) return;
  subscribers[0].key = flag->word;
  if (flag->word) subscribers[0].list = filch_waitlist_at(flag->word);
  if (flag->home) subscribers[1].list = &flag->home->sleepers;
  struct filch_shared_flag *copy = copy_of(flag);
  if (copy) subscribers[2].list = &copy->sleepers;
}

static void update(struct filch_shared_flag *copy) {
  FETCH_OR(&copy->word, own_bits(copy->original), SEQ_CST); /* against bits_of */
  filch_waitlist_wake(&copy->sleepers, NULL);
}

static void on_source_woken(struct filch_subscriber *subscriber) {
  update(((struct source *)subscriber)->copy);
}

static struct filch_shared_flag *make_copy(const struct filch_flag *flag) {
  struct filch_shared_flag *copy = calloc(1, sizeof *copy);
  if (!copy) return NULL;
  atomic_init(&copy->holders, 1);
  copy->original = flag;
  copy->home = flag->home;
  if (copy->home) filch_home_pin(copy->home);
  struct filch_subscriber sources[FILCH_FLAG_SOURCES];
  filch_flag_sources(&(struct filch_flag){.word = flag->word, .home = flag->home}, NULL, sources);
  for (size_t i = 0; i < FILCH_FLAG_SOURCES; i++) {
    sources[i].notify = on_source_woken;
    copy->sources[i] = (struct source){sources[i], copy};
    filch_subscribe(&copy->sources[i].subscriber);
  }
  update(copy);
  return copy;
}

static void end_copy(struct filch_shared_flag *copy) {
  for (size_t i = 0; i < FILCH_FLAG_SOURCES; i++) filch_unsubscribe(&copy->sources[i].subscriber);
  STORE(&copy->word, ENDED, RELAXED);
  filch_shared_flag_release(copy);
}

bool filch_flag_share(struct filch_flag *flag, struct filch_shared_flag **shared) {
  *shared = flag ? copy_of(flag) : NULL;
  if (flag && !*shared && (flag->word || flag->home)) {
    struct filch_shared_flag *made = make_copy(flag);
    if (!made) return false;
    if (CAS(&flag->shared, shared, made, RELEASE, ACQUIRE)) { /* to copy_of */
      *shared = made;
    } else {
      end_copy(made); /* another piece came first */
    }
  }
  filch_shared_flag_hold(*shared);
  return true;
}

void filch_flag_unshare(struct filch_flag *flag) {
  struct filch_shared_flag *copy = EXCHANGE(&flag->shared, NULL, RELAXED);
  assert(copy->original == flag); /* a group's task only borrows the copy */
  end_copy(copy);
}

void filch_shared_flag_hold(struct filch_shared_flag *shared) {
  if (shared) FETCH_ADD(&shared->holders, 1, RELAXED);
}

void filch_shared_flag_release(struct filch_shared_flag *shared) {
  /* Acq_rel, so that every holder's accesses come before the last one frees it. */
  if (!shared || FETCH_SUB(&shared->holders, 1, ACQ_REL) > 1) return;
  if (shared->home) filch_home_unpin(shared->home);
  free(shared);
}
