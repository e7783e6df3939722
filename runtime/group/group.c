/* The public calls on a group, and the wait: running its tasks, helping their forks, sleeping. */
#include "runtime/group/group.h"

#include "runtime/base/sized_struct.h"
#include "runtime/fork/join.h"
#include "runtime/fork/publish.h"
#include "runtime/pool/wait.h"
#include "runtime/scheduler/job.h"
#include "runtime/scheduler/registry.h"

static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_group_config, FILCH_GROUP_CONFIG_INIT, is_independent);

filch_status filch_group_create(filch_pool *pool, const filch_group_config *config,
                                filch_group **group) {
  if (!group) return filch_fail_null("group");
  filch_group_config room;
  config = filch_sized_view(&sized_config, config, &room);
  if (!config) return FILCH_INVALID;

  pool = filch_pool_or_default(pool);
  if (UNLIKELY(filch_pool_is_inherited(pool))) return filch_fail(FILCH_INHERITED);
  filch_group *made = filch_group_take_record(pool);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  if (!filch_cancel_scope_open(&made->scope, config->is_independent)) {
    filch_group_give_back_record(made);
    return filch_fail(FILCH_NO_MEMORY);
  }
  made->on_drop = config->on_drop;
  made->float_mode = filch_float_mode_get();
  *group = made;
  return FILCH_OK;
}

filch_status filch_group_spawn(filch_group *group, int (*fn)(void *arg), void *arg) {
  if (UNLIKELY(!group || !fn)) return filch_fail_null(group ? "fn" : "group");
  if (filch_is_inherited(group->generation)) return filch_fail(FILCH_INHERITED);
  if (UNLIKELY(filch_group_is_orphan(group))) return filch_fail(FILCH_SHUT_DOWN);
  if (UNLIKELY(filch_cancel_scope_has_stopped(group->scope))) return filch_fail(FILCH_CANCELLED);
  return filch_group_push(group, fn, arg) ? FILCH_OK : filch_fail(FILCH_NO_MEMORY);
}

/* A spawn and the end of the last run both notify the root's eventcount. */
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

/* A joiner of the caller's stolen frame may take only forks, so fork it one that runs tasks. */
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

static bool is_done(void *group) { return filch_group_is_done(group); }

static filch_status await_from_outside(filch_group *group, int64_t timeout_ns) {
  if (filch_is_inherited(group->generation)) return filch_fail(FILCH_INHERITED);
  if (filch_group_is_done(group)) return FILCH_OK;
  bool is_running = (uint32_t)LOAD(&group->runs, RELAXED) > 0;
  if (filch_cancel_scope_encloses_caller(group->scope) ||
      (is_running && filch_caller_holds_up(group))) {
    return filch_fail_because(FILCH_WOULD_DEADLOCK, "a group cannot be awaited by its own task");
  }
  if (timeout_ns == FILCH_FOREVER) {
    filch_group_await(group);
    return FILCH_OK;
  }
  /* It runs no task, since any could outlast the timeout. */
  filch_status status = filch_wait(&(struct filch_wait){
      .is_ready = is_done, .arg = group, .eventcount = &group->done, .timeout_ns = timeout_ns});
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_group_wait_for(filch_group *group, int64_t timeout_ns, int *error) {
  int unwanted;
  if (!error) error = &unwanted;
  *error = 0;
  filch_status status = group ? await_from_outside(group, timeout_ns) : filch_fail_null("group");
  return status ? status : filch_cancel_scope_verdict(group->scope, error);
}

filch_status filch_group_wait(filch_group *group, int *error) {
  return filch_group_wait_for(group, FILCH_FOREVER, error);
}

void filch_group_cancel(filch_group *group) {
  if (group) filch_cancel_scope_stop(group->scope, FILCH_CANCELLED, 0);
}

bool filch_group_is_stopped(const filch_group *group) {
  struct filch_cancel_scope *scope = group ? group->scope : filch_current_cancel_scope();
  return scope && filch_cancel_scope_has_stopped(scope);
}

filch_status filch_group_destroy(filch_group *group) {
  if (!group) return FILCH_OK;
  filch_status status = await_from_outside(group, FILCH_FOREVER);
  if (status) return status;
  if (!filch_cancel_scope_close(group->scope)) group->scope = NULL;
  filch_group_give_back_record(group);
  return FILCH_OK;
}
