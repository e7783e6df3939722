// The built libraries as other tools see them.
#include <stdio.h>
#include <string.h>

#include "tests/host/child.h"

#define ARCHIVE "archive/libfilch.a"
#define SHARED_LIBRARY "./libfilch.so.0"

// nm's portable format starts each line with the name. An archive's member is a line of one word.
static void expect_only_filch_names(const char *table, const char *library) {
  struct ending listing = run_child((const char *const[]){"nm", "--portability", "--defined-only",
                                                          "--extern-only", table, library, NULL});
  cr_assert(listing.status == 0, "%s", listing.output);
  cr_assert(strlen(listing.output) < sizeof listing.output - 1, "the listing was cut short");
  cr_assert(strstr(listing.output, "filch_finalise") != NULL);
  for (char *rest = listing.output, *line; (line = strtok_r(rest, "\n", &rest));) {
    bool is_version = strncmp(line, "FILCH_", 6) == 0 && strstr(line, " A ");
    cr_expect(strncmp(line, "filch_", 6) == 0 || is_version || !strchr(line, ' '), "%s", line);
  }
}

Test(shared, exports_only_filch_names) { expect_only_filch_names("--dynamic", SHARED_LIBRARY); }

Test(archive, defines_only_filch_names) { expect_only_filch_names("--no-sort", ARCHIVE); }

Test(shared, finds_its_thread_locals_without_the_loader) {
  struct ending listing =
      run_child((const char *const[]){"nm", "--dynamic", "--undefined-only", SHARED_LIBRARY, NULL});
  cr_assert(listing.status == 0 && strstr(listing.output, "pthread_create"), "%s", listing.output);
  cr_assert(strstr(listing.output, "__tls_get_addr") == NULL);
}

Test(shared, works_from_python_and_its_children) {
  expect_ending((const char *const[]){"python3", "tests/host/from_python.py", SHARED_LIBRARY, NULL},
                0);
}
