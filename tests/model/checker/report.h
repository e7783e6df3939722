// The first failure of a search, and the steps that led to it.
#ifndef FILCH_TESTS_MODEL_CHECKER_REPORT_H
#define FILCH_TESTS_MODEL_CHECKER_REPORT_H

#include "tests/model/checker/atomics.h"
#include "tests/model/checker/relacy.h"
#include "tests/model/model.h"

// Each thread's latest atomic operation, which gives a rough place to its plain accesses.
extern const struct model_site *report_latest_sites[MODEL_THREADS];

// Forgets the last execution and any failure.
void report_reset(void);

void report_event(const char *what, const struct model_site *site, const void *address,
                  uint64_t value);

// The site's file as the repository names it.
const char *report_file(const struct model_site *site);

// Unlike model_fail, it returns.
__attribute__((format(printf, 1, 2))) void report_failure(const char *format, ...);

// NULL if there has been none.
const char *report_text(void);

#endif
