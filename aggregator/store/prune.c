#include "store/prune.h"

#include "model/rows.h"
#include "store/folder.h"
#include "store/page.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LEVELS = 16
};

static const struct column columns[] = {TEXT_COLUMN(struct stored_profile, path)};
static const struct schema schema = SCHEMA_OF(struct stored_profile, columns);

static const char *const job_files[] = {JOB_FILE,  DISPLACED_PREFIX "*.h5", "." JOB_FILE ".*.tmp",
                                        PAGE_FILE, "." PAGE_FILE ".*.tmp",  NULL};
static const char *const step_files[] = {"rank-*.h5", "node-*.h5", STEP_FILE,
                                         ".*.tmp",    OWNER_FILE,  NULL};
static const char *const step_folders[] = {STEP_PREFIX "*", "." STEP_PREFIX "*.tmp", NULL};

/* Measuring and removing are one walk, so that they cannot disagree on what a profile is. */
struct walk {
    bool removes;
    struct stored_profile found;
    int cause; /* the errno of the first removal that failed */
};

static bool is_one_of(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static struct names list_folder(int folder)
{
    struct names names = {0};
    DIR *listing = fdopendir(open_folder(folder, "."));
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            names_add(&names, xstrdup(entry->d_name));
    if (listing)
        closedir(listing);
    return names;
}

static bool has_label(int folder, const char *name, const char *label)
{
    char start[1024];
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    if (fd >= 0)
        close(fd);
    return size > 0 && memmem(start, (size_t)size, label, strlen(label));
}

/* Other tools write these two as well. Our profile.h5 names its format in the first object header.
 */
static bool is_another_tools(int folder, const char *name)
{
    return (strcmp(name, JOB_FILE) == 0 && !has_label(folder, name, "jobprof")) ||
           (strcmp(name, PAGE_FILE) == 0 && !has_label(folder, name, PAGE_LABEL));
}

static void visit_file(struct walk *walk, int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode) ||
        is_another_tools(folder, name))
        return;
    /* Or one sparse file would have everybody's profiles removed. */
    int64_t on_disk = status.st_blocks * 512;
    walk->found.bytes =
        add_counts(walk->found.bytes, status.st_size < on_disk ? status.st_size : on_disk);
    if (status.st_mtime > walk->found.changed_unix_s)
        walk->found.changed_unix_s = status.st_mtime;
    if (walk->removes && unlinkat(folder, name, 0) < 0 && errno != ENOENT && !walk->cause)
        walk->cause = errno;
}

/* Returns whether it is a step's folder. */
static bool visit_step(struct walk *walk, int parent, const char *name)
{
    int folder = is_one_of(name, step_folders) ? open_folder(parent, name) : -1;
    bool is_step = folder >= 0 && faccessat(folder, OWNER_FILE, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    struct names names = is_step ? list_folder(folder) : (struct names){0};
    for (size_t i = 0; i < names.count; i++)
        if (is_one_of(names.items[i], step_files) && strcmp(names.items[i], OWNER_FILE) != 0)
            visit_file(walk, folder, names.items[i]);
    if (is_step) /* last, so that a removal that is cut off can be taken up again */
        visit_file(walk, folder, OWNER_FILE);
    if (is_step && walk->removes)
        unlinkat(parent, name, AT_REMOVEDIR);
    names_destroy(&names);
    if (folder >= 0)
        close(folder);
    return is_step;
}

/* Returns the names that are no part of a profile. */
static struct names visit_profile(struct walk *walk, int folder)
{
    struct names names = list_folder(folder), others = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (is_one_of(names.items[i], job_files))
            visit_file(walk, folder, names.items[i]);
        else if (!visit_step(walk, folder, names.items[i]))
            names_add(&others, xstrdup(names.items[i]));
    }
    names_destroy(&names);
    return others;
}

static void search(int folder, const char *path, int level, struct table *profiles,
                   size_t *unreadable)
{
    struct walk walk = {.found = {.path = path, .changed_unix_s = INT64_MIN}};
    struct names others = visit_profile(&walk, folder);
    if (walk.found.changed_unix_s != INT64_MIN)
        table_append(profiles, &walk.found);
    for (size_t i = 0; level < MOST_LEVELS && i < others.count; i++) {
        int child = open_folder(folder, others.items[i]);
        *unreadable += child < 0 && errno == EACCES;
        if (child < 0)
            continue;
        char *child_path = xformat("%s%s%s", path, *path ? "/" : "", others.items[i]);
        search(child, child_path, level + 1, profiles, unreadable);
        free(child_path);
        close(child);
    }
    names_destroy(&others);
}

static int compare_by_age(const void *first, const void *second)
{
    const struct stored_profile *a = first, *b = second;
    int order = COMPARE(a->changed_unix_s, b->changed_unix_s);
    return order ? order : strverscmp(a->path, b->path);
}

struct table prune_find(int top, size_t *unreadable)
{
    struct table profiles = {.schema = &schema};
    *unreadable = 0;
    search(top, "", 0, &profiles, unreadable);
    table_sort(&profiles, compare_by_age);
    return profiles;
}

/* Goes down one name at a time, since any of them may have become a link since it was found. */
static void remove_below(struct walk *walk, int folder, char *path)
{
    if (!path || !*path) {
        struct names others = visit_profile(walk, folder);
        names_destroy(&others);
        return;
    }
    const char *name = strsep(&path, "/");
    int child = open_folder(folder, name);
    if (child < 0) {
        walk->cause = errno == ENOENT ? 0 : errno;
        return;
    }
    remove_below(walk, child, path);
    close(child);
    if (!path)
        unlinkat(folder, name, AT_REMOVEDIR);
}

int prune_remove(int top, const char *path, struct error *error)
{
    struct walk walk = {.removes = true};
    char *copy = xstrdup(path);
    remove_below(&walk, top, copy);
    free(copy);
    return walk.cause ? fail(error, "%s", strerror(walk.cause)) : 0;
}
