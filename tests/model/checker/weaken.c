#include "tests/model/checker/weaken.h"

#include <stdio.h>
#include <string.h>

#include "tests/model/checker/report.h"
#include "tests/support/check.h"

// From the linker. A site in a header is there once for each file that uses it.
extern const struct model_site *const __start_model_sites[], *const __stop_model_sites[];
#define FOR_EACH_SITE(listed) /* NOLINTNEXTLINE(*-macro-parentheses) */ \
  for (const struct model_site *const *listed = __start_model_sites;    \
       (listed) < __stop_model_sites; (listed)++)

enum { NEARBY = 6 };  // lines

struct weakening {
  const struct model_site *site;
  struct orders orders;
  char name[256];
};

static struct weakening selected[32];
static size_t selected_count;

// Sites lie close together in memory, so no two share a place here.
static unsigned long visits[1 << 15], all_visits;

static unsigned long *visits_to(const struct model_site *site) {
  return &visits[(uintptr_t)site / sizeof *site % LENGTH(visits)];
}

static bool is_same_function(const struct model_site *a, const struct model_site *b) {
  return strcmp(a->function, b->function) == 0 && strcmp(a->file, b->file) == 0;
}

static bool is_alike(const struct model_site *a, const struct model_site *b) {
  return a->operation == b->operation && strcmp(a->object, b->object) == 0 &&
         is_same_function(a, b);
}

// A name holds no line number, so that it outlasts edits. This tells look-alikes apart.
static unsigned ordinal(const struct model_site *site) {
  for (unsigned count = 1, line = 0;; count++) {
    unsigned next = site->line;
    FOR_EACH_SITE(other) {
      unsigned at = (*other)->line;
      if (at > line && at < next && is_alike(*other, site)) next = at;
    }
    if (next == site->line) return count;
    line = next;
  }
}

static struct weakening describe(const struct model_site *site, struct orders orders) {
  static const char *const operations[] = {"load", "store", "exchange", "add",   "sub",
                                           "or",   "and",   "cas",      "fence", "barrier"};
  static const char *const names[] = {"relaxed", "consume", "acquire",
                                      "release", "acq_rel", "seq_cst"};
  struct weakening weakening = {.site = site, .orders = orders};
  bool on_failure = orders.success == site->order;
  const char *field = site->object + strlen(site->object);
  while (field > site->object && !strchr("&>. ", field[-1])) field--;
  int length = (int)strcspn(field, "[]");
  char suffix[16] = "";
  if (ordinal(site) > 1) snprintf(suffix, sizeof suffix, "#%u", ordinal(site));
  snprintf(weakening.name, sizeof weakening.name, "%s:%s:%s(%.*s)%s:%s%s", report_file(site),
           site->function, operations[site->operation], length, field, suffix,
           on_failure ? "failure=" : "", names[on_failure ? orders.failure : orders.success]);
  return weakening;
}

// One step down, of which there may be two. Returns how many.
static size_t weaker_orders(enum model_operation operation, memory_order order,
                            memory_order weaker[2]) {
  if (order == memory_order_relaxed) return 0;
  if (order == memory_order_acq_rel) {
    weaker[0] = memory_order_acquire;
    weaker[1] = memory_order_release;
    return 2;
  }
  weaker[0] = order != memory_order_seq_cst || operation == MODEL_BARRIER ? memory_order_relaxed
              : operation == MODEL_LOAD                                   ? memory_order_acquire
              : operation == MODEL_STORE                                  ? memory_order_release
                                                                          : memory_order_acq_rel;
  return 1;
}

static size_t weakenings_of(const struct model_site *site, struct weakening found[3]) {
  if (strstr(site->file, "tests/")) return 0;
  memory_order weaker[2];
  size_t count = weaker_orders(site->operation, site->order, weaker);
  for (size_t i = 0; i < count; i++) {
    found[i] = describe(site, (struct orders){weaker[i], site->failure_order});
  }
  if (weaker_orders(MODEL_LOAD, site->failure_order, weaker)) {
    found[count++] = describe(site, (struct orders){site->order, weaker[0]});
  }
  return count;
}

static bool select_one(const char *name) {
  FOR_EACH_SITE(site) {
    if (!strstr(name, (*site)->function)) continue;
    struct weakening found[3];
    for (size_t i = weakenings_of(*site, found); i-- > 0;) {
      if (strcmp(found[i].name, name) != 0) continue;
      CHECK(selected_count < LENGTH(selected));
      selected[selected_count++] = found[i];
      return true;
    }
  }
  return false;
}

bool weaken_select(const char *names) {
  selected_count = 0;
  char name[256];
  for (int length = 0; names && sscanf(names, "%255s%n", name, &length) == 1; names += length) {
    if (!select_one(name)) return false;
  }
  return true;
}

struct orders weaken_orders(const struct model_site *site) {
  ++*visits_to(site), ++all_visits;
  struct orders orders = {site->order, site->failure_order};
  for (const struct weakening *each = selected; each < selected + selected_count; each++) {
    if (site->line != each->site->line || !is_alike(site, each->site)) continue;
    if (each->orders.success == site->order) {
      orders.failure = each->orders.failure;
    } else {  // an update that loses both its acquire and its release is relaxed
      orders.success = orders.success == site->order ? each->orders.success : memory_order_relaxed;
    }
  }
  return orders;
}

bool weaken_is_near(const struct model_site *site) {
  for (const struct weakening *each = selected; each < selected + selected_count; each++) {
    if (site->line - each->site->line + NEARBY <= 2 * NEARBY &&
        is_same_function(site, each->site)) {
      return true;
    }
  }
  return false;
}

void weaken_list(const char *path, const char *suite, const char *test) {
  FILE *list = fopen(path, "ae");
  CHECK(list != NULL);
  CHECK(setvbuf(list, NULL, _IOLBF, BUFSIZ) == 0);  // other tests append at the same time
  FOR_EACH_SITE(site) {
    struct weakening found[3];
    for (size_t i = weakenings_of(*site, found); i-- > 0;) {
      fprintf(list, "%s %u", found[i].name, (*site)->line);
      if (*visits_to(*site)) {
        fprintf(list, " %s/%s %f", suite, test, (double)*visits_to(*site) / (double)all_visits);
      }
      fputc('\n', list);
    }
  }
  CHECK(fclose(list) == 0);
}
