#include "tests/programs/engine/context.h"

#include <fenv.h>
#include <float.h>

#include "tests/programs/engine/verdict.h"
#include "tests/programs/features/venues.h"

static const int roundings[MODES] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO,
                                     FE_TONEAREST};
static const char *const mode_names[MODES + 1] = {"to nearest",  "upward",   "downward",
                                                  "toward zero", "flushing", "mixed"};

static atomic_bool has_any_stop_begun;

#if defined(__x86_64__)
static void set_flushing(bool flushes) {
  const unsigned flush_to_zero = 1U << 15, others = __builtin_ia32_stmxcsr() & ~flush_to_zero;
  __builtin_ia32_ldmxcsr(flushes ? others | flush_to_zero : others);
}
#elif defined(__aarch64__)
static void set_flushing(bool flushes) {
  uint64_t flush_to_zero = 1U << 24, control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  control = flushes ? control | flush_to_zero : control & ~flush_to_zero;
  __asm__ volatile("msr fpcr, %0" : : "r"(control));
}
#else
#error "set_flushing is not written for this architecture"
#endif

void set_mode(enum mode mode) {
  fesetround(roundings[mode]);
  set_flushing(mode == FLUSHING);
}

// Judges by what arithmetic gives, since that is what a program would notice. MODES if none fits.
static enum mode observed_mode(void) {
  volatile double one = 1, minus_one = -1, nudge = DBL_EPSILON * 0.75, least = DBL_MIN;
  bool rises = one + nudge > 1, falls = minus_one - nudge < -1, flushes = least / 4 == 0;
  if (rises && falls) return flushes ? FLUSHING : TO_NEAREST;
  if (flushes) return MODES;
  return rises ? UPWARD : falls ? DOWNWARD : TOWARD_ZERO;
}

void announce_stop(void) { has_any_stop_begun = true; }

bool may_be_interrupted(const struct context *context) {
  const struct flag *flag = context->flag;
  if ((context->is_taskless || context->may_outlive_task) && has_any_stop_begun) return true;
  return flag && (flag->may_be_raised || (flag->executor && flag->executor->as_venue.stops));
}

static bool must_be_interrupted(const struct context *context) {
  const struct flag *flag = context->flag;
  if (!flag || context->may_outlive_task) return false;
  // A task that its submitter runs is not one of the executor's running tasks.
  return flag->is_raised || (flag->executor && flag->executor->as_venue.has_stopped &&
                             !runs_on_caller(flag->executor));
}

bool may_be_stopped(const struct group *group) {
  return group && (group->may_be_stopped || may_be_stopped(group->outer));
}

bool must_be_stopped(const struct group *group) {
  return group && (group->is_stopped || must_be_stopped(group->outer));
}

static void check_flag(const struct node *node, const struct context *context) {
  bool must = must_be_interrupted(context), is_raised = filch_is_interrupted();
  EXPECT(is_raised || !must, FAULT_FLAG, node, "it does not see its task's flag");
  EXPECT(!is_raised || may_be_interrupted(context), FAULT_FLAG, node,
         "it sees a flag that is not its task's");
}

static void check_group(const struct node *node, const struct group *group) {
  bool must = must_be_stopped(group), is_stopped = filch_group_is_stopped(NULL);
  EXPECT(is_stopped || !must, FAULT_GROUP, node, "it does not see that its group has stopped");
  EXPECT(!is_stopped || may_be_stopped(group), FAULT_GROUP, node,
         "it sees the stop of a group that is not its own");
}

void check_context(const struct node *node, const struct context *context) {
  enum mode mode = observed_mode();
  EXPECT(mode == context->mode, FAULT_MODE, node, "its floating-point mode is %s, not %s",
         mode_names[mode], mode_names[context->mode]);
  check_flag(node, context);
  check_group(node, context->group);
}
