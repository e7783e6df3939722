/*
 * Hashes the files under some directories with a task group. The output is that of
 *
 *   find DIRECTORY... -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <filch/filch.h>
#include <fts.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct file {
  int error; /* an errno, or 0 if there is a digest */
  uint8_t digest[SHA256_DIGEST_SIZE];
  char path[];
};

/* Of pointers, because tasks write to their files while the list grows. */
struct file_list {
  struct file **files;
  size_t count, capacity;
};

static int hash_contents(int descriptor, uint8_t digest[SHA256_DIGEST_SIZE]) {
  struct sha256_ctx hash;
  sha256_init(&hash);
  uint8_t block[1 << 16];
  for (ssize_t length; (length = read(descriptor, block, sizeof block)) != 0;) {
    if (length < 0) return errno;
    sha256_update(&hash, (size_t)length, block);
  }
  sha256_digest(&hash, SHA256_DIGEST_SIZE, digest);
  return 0;
}

/* The task. Returning an error would stop the group, and one bad file should not. */
static int hash_file(void *arg) {
  struct file *file = arg;
  int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
  file->error = descriptor < 0 ? errno : hash_contents(descriptor, file->digest);
  if (descriptor >= 0) close(descriptor);
  return 0;
}

static struct file *add_file(struct file_list *list, const char *path, int error) {
  if (list->count == list->capacity) {
    list->capacity = 2 * list->capacity + 64;
    list->files = reallocarray(list->files, list->capacity, sizeof(struct file *));
  }
  size_t path_size = strlen(path) + 1;
  struct file *file = malloc(sizeof *file + path_size);
  if (!list->files || !file) errx(1, "out of memory");
  file->error = error;
  memcpy(file->path, path, path_size);
  return list->files[list->count++] = file;
}

/* Workers hash the first files while the walk is still finding the rest. */
static void walk(char *const *roots, filch_group *group, struct file_list *list) {
  FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  if (!tree) err(1, "cannot walk those paths");
  for (const FTSENT *entry; (entry = fts_read(tree));) {
    if (entry->fts_info == FTS_F) {
      struct file *file = add_file(list, entry->fts_path, 0);
      if (filch_group_spawn(group, hash_file, file)) errx(1, "%s", filch_last_error());
    } else if (entry->fts_errno) {
      add_file(list, entry->fts_path, entry->fts_errno);
    }
  }
  if (errno) err(1, "the walk broke off");
  fts_close(tree);
}

static int by_path(const void *a, const void *b, void *unused) {
  (void)unused;
  return strcmp((*(struct file *const *)a)->path, (*(struct file *const *)b)->path);
}

/* sha256sum escapes three characters in a name, and marks such a line with a backslash. */
static void print_line(const struct file *file) {
  static const char escaped[] = "\\\n\r", letters[] = "\\nr";
  if (strpbrk(file->path, escaped)) putchar('\\');
  for (size_t i = 0; i < sizeof file->digest; i++) printf("%02x", file->digest[i]);
  fputs("  ", stdout);
  for (const char *next = file->path; *next; next++) {
    const char *special = strchr(escaped, *next);
    if (special) putchar('\\');
    putchar(special ? letters[special - escaped] : *next);
  }
  putchar('\n');
}

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "usage: hash_tree DIRECTORY...");

  filch_group *group = NULL;
  if (filch_group_create(NULL, NULL, &group)) errx(1, "%s", filch_last_error());
  struct file_list list = {0};
  walk(argv + 1, group, &list);
  filch_group_destroy(group); /* waits, and this thread hashes too meanwhile */
  filch_qsort_r(list.files, list.count, sizeof(struct file *), by_path, NULL);

  int exit_status = 0;
  for (size_t i = 0; i < list.count; i++) {
    struct file *file = list.files[i];
    if (file->error) {
      warnx("%s: %s", file->path, strerror(file->error));
      exit_status = 1;
    } else {
      print_line(file);
    }
    free(file);
  }
  free(list.files);
  if (fflush(stdout) || ferror(stdout)) err(1, "cannot write the output");
  return exit_status;
}
