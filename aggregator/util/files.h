/* Files and folders. Functions that take no error buffer leave the cause in errno. */
#ifndef UTIL_FILES_H
#define UTIL_FILES_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct names {
    char **items;
    size_t count;
};

/* Takes ownership of `name`. */
void names_add(struct names *names, char *name);
bool names_contain(const struct names *names, const char *name);

/* The second needs the order that the first gives. */
void names_sort(struct names *names);
bool sorted_names_contain(const struct names *names, const char *name);

char *names_join(const struct names *names, const char *separator);
void names_destroy(struct names *names);

/* Lists the names in a folder that have this prefix and suffix, with numbers in numeric order.
 * Returns -1, and an empty list, if the folder cannot be read. */
int folder_list(const char *folder, const char *prefix, const char *suffix, struct names *names);

/* As mkdir -p. */
int folder_create(const char *path, struct error *error);

/* Fails if folder_create and then writing there plainly could not work. Creates nothing. */
int folder_check_writable(const char *path, struct error *error);

/* Removes a folder that holds only files. */
void folder_remove(const char *path);

bool is_folder(const char *path);
bool file_exists(const char *folder, const char *name);

/* Whether both lead to one file or folder. */
bool paths_are_same(const char *first, const char *second);

/* An inode alone does not tell, as a new file may get that of one just removed. */
bool file_is_same(const struct stat *a, const struct stat *b);
bool file_is_still(const char *path, const struct stat *before);

/* Returns up to `most` bytes of a regular file and a NUL, or NULL. Follows no link to the file.
 * `size` may be NULL. */
char *file_read(const char *folder, const char *name, size_t most, size_t *size);

/* Reads a file of /proc or /sys, which states no size, and terminates it. Returns false if there is
 * nothing. */
bool read_small_file(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Each moves all `size` bytes, or returns -1. A file that ends before them gives EIO. */
int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
int file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Writes all `size` bytes at the descriptor's own position, even if it is non-blocking; or returns
 * -1. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Returns the descriptor of a new file in `folder` that has no name, or -1. */
int file_open_nameless(const char *folder);

/* Makes an empty file that only the user can read, unless the name is taken. A full file system
 * still has room for one. `folder` and `path` are as for openat. */
void file_leave_mark(int folder, const char *path);

/* Waits until a file is on its disk. Do so before removing what it was made from. */
int file_sync(const char *folder, const char *name);

/* Returns the seconds since a file or a folder was changed; 0 if there is none. */
double path_age_s(const char *path);

/* Replaces a file by rename. */
int file_write(const char *folder, const char *name, const char *text, struct error *error);

/* Returns the path of `name` in the folder that holds `path`, unless `name` starts at the root. */
char *path_beside(const char *path, const char *name);

/* Returns a hidden name beside `path` that no other process, on any node, is using. */
char *path_temporary(const char *path);

/* Removes the files of such names that nobody has written to for hours: their writers were killed.
 */
void temporaries_sweep(const char *path);

/* TMPDIR, or else /tmp. */
const char *scratch_path(void);

/* Returns `path` as seen from the root. It need not exist. */
char *path_absolute(const char *path);

/* Returns the path of a file of this installation, such as "lib/jobprof/preload.so". */
char *path_installed(const char *relative);

/* Returns 16 random hexadecimal digits. */
char *random_token(void);

#endif
