// CPU quotas, read from directories laid out as the kernel would.
#include "runtime/os/cgroup.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/check.h"

#define NO_QUOTA UINT_MAX
#define OTHER_MOUNT "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT "30 22 0:26 / /cg rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS                                    \
  "31 22 0:27 / /set rw - cgroup cgroup rw,cpuset\n" \
  "32 22 0:28 / /v1 rw - cgroup cgroup rw,cpu,cpuacct\n"

static char root[1024];

static void make_root(void) {
  const char *parent = getenv("TEST_TMPDIR");
  snprintf(root, sizeof root, "%s/cgroupXXXXXX", parent != NULL ? parent : P_tmpdir);
  CHECK(mkdtemp(root) != NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static void remove_root(void) { nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

TestSuite(cgroup, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text) {
  char path[2048];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  FILE *file = fopen(path, "we");
  CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void describe_process(const char *cgroups, const char *mounts) {
  put("proc/self/cgroup", cgroups);
  put("proc/self/mountinfo", mounts);
}

static unsigned quota(void) { return filch_cgroup_cpu_quota(root); }

static unsigned quota_with_cpu_max(const char *text) {
  describe_process("0::/pod/app\n", OTHER_MOUNT V2_MOUNT);
  put("cg/pod/app/cpu.max", text);
  return quota();
}

Test(cgroup, rounds_a_quota_up) {
  cr_assert_eq(quota_with_cpu_max("400000 100000\n"), 4);
  cr_assert_eq(quota_with_cpu_max("50000 100000\n"), 1);
  cr_assert_eq(quota_with_cpu_max("150000 100000\n"), 2);
  cr_assert_eq(quota_with_cpu_max("100001 100000\n"), 2);
  cr_assert_eq(quota_with_cpu_max("30000 10000"), 3);
}

Test(cgroup, sees_no_quota_in_an_unlimited_or_malformed_file) {
  const char *texts[] = {
      "max 100000\n", "",           "\n",           "200000\n",
      "200000 0\n",   "0 100000\n", "-5 100000\n",  "2x 100000\n",
      "2000 1x\n",    "lots\n",     "2.5 100000\n", "99999999999999999999999 1\n"};
  for (size_t i = 0; i < LENGTH(texts); i++) {
    cr_assert_eq(quota_with_cpu_max(texts[i]), NO_QUOTA, "for \"%s\"", texts[i]);
  }
}

Test(cgroup, takes_the_tightest_quota_on_the_way_to_the_root) {
  put("cg/pod/cpu.max", "300000 100000\n");
  put("cg/other/cpu.max", "100000 100000\n");
  cr_assert_eq(quota_with_cpu_max("max 100000\n"), 3);
  cr_assert_eq(quota_with_cpu_max("800000 100000\n"), 3);
  cr_assert_eq(quota_with_cpu_max("200000 100000\n"), 2);
  put("cg/cpu.max", "100000 100000\n");
  cr_assert_eq(quota(), 1);
}

Test(cgroup, reads_version_1) {
  describe_process("5:cpuset:/app\n4:cpu,cpuacct:/app\n1:name=systemd:/\n", V1_MOUNTS);
  put("set/app/cpu.cfs_quota_us", "100000\n");
  put("set/app/cpu.cfs_period_us", "100000\n");
  put("v1/app/cpu.cfs_period_us", "100000\n");
  put("v1/app/cpu.cfs_quota_us", "250000\n");
  cr_assert_eq(quota(), 3);
  put("v1/app/cpu.cfs_quota_us", "-1\n");
  cr_assert_eq(quota(), NO_QUOTA);
}

Test(cgroup, reads_both_hierarchies_of_a_hybrid_system) {
  describe_process("4:cpu,cpuacct:/old\n0::/new\n", V2_MOUNT V1_MOUNTS);
  put("v1/old/cpu.cfs_period_us", "100000\n");
  put("v1/old/cpu.cfs_quota_us", "600000\n");
  cr_assert_eq(quota(), 6);
  put("cg/new/cpu.max", "500000 100000\n");
  cr_assert_eq(quota(), 5);
}

Test(cgroup, ignores_weights) {
  describe_process("4:cpu,cpuacct:/app\n0::/app\n", V2_MOUNT V1_MOUNTS);
  put("v1/app/cpu.shares", "2\n");
  put("cg/app/cpu.weight", "1\n");
  cr_assert_eq(quota(), NO_QUOTA);
}

Test(cgroup, finds_the_quota_of_a_container_with_its_own_namespace) {
  describe_process("0::/\n", V2_MOUNT);
  put("cg/cpu.max", "200000 100000\n");
  cr_assert_eq(quota(), 2);
}

Test(cgroup, follows_a_mount_of_a_subtree_with_spaces_in_its_paths) {
  const char *mount = "30 22 0:26 /my\\040box /c\\040g rw - cgroup2 none rw\n";
  put("c g/app/cpu.max", "700000 100000\n");
  put("c g/cpu.max", "900000 100000\n");
  describe_process("0::/my box/app\n", mount);
  cr_assert_eq(quota(), 7);
  describe_process("0::/my box\n", mount);
  cr_assert_eq(quota(), 9);
  describe_process("0::/my boxes/app\n", mount);
  cr_assert_eq(quota(), NO_QUOTA);
}

Test(cgroup, takes_no_quota_from_a_namespace_that_the_process_is_outside_of) {
  put("cg/cpu.max", "100000 100000\n");
  describe_process("0::/../other\n", V2_MOUNT);
  cr_assert_eq(quota(), NO_QUOTA);
  describe_process("0::/..name\n", V2_MOUNT);
  cr_assert_eq(quota(), 1);
}

static void put_own_id(const char *name) {
  char ids[32];
  snprintf(ids, sizeof ids, "0\n%d\n", (int)getpid());
  put(name, ids);
}

Test(cgroup, finds_its_cgroup_in_a_mount_from_outside_its_namespace) {
  const char *mount = "30 22 0:26 /../.. /cg rw - cgroup2 none rw\n";
  describe_process("0::/\n", mount);
  const char *others[] = {"cg/pods/a/", "cg/pods/z/", "cg/system/b/"};
  for (size_t i = 0; i < LENGTH(others); i++) {
    char name[64];
    snprintf(name, sizeof name, "%scpu.max", others[i]);
    put(name, "100000 100000\n");
    snprintf(name, sizeof name, "%scgroup.procs", others[i]);
    put(name, "0\n");
  }
  cr_assert_eq(quota(), NO_QUOTA);
  put("cg/pods/m/cpu.max", "500000 100000\n");
  put_own_id("cg/pods/m/cgroup.procs");
  cr_assert_eq(quota(), 5);
  put("cg/pods/cpu.max", "400000 100000\n");
  cr_assert_eq(quota(), 4);

  describe_process("0::/inner\n", mount);
  put("cg/pods/m/cgroup.procs", "");
  put("cg/pods/m/inner/cpu.max", "300000 100000\n");
  put_own_id("cg/pods/m/inner/cgroup.procs");
  cr_assert_eq(quota(), 3);

  describe_process("0::/../n\n", mount);
  put("cg/pods/m/inner/cgroup.procs", "");
  put("cg/pods/n/cpu.max", "200000 100000\n");
  put_own_id("cg/pods/n/cgroup.procs");
  cr_assert_eq(quota(), 2);
}

Test(cgroup, tells_a_shortage_of_descriptors_from_having_no_quota) {
  cr_assert_eq(quota_with_cpu_max("400000 100000\n"), 4);
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}) == 0);
  unsigned in_shortage = quota();
  CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0);
  cr_assert_eq(in_shortage, 0);
  cr_assert_eq(quota(), 4);
}

Test(cgroup, asks_the_calling_thread_once_the_main_one_has_ended) {
  put("proc/self/cgroup", "0::/\n");
  put("proc/thread-self/cgroup", "0::/app\n");
  put("proc/thread-self/mountinfo", V2_MOUNT);
  put("cg/app/cpu.max", "300000 100000\n");
  cr_assert_eq(quota(), 3);
}

Test(cgroup, sees_no_quota_where_files_are_missing) {
  cr_assert_eq(quota(), NO_QUOTA);
  put("proc/self/cgroup", "0::/app\n");
  cr_assert_eq(quota(), NO_QUOTA);
  put("proc/self/mountinfo", V2_MOUNT);
  cr_assert_eq(quota(), NO_QUOTA);
}

Test(cgroup, reads_on_past_malformed_lines) {
  describe_process("\nnonsense\n1:cpu\n0::/app", "\n - \n1 2 - cgroup2\nnonsense\n" V2_MOUNT);
  put("cg/app/cpu.max", "200000 100000\n");
  cr_assert_eq(quota(), 2);
}
