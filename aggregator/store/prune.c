#include "store/prune.h"

#include "model/rows.h"
#include "store/folder.h"
#include "store/page.h"
#include "store/provisional.h"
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

static const struct column columns[] = {TEXT_COLUMN(struct stored_profile, path),
                                        TEXT_COLUMN(struct stored_profile, doubt)};
static const struct schema schema = SCHEMA_OF(struct stored_profile, columns);

static const char *const job_files[] = {JOB_FILE,  DISPLACED_PREFIX "*.h5", "." JOB_FILE ".*.tmp",
                                        PAGE_FILE, "." PAGE_FILE ".*.tmp",  NULL};
static const char *const step_files[] = {"rank-*.h5", "node-*.h5", CHECKPOINT_PREFIX "*.h5",
                                         STEP_FILE,   ".*.tmp",    PROVISIONAL_PREFIX "*",
                                         NULL};
static const char *const step_folders[] = {STEP_PREFIX "*", "." STEP_PREFIX "*.tmp", NULL};

/* Measuring and removing are one walk, so that they cannot disagree on what a profile is. */
struct walk {
    bool removes;
    struct stored_profile found;
    int cause;   /* the errno of the first removal that failed */
    char *doubt; /* the first file that stays although it has one of our names */
    bool has_own_file, has_damaged_file;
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

enum content {
    CONTENT_OURS,
    CONTENT_DAMAGED, /* it is no file of its kind */
    CONTENT_FOREIGN, /* or it cannot be read */
};

/* Our HDF5 files name their format in the first object header. */
static enum content content_of(int folder, const char *name)
{
    char start[1024] = "";
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    if (fd >= 0)
        close(fd);
    bool is_page = strcmp(name, PAGE_FILE) == 0;
    const char *label = is_page ? PAGE_LABEL : "jobprof";
    if (size > 0 && memmem(start, (size_t)size, label, strlen(label)))
        return CONTENT_OURS;
    bool is_of_its_kind = is_page ? *start != '\0' : memcmp(start, "\x89HDF", 4) == 0;
    return fd >= 0 && !is_of_its_kind ? CONTENT_DAMAGED : CONTENT_FOREIGN;
}

static void note_doubt(struct walk *walk, const char *step, const char *name)
{
    if (!walk->doubt)
        walk->doubt = xformat("%s%s%s", step, *step && *name ? "/" : "", name);
}

/* Returns whether there is such a file. */
static bool date_file(struct walk *walk, int folder, const char *name, struct stat *status)
{
    if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status->st_mode))
        return false;
    if (status->st_mtime > walk->found.changed_unix_s)
        walk->found.changed_unix_s = status->st_mtime;
    return true;
}

static void visit_file(struct walk *walk, int folder, const char *name)
{
    struct stat status;
    if (!date_file(walk, folder, name, &status))
        return;
    walk->has_own_file = true;
    /* Or one sparse file would have everybody's profiles removed. */
    int64_t on_disk = status.st_blocks * 512;
    walk->found.bytes =
        add_counts(walk->found.bytes, status.st_size < on_disk ? status.st_size : on_disk);
    if (walk->removes && unlinkat(folder, name, 0) < 0 && errno != ENOENT && !walk->cause)
        walk->cause = errno;
}

/* For a name that other tools use too. A damaged file is taken for ours only among others that are.
 */
static void visit_if_ours(struct walk *walk, int folder, const char *step, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return;
    enum content content = content_of(folder, name);
    if (content == CONTENT_OURS || (content == CONTENT_DAMAGED && walk->has_own_file)) {
        visit_file(walk, folder, name);
        return;
    }
    note_doubt(walk, step, name);
    if (content == CONTENT_DAMAGED && strcmp(name, JOB_FILE) == 0)
        walk->has_damaged_file = date_file(walk, folder, name, &status);
}

/* Returns whether it is a step's folder. */
static bool visit_step(struct walk *walk, int parent, const char *name)
{
    if (!is_one_of(name, step_folders))
        return false;
    int folder = open_folder(parent, name);
    if (folder < 0) { /* the search counts it as unreadable too */
        if (errno == EACCES)
            note_doubt(walk, name, "");
        return false;
    }
    bool has_owner = faccessat(folder, OWNER_FILE, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    struct names names = list_folder(folder);
    size_t files = 0;
    for (size_t i = 0; i < names.count; i++) {
        if (!is_one_of(names.items[i], step_files))
            continue;
        files++;
        if (has_owner)
            visit_file(walk, folder, names.items[i]);
        else
            visit_if_ours(walk, folder, name, names.items[i]);
    }
    if (!walk->cause) /* last, so that a removal that is cut off can be taken up again */
        visit_file(walk, folder, OWNER_FILE);
    bool is_step = has_owner || files || !names.count;
    if (is_step && walk->removes)
        unlinkat(parent, name, AT_REMOVEDIR);
    names_destroy(&names);
    close(folder);
    return is_step;
}

/* Returns the names that are no part of a profile. */
static struct names visit_profile(struct walk *walk, int folder)
{
    static const char *const shared_names[] = {JOB_FILE, PAGE_FILE, NULL};
    struct names names = list_folder(folder), others = {0};
    /* First, since damaged files are judged by the rest. */
    for (const char *const *name = shared_names; *name; name++)
        walk->has_own_file |=
            names_contain(&names, *name) && content_of(folder, *name) == CONTENT_OURS;
    for (size_t i = 0; i < names.count; i++) {
        if (is_one_of(names.items[i], shared_names))
            continue;
        if (is_one_of(names.items[i], job_files))
            visit_file(walk, folder, names.items[i]);
        else if (!visit_step(walk, folder, names.items[i]))
            names_add(&others, xstrdup(names.items[i]));
    }
    for (const char *const *name = shared_names; *name; name++)
        if (names_contain(&names, *name))
            visit_if_ours(walk, folder, "", *name);
    names_destroy(&names);
    return others;
}

static void search(int folder, const char *path, int level, struct table *profiles,
                   size_t *unreadable)
{
    struct walk walk = {.found = {.path = path, .changed_unix_s = INT64_MIN}};
    struct names others = visit_profile(&walk, folder);
    walk.found.doubt = walk.doubt;
    if (walk.has_own_file || walk.has_damaged_file)
        table_append(profiles, &walk.found);
    free(walk.doubt);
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
    free(walk.doubt);
    return walk.cause ? fail(error, "%s", strerror(walk.cause)) : 0;
}
