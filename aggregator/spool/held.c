/* A held spool is named held-<run>.<bytes>.<token>. */
#include "spool/held.h"

#include "journal/environment.h"
#include "spool/liveness.h"
#include "spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define HELD_PREFIX "held-"

enum {
    /* They may take the job's memory, and must all be sealed within one deadline. */
    MOST_HELD_BYTES = 64 << 20,
    MOST_HELD_SPOOLS = 200,
};

static void list_held(const char *parent, const struct job_run *run, struct names *paths)
{
    char *prefix = xformat(HELD_PREFIX "%s.", run->id);
    spool_list(parent, prefix, paths);
    free(prefix);
}

static bool has_room(const char *parent, const struct job_run *run, int64_t bytes)
{
    struct names held;
    list_held(parent, run, &held);
    for (size_t i = 0; i < held.count; i++)
        bytes = add_counts(bytes, strtoll(strchr(basename(held.items[i]), '.') + 1, NULL, 10));
    bool has = held.count < MOST_HELD_SPOOLS && bytes <= MOST_HELD_BYTES;
    names_destroy(&held);
    return has;
}

/* Lists a spool's regular files, and returns the room that they take. */
static int64_t list_files(int spool, const char *path, struct names *files)
{
    struct names all;
    struct stat status;
    int64_t bytes = 0;
    folder_list(path, "", "", &all);
    for (size_t i = 0; i < all.count; i++) {
        if (fstatat(spool, all.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            names_add(files, xstrdup(all.items[i]));
            bytes += status.st_blocks * 512;
        }
    }
    names_destroy(&all);
    return bytes;
}

/* Journals are mostly holes. */
static bool copy_data(int from, int to)
{
    off_t size = lseek(from, 0, SEEK_END);
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(from, at, SEEK_HOLE);
        if (lseek(to, at, SEEK_SET) < 0 || sendfile(to, from, &at, (size_t)(end - at)) <= 0)
            return false;
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}

static bool copy_file(int from_folder, const char *name, const char *to_folder)
{
    char *path = xformat("%s/%s", to_folder, name);
    int from = openat(from_folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool copied = from >= 0 && to >= 0 && copy_data(from, to);
    if (from >= 0)
        close(from);
    free(path);
    return to >= 0 && close(to) == 0 && copied;
}

/* The manifest goes last, since a spool that has one is whole. */
static bool copy_spool(int spool, const struct names *files, const char *copy)
{
    bool copied = mkdir(copy, 0700) == 0;
    for (size_t i = 0; copied && i < files->count; i++)
        copied =
            strcmp(files->items[i], MANIFEST_FILE) == 0 || copy_file(spool, files->items[i], copy);
    copied = copied && copy_file(spool, MANIFEST_FILE, copy);
    if (!copied)
        folder_remove(copy);
    return copied;
}

/* No watcher stays to put it back, so it must not lie where it could be removed. */
static bool set_aside(const char *spool, int fd, const struct names *files, const char *name)
{
    char *home = spool_lasting_home(spool), *beside = path_beside(spool, name);
    char *copy = home ? xformat("%s/%s", home, name) : NULL;
    bool copied = copy && copy_spool(fd, files, copy);
    if (copied)
        spool_discard(spool);
    bool is_held = copied || rename(spool, beside) == 0;
    free(copy);
    free(beside);
    free(home);
    return is_held;
}

bool held_add(const char *spool, const struct job_run *run)
{
    int fd = open(spool, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct names files = {0};
    int64_t bytes = list_files(fd, spool, &files);
    char *parent = spool_parent_of(spool), *token = random_token();
    char *name = xformat(HELD_PREFIX "%s.%" PRId64 ".%s", run->id, bytes, token);
    bool is_held = has_room(parent, run, bytes) && set_aside(spool, fd, &files, name);
    free(name);
    free(token);
    free(parent);
    names_destroy(&files);
    close(fd);
    return is_held;
}

/* Returns its new path, or NULL if it is still being copied or another process has taken it. */
static char *release(const char *held)
{
    char *name = xformat(SPOOL_PREFIX "%s", basename(held)), *spool = path_beside(held, name);
    free(name);
    if (manifest_exists(held) && rename(held, spool) == 0)
        return spool;
    free(spool);
    return NULL;
}

void held_release(const char *parent, const struct job_run *run, struct names *spools)
{
    struct names held;
    list_held(parent, run, &held);
    for (size_t i = 0; i < held.count; i++) {
        char *spool = release(held.items[i]);
        if (spool)
            names_add(spools, spool);
    }
    names_destroy(&held);
}

void held_discard(const char *parent, const struct job_run *run)
{
    struct names held;
    list_held(parent, run, &held);
    for (size_t i = 0; i < held.count; i++)
        spool_discard(held.items[i]);
    names_destroy(&held);
}

void held_give_up(const char *parent, double most_age_s)
{
    struct names held;
    spool_list(parent, HELD_PREFIX, &held);
    for (size_t i = 0; i < held.count; i++) {
        struct job_run run;
        if (job_run_parse(basename(held.items[i]) + strlen(HELD_PREFIX), &run) &&
            process_is_running(run.keeper) && path_age_s(held.items[i]) <= most_age_s)
            continue;
        char *spool = release(held.items[i]);
        if (spool)
            spool_mark_left(spool);
        else
            folder_remove(held.items[i]);
        free(spool);
    }
    names_destroy(&held);
}
