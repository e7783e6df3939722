/* Waiting for a group: running its tasks, helping with their forks, and sleeping. */
#include "runtime/fork/joiner.h"
#include "runtime/fork/publish.h"
#include "runtime/group/group.h"
#include "runtime/scheduler/job.h"

/* A spawn and the end of the last run both open the root's eventcount. */
static bool is_done_or_has_tasks(filch_frame *root, bool looks_closely) {
  const filch_group *group = CONTAINER_OF(root, filch_group, root.frame);
  return filch_group_is_done(group) || (looks_closely && filch_group_has_tasks(group));
}

static void help_until_done(filch_group *group, struct filch_slot *slot, bool may_steal) {
  while (!filch_group_is_done(group)) {
    if (filch_group_has_tasks(group)) {
      filch_group_run_tasks(group);
    } else {
      filch_help_or_wait(&(struct filch_joiner){.slot = slot,
                                                .frame = &group->root.frame,
                                                .news = &group->root.news,
                                                .is_over = is_done_or_has_tasks,
                                                .may_steal = may_steal});
    }
  }
}

static void accept_invitation(void *payload, filch_frame *cursor) {
  (void)cursor;
  filch_group *group;
  __builtin_memcpy((void *)&group, payload, sizeof(filch_group *));
  while (LOAD(&group->waiters, RELAXED) && filch_group_run_tasks(group)) {
  }
}

/* Whoever waits for the caller may take only forks, so one fork invites it to run tasks too. */
static void await(void *context, filch_frame *frame) {
  filch_group *group = context;
  struct filch_slot *slot = filch_current_slot;
  bool invites = LOAD(&slot->stolen_frame, RELAXED) && filch_group_has_tasks(group);
  filch_frame *cursor = frame;
  FETCH_ADD(&group->waiters, 1, RELAXED);
  if (invites) {
    __builtin_memcpy(frame->payload, (void *)&group, sizeof(filch_group *));
    cursor = filch_frame_fork(frame, accept_invitation);
  }
  help_until_done(group, slot, filch_slot_publish_all(slot, cursor));
  FETCH_SUB(&group->waiters, 1, RELAXED);
  if (invites) filch_frame_join(frame);
  slot->frames.hint = frame;
}

void filch_group_await(filch_group *group) {
  struct filch_worker *worker = filch_current_worker;
  const filch_group *outer = worker ? LOAD(&worker->awaited_group, RELAXED) : NULL;
  if (worker) STORE(&worker->awaited_group, group, RELAXED);
  filch_job_enter(group->pool, await, group, FILCH_FIRST_FORK_PRIVATE);
  if (worker) STORE(&worker->awaited_group, outer, RELAXED);
}
