#include "runtime/os/cgroup.h"

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/os/proc.h"

/* One line of /proc/self/mountinfo, as proc(5) describes it. */
struct mount {
  char *subtree; /* the cgroup that the mount point shows */
  char *point;
  char *type;
  char *options;
};

static bool has_run_short; /* of descriptors or memory, in this call */

static unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }

static FILE *open_in(const char *directory, const char *name) {
  char *path = NULL;
  if (asprintf(&path, "%s/%s", directory, name) < 0) path = NULL;
  FILE *file = path ? fopen(path, "re") : NULL;
  if (!file && (!path || filch_is_shortage(errno))) has_run_short = true;
  free(path);
  return file;
}

/* The file's `index`th number. Not positive if it is missing, or "max", or malformed. */
static long long read_number(const char *directory, const char *name, int index) {
  FILE *file = open_in(directory, name);
  if (!file) return 0;
  char line[64];
  char *rest = fgets(line, sizeof line, file);
  fclose(file);
  long long number = 0;
  for (int i = 0; rest && i <= index; i++) number = strtoll(rest, &rest, 10);
  return rest && strchr(" \t\r\n", *rest) ? number : 0;
}

static unsigned quota_in(const char *directory, bool unified) {
  long long quota = read_number(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  long long period = read_number(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
  if (quota <= 0 || period <= 0) return UINT_MAX;
  long long cpus = (quota - 1) / period + 1;
  return cpus < UINT_MAX ? (unsigned)cpus : UINT_MAX;
}

static bool lists_cpu(const char *commas) {
  for (const char *word = commas; (word = strstr(word, "cpu")); word++) {
    if ((word == commas || word[-1] == ',') && strchr(",\n", word[3])) return true;
  }
  return false;
}

/* The kernel writes a space in a path as \040, and the like. */
static void unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; to++) {
    if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
      *to = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
      from += 4;
    } else {
      *to = *from++;
    }
  }
  *to = '\0';
}

static bool parse_mount(char *line, struct mount *mount) {
  char *filesystem = strstr(line, " - ");
  if (!filesystem) return false;
  *filesystem = '\0';
  filesystem += strlen(" - ");
  for (int field = 0; field < 4; field++) mount->subtree = strsep(&line, " ");
  mount->point = strsep(&line, " ");
  mount->type = strsep(&filesystem, " ");
  strsep(&filesystem, " "); /* the source */
  mount->options = filesystem;
  if (!mount->point || !mount->options) return false;
  unescape(mount->subtree);
  unescape(mount->point);
  return true;
}

/* The part of `cgroup` below `subtree`, or NULL if it lies elsewhere. */
static const char *path_below(const char *subtree, const char *cgroup) {
  size_t length = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
  bool inside = strncmp(cgroup, subtree, length) == 0 && strchr("/", cgroup[length]);
  /* A cgroup outside the process's namespace is named through "..", and no mount shows it. */
  if (inside && strncmp(cgroup + length, "/..", 3) == 0 && strchr("/", cgroup[length + 3]))
    return NULL;
  return inside ? cgroup + length : NULL;
}

static unsigned quota_on_path(const char *root, const char *point, const char *path, bool unified) {
  char *directory = NULL;
  if (asprintf(&directory, "%s%s%s", root, point, strcmp(path, "/") == 0 ? "" : path) < 0) return 0;
  char *below = directory + strlen(root) + strlen(point);
  unsigned quota = quota_in(directory, unified);
  for (char *slash; (slash = strrchr(below, '/'));) {
    *slash = '\0';
    quota = min(quota, quota_in(directory, unified));
  }
  free(directory);
  return quota;
}

/* How often a path begins with "/..". It is left at what follows. */
static int skip_ups(const char **path) {
  int ups = 0;
  for (; strncmp(*path, "/..", 3) == 0 && strchr("/", (*path)[3]); ups++) *path += 3;
  return ups;
}

static bool holds_process(const char *directory) {
  FILE *processes = open_in(directory, "cgroup.procs");
  if (!processes) return false;
  pid_t own = getpid();
  bool holds = false;
  for (char line[24]; !holds && fgets(line, sizeof line, processes);) {
    holds = strtol(line, NULL, 10) == own;
  }
  fclose(processes);
  return holds;
}

/* Writes two texts at `length` in a buffer of PATH_MAX bytes. False if they do not fit. */
static bool put_at(char *path, size_t length, const char *a, const char *b) {
  return (size_t)snprintf(path + length, PATH_MAX - length, "%s%s", a, b) < PATH_MAX - length;
}

/* Extends `path` by `levels` unknown names and then by `rest`, to the cgroup of this process. */
static bool search(char *path, int levels, const char *rest) {
  size_t length = strlen(path);
  if (levels == 0) return put_at(path, length, "", rest) && holds_process(path);
  DIR *children = opendir(path);
  if (!children && filch_is_shortage(errno)) has_run_short = true;
  if (!children) return false;
  bool found = false;
  for (const struct dirent *child; !found && (child = readdir(children));) {
    const char *name = child->d_name;
    if (child->d_type == DT_REG || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
    found = put_at(path, length, "/", name) && search(path, levels - 1, rest);
  }
  closedir(children);
  return found;
}

/*
 * A mount from outside the process's cgroup namespace shows "/../.." or the like, which tells only
 * how far down the namespace begins. The search may read many files, so its result is kept.
 */
static const char *path_in_outer_mount(const char *root, const struct mount *mount,
                                       const char *cgroup, bool unified) {
  static char found[2][PATH_MAX];
  const char *subtree = mount->subtree;
  int levels = skip_ups(&subtree) - skip_ups(&cgroup);
  char top[PATH_MAX], *path = found[unified];
  if (levels <= 0 || *subtree || !put_at(top, 0, root, mount->point)) return NULL;
  size_t length = strlen(top);
  if (strncmp(path, top, length) == 0 && path[length] == '/' && holds_process(path)) {
    return path + length;
  }
  memcpy(path, top, length + 1);
  return search(path, levels, strcmp(cgroup, "/") == 0 ? "" : cgroup) ? path + length : NULL;
}

static unsigned quota_of_cgroup(const char *root, const char *thread, const char *cgroup,
                                bool unified) {
  FILE *mounts = open_in(thread, "mountinfo");
  if (!mounts) return UINT_MAX;
  unsigned quota = UINT_MAX;
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;) {
    struct mount mount;
    if (!parse_mount(line, &mount)) continue;
    if (strcmp(mount.type, unified ? "cgroup2" : "cgroup") != 0) continue;
    if (!unified && !lists_cpu(mount.options)) continue;
    const char *path = path_below(mount.subtree, cgroup);
    if (!path) path = path_in_outer_mount(root, &mount, cgroup, unified);
    if (path) quota = min(quota, quota_on_path(root, mount.point, path, unified));
  }
  free(line);
  fclose(mounts);
  return quota;
}

/* `thread` is a folder in /proc. */
static unsigned quota_of_thread(const char *root, const char *thread) {
  FILE *cgroups = open_in(thread, "cgroup");
  if (!cgroups) return UINT_MAX;
  unsigned quota = UINT_MAX;
  char *line = NULL;
  /* Each line is "hierarchy:controllers:path", with no controllers for v2. */
  for (size_t capacity = 0; getline(&line, &capacity, cgroups) > 0;) {
    char *path = line;
    strsep(&path, ":");
    const char *controllers = strsep(&path, ":");
    if (!path) continue;
    path[strcspn(path, "\n")] = '\0';
    bool unified = *controllers == '\0';
    if (unified || lists_cpu(controllers)) {
      quota = min(quota, quota_of_cgroup(root, thread, path, unified));
    }
  }
  free(line);
  fclose(cgroups);
  return quota;
}

unsigned filch_cgroup_cpu_quota(const char *root) {
  has_run_short = false;
  /* Once the main thread has ended, its mounts cannot be opened and its cgroups are not kept. */
  FILE *mounts = open_in(root, "proc/self/mountinfo");
  const char *name = mounts ? "self" : "thread-self";
  if (mounts) fclose(mounts);
  char *thread = NULL;
  if (asprintf(&thread, "%s/proc/%s", root, name) < 0) return 0;
  unsigned quota = quota_of_thread(root, thread);
  free(thread);
  return has_run_short ? 0 : quota;
}
