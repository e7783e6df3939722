// A program is a tree. Each node is one use of a feature, and its parts are what runs inside that.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_PROGRAM_H
#define FILCH_TESTS_PROGRAMS_ENGINE_PROGRAM_H

#include <filch/filch.h>

#include "tests/programs/engine/context.h"
#include "tests/programs/engine/ledger.h"
#include "tests/programs/engine/scene.h"

enum { MAX_NODES = 128, MAX_PARTS = 4, MAX_CHOICES = 6 };

// A step runs and returns. A future is started, and the node above decides who waits for it.
enum sort { STEP = 's', FUTURE = 'f' };

enum venue_kind { NO_VENUE, POOL, EXECUTOR };

// Generating, printing and shrinking need only the fields above `plan`.
struct feature {
  const char *name;
  unsigned weight;    // how often it is drawn. With 0, only if the command line names it
  const char *parts;  // the sort of each, such as "fs"
  unsigned optional;  // so many of the last parts may be missing
  enum venue_kind uses, makes;
  // Each lists labels, as in "|inline". The first is the plain case, which shrinking prefers.
  const char *choices[MAX_CHOICES];

  // Whether the node must finish in `scene`. Adjusts its parts' scenes, which start as copies.
  bool (*plan)(struct node *node, const struct scene *scene, struct scene *parts);

  // A step has this one.
  void (*run)(struct node *node);

  // A future has these. `may_give` says whether anything so far accounts for the outcome.
  filch_future *(*start)(struct node *node);
  bool (*may_give)(struct node *node, filch_outcome outcome);
  bool wraps;  // it hands on the very future of its first part
};

// What a pool or executor node keeps for the nodes that use it.
struct venue {
  void *handle;
  atomic_uint borrowers;
  atomic_uint shutdowns, stops;  // calls begun; a stop is a `shutdown_now`
  atomic_bool has_stopped;
  atomic_int threads, running_tasks, contexts, entered_contexts, terminations;  // by its hooks
};

struct node {
  const struct feature *feature;
  struct node *parts[MAX_PARTS];
  unsigned part_count;
  unsigned choices[MAX_CHOICES];
  struct node *venue;  // an ancestor, or `common_pool`, or NULL as the library understands that

  // Set by `program_prepare`.
  struct node *parent;
  unsigned id;
  unsigned rank;  // of an executor; see scene.h
  uint64_t serial_value;

  // Each run has a process of its own, so these start as zeros.
  struct context context;  // what the node's code must see
  uint64_t value;
  bool is_forgone;  // its parent does not wait for it, or has lost it for a good reason
  atomic_uint runs, arrivals;
  atomic_bool was_refused;
  int64_t earliest;  // when it may be due
  void *handle;
  struct job job;  // if the library is given this node as a task's body
  struct group group;
  struct venue as_venue;
};

struct program {
  struct node *root;
  unsigned allocated, size;
  struct node nodes[MAX_NODES];
};

// As a venue: `filch_common_pool()`, named outright.
extern struct node common_pool;

static inline enum sort sort_of(const struct feature *feature) {
  return feature->run ? STEP : FUTURE;
}

static inline uint64_t mix(uint64_t value, uint64_t next) {
  return (value ^ value >> 29) * 0x9e3779b97f4a7c15U + next + 1;
}

bool is_within(const struct node *node, const struct node *ancestor);

unsigned label_count(const char *choice);

// The feature's `plan`, after the checks that all features share.
bool node_plan(struct node *node, const struct scene *scene, struct scene *parts);

// Numbers the nodes and evaluates them serially. False unless the program must finish.
bool program_prepare(struct program *program);

#endif
