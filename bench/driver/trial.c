#include "bench/driver/trial.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include "bench/common/progress.h"
#include "bench/driver/neighbours.h"

enum { TURN_MS = 40, MAX_RUNS_PER_TURN = 50, START_TIMEOUT_SECONDS = 120 };

const char *const state_names[] = {"ok", "absent", "capped", "wrong", "failed"};

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void show_progress(const trial *self, const entry *next, int round) {
  progress_show("%s: round %d of %d, %s %s", self->workload->name, round, self->options->samples,
                role_names[next->runner->role], next->runner->name);
}

static void retire(const trial *self, entry *loser, entry_state state, const char *complaint) {
  loser->state = state;
  process_end(&loser->child);
  if (!complaint) return;
  progress_clear();
  warnx("%s: %s %s, threads=%u: %s", self->workload->name, role_names[loser->runner->role],
        loser->runner->name, loser->threads, complaint);
}

static void check_reply(const trial *self, entry *player, const json_t *reply) {
  const json_t *answer = json_object_get(reply, "answer");
  if (player->child.timed_out) {
    retire(self, player, ENTRY_CAPPED, NULL);
  } else if (!json_is_integer(answer)) {
    retire(self, player, ENTRY_FAILED, "gave no answer");
  } else if (json_integer_value(answer) != self->answer) {
    char complaint[96];
    (void)snprintf(complaint, sizeof complaint, "answered %lld, not %" PRId64,
                   json_integer_value(answer), self->answer);
    retire(self, player, ENTRY_WRONG, complaint);
  }
}

static void derive_time_per_item(const trial *self, json_t *reply) {
  for (int i = 0; i < MAX_METRICS && self->workload->metrics[i]; i++) {
    if (strcmp(self->workload->metrics[i], NS_PER_ITEM) != 0) continue;
    double time_ms = json_number_value(json_object_get(reply, "time_ms"));
    json_object_set_new(reply, NS_PER_ITEM, json_real(time_ms * 1e6 / (double)self->size));
  }
}

static void keep_sample(const trial *self, entry *player, json_t *reply) {
  json_object_del(reply, "answer");
  derive_time_per_item(self, reply);
  const char *metric = NULL;
  json_t *value = NULL;
  json_object_foreach(reply, metric, value) {
    if (!json_object_get(player->samples, metric)) {
      json_object_set_new(player->samples, metric, json_array());
    }
    json_array_append(json_object_get(player->samples, metric), value);
  }
}

/* A short job is repeated to fill the turn, which warms up the cores and their caches. Every answer
 * is checked, and only the last run counts. */
static void take_turn(const trial *self, entry *player, bool counts) {
  double fitting = TURN_MS / player->run_ms;
  int runs = fitting < MAX_RUNS_PER_TURN ? 1 + (int)fitting : MAX_RUNS_PER_TURN;
  double start = now_ms();
  process_request(&player->child, runs);
  for (int run = 1; run <= runs && player->state == ENTRY_OK; run++) {
    json_t *reply = process_read(&player->child, runs * self->options->cap_seconds);
    check_reply(self, player, reply);
    if (counts && run == runs && player->state == ENTRY_OK) keep_sample(self, player, reply);
    json_decref(reply);
  }
  player->run_ms = (now_ms() - start) / runs;
  if (player->state == ENTRY_OK) process_pause(&player->child);
}

static const bench_workload *job_of(const bench_workload *workload) {
  return workload->same_job_as ? workload_find(workload->same_job_as) : workload;
}

static void start_and_warm_up(const trial *self, entry *player) {
  char size[24];
  char threads[12];
  (void)snprintf(size, sizeof size, "%" PRId64, self->size);
  (void)snprintf(threads, sizeof threads, "%u", player->threads);
  char *argv[] = {player->runner->path, (char *)job_of(self->workload)->name, size, threads, NULL};
  player->child = process_start(argv);

  json_t *greeting = process_read(&player->child, START_TIMEOUT_SECONDS);
  if (!greeting) retire(self, player, ENTRY_FAILED, "did not start");
  if (json_object_get(greeting, "absent")) retire(self, player, ENTRY_ABSENT, NULL);
  double warm_at = now_ms() + json_number_value(json_object_get(greeting, "warm_up_ms"));
  json_decref(greeting);

  while (player->state == ENTRY_OK) {
    take_turn(self, player, false);
    if (now_ms() >= warm_at) break;
  }
}

static void add_entries(trial *self, const runner *program) {
  bool serial = program->role == ROLE_SERIAL;
  for (size_t i = 0; i < (serial ? 1 : self->thread_count); i++) {
    self->entries[self->entry_count++] = (entry){
        .runner = program,
        .threads = serial ? 1 : self->threads[i],
        .samples = json_object(),
        .run_ms = 2 * TURN_MS, /* so that the first turn is a single run */
    };
  }
}

bool trial_run(trial *self, const bench_options *options, const bench_workload *workload) {
  self->options = options;
  self->workload = workload;
  self->size = options->size ? options->size : workload->default_size;
  self->answer = job_of(workload)->expected(self->size);
  self->threads = workload->threads ? &workload->threads : options->threads;
  self->thread_count = workload->threads ? 1 : options->thread_count;
  for (size_t i = 0; i < options->runner_count; i++) add_entries(self, &options->runners[i]);

  if (workload->has_neighbours) neighbours_start();
  for (int round = 0; round <= options->samples; round++) {
    for (size_t i = 0; i < self->entry_count; i++) {
      entry *player = &self->entries[i];
      if (player->state != ENTRY_OK) continue;
      show_progress(self, player, round);
      if (round == 0) {
        start_and_warm_up(self, player);
      } else {
        take_turn(self, player, true);
      }
    }
  }
  neighbours_stop();
  progress_clear();

  bool sound = true;
  for (size_t i = 0; i < self->entry_count; i++) {
    entry *player = &self->entries[i];
    process_end(&player->child);
    if (player->state == ENTRY_WRONG || player->state == ENTRY_FAILED) sound = false;
  }
  return sound;
}

void trial_release(trial *self) {
  for (size_t i = 0; i < self->entry_count; i++) json_decref(self->entries[i].samples);
}
