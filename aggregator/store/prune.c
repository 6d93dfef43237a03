#include "store/prune.h"

#include "model/rows.h"
#include "store/folder.h"
#include "store/page.h"
#include "store/provisional.h"
#include "util/text.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HDF5_SIGNATURE "\x89HDF"

enum {
    LABEL_BYTES = 1024, /* a label lies within so many */
    SMALLEST_USER_BLOCK = 512,
};

static const struct column columns[] = {TEXT_COLUMN(struct stored_profile, path),
                                        TEXT_COLUMN(struct stored_profile, doubt)};
static const struct schema schema = SCHEMA_OF(struct stored_profile, columns);

static const char *const job_files[] = {JOB_FILE,  DISPLACED_PREFIX "*.h5", "." JOB_FILE ".*.tmp",
                                        PAGE_FILE, "." PAGE_FILE ".*.tmp",  NULL};
static const char *const step_files[] = {
    "rank-*.h5", "node-*.h5", CHECKPOINT_PREFIX "*.h5", BUNDLE_PREFIX "*.h5",
    STEP_FILE,   ".*.tmp",    PROVISIONAL_PREFIX "*",   NULL};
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
    CONTENT_UNKNOWN, /* unreadable, or data that lacks our label */
    CONTENT_FOREIGN,
};

/* Whether an HDF5 file of `size` bytes ends before its superblock says that it does. */
static bool is_cut_short(const char start[LABEL_BYTES], size_t size)
{
    int version = (unsigned char)start[8];
    size_t place = version == 0 ? 40 : version == 1 ? 44 : 28;
    uint64_t end;
    memcpy(&end, start + place, sizeof end);
    return size < place + sizeof end || size < le64toh(end);
}

/* Other tools put netCDF, or HDF5 behind a block of their own, in files that end in .h5. */
static bool is_related_format(int fd, const char *start)
{
    char signature[4];
    for (off_t at = SMALLEST_USER_BLOCK;
         at <= INT32_MAX && pread(fd, signature, sizeof signature, at) == sizeof signature; at *= 2)
        if (memcmp(signature, HDF5_SIGNATURE, sizeof signature) == 0)
            return true;
    return text_starts_with(start, "CDF");
}

/* Our HDF5 files name their format in the first object header. */
static enum content content_of_data(int fd, const char start[LABEL_BYTES], size_t size)
{
    if (!text_starts_with(start, HDF5_SIGNATURE))
        return is_related_format(fd, start) ? CONTENT_UNKNOWN : CONTENT_DAMAGED;
    if (memmem(start, size, "jobprof", strlen("jobprof")))
        return CONTENT_OURS;
    return size < LABEL_BYTES && is_cut_short(start, size) ? CONTENT_DAMAGED : CONTENT_UNKNOWN;
}

static enum content content_of_page(const char *start, size_t size)
{
    if (memmem(start, size, PAGE_LABEL, strlen(PAGE_LABEL)))
        return CONTENT_OURS;
    return *start ? CONTENT_FOREIGN : CONTENT_DAMAGED;
}

static enum content content_of(int folder, const char *name)
{
    char start[LABEL_BYTES + 1] = "";
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return CONTENT_UNKNOWN;
    ssize_t size = read(fd, start, LABEL_BYTES);
    enum content content = size < 0 ? CONTENT_UNKNOWN
                           : strcmp(name, PAGE_FILE) == 0
                               ? content_of_page(start, (size_t)size)
                               : content_of_data(fd, start, (size_t)size);
    close(fd);
    return content;
}

/* Or one sparse file would have everybody's profiles removed. */
static int64_t bytes_taken(const struct stat *status)
{
    int64_t on_disk = status->st_blocks * 512;
    return status->st_size < on_disk ? status->st_size : on_disk;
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
    walk->found.bytes = add_counts(walk->found.bytes, bytes_taken(&status));
    if (walk->removes && unlinkat(folder, name, 0) < 0 && errno != ENOENT && !walk->cause)
        walk->cause = errno;
}

/* For a name that other tools use too. A damaged file is taken for ours only among others that are.
 */
static void visit_if_ours(struct walk *walk, int folder, const char *step, const char *name,
                          bool is_among_ours)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return;
    enum content content = content_of(folder, name);
    if (content == CONTENT_FOREIGN)
        return;
    if (content == CONTENT_OURS || (content == CONTENT_DAMAGED && is_among_ours)) {
        visit_file(walk, folder, name);
        return;
    }
    note_doubt(walk, step, name);
    walk->found.doubtful_bytes = add_counts(walk->found.doubtful_bytes, bytes_taken(&status));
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
    bool is_step = has_owner;
    for (size_t i = 0; !is_step && i < names.count; i++)
        is_step = is_one_of(names.items[i], step_files) &&
                  content_of(folder, names.items[i]) == CONTENT_OURS;
    for (size_t i = 0; is_step && i < names.count; i++) {
        if (!is_one_of(names.items[i], step_files))
            continue;
        if (has_owner)
            visit_file(walk, folder, names.items[i]);
        else
            visit_if_ours(walk, folder, name, names.items[i], true);
    }
    if (!walk->cause) /* last, so that a removal that is cut off can be taken up again */
        visit_file(walk, folder, OWNER_FILE);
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
    static const char *const marks[] = {RUNNING_MARK, ENDED_MARK, NULL};
    struct names names = list_folder(folder), others = {0};
    /* First, since damaged files are judged by the rest. */
    for (const char *const *name = shared_names; *name; name++)
        walk->has_own_file |=
            names_contain(&names, *name) && content_of(folder, *name) == CONTENT_OURS;
    for (size_t i = 0; i < names.count; i++) {
        walk->has_own_file |= is_one_of(names.items[i], marks);
        if (is_one_of(names.items[i], shared_names) || is_one_of(names.items[i], marks))
            continue;
        if (is_one_of(names.items[i], job_files))
            visit_file(walk, folder, names.items[i]);
        else if (!visit_step(walk, folder, names.items[i]))
            names_add(&others, xstrdup(names.items[i]));
    }
    for (const char *const *name = shared_names; *name; name++)
        if (names_contain(&names, *name))
            visit_if_ours(walk, folder, "", *name, walk->has_own_file);
    for (const char *const *name = marks; *name && !walk->cause; name++) /* last, as OWNER_FILE */
        if (names_contain(&names, *name))
            visit_file(walk, folder, *name);
    names_destroy(&names);
    return others;
}

static void search(int folder, const char *path, int levels, struct table *profiles,
                   size_t *unreadable)
{
    struct walk walk = {.found = {.path = path, .changed_unix_s = INT64_MIN}};
    struct names others = visit_profile(&walk, folder);
    walk.found.doubt = walk.doubt;
    if (walk.has_own_file || walk.has_damaged_file)
        table_append(profiles, &walk.found);
    free(walk.doubt);
    for (size_t i = 0; levels > 0 && i < others.count; i++) {
        int child = open_folder(folder, others.items[i]);
        *unreadable += child < 0 && errno == EACCES;
        if (child < 0)
            continue;
        char *child_path = xformat("%s%s%s", path, *path ? "/" : "", others.items[i]);
        search(child, child_path, levels - 1, profiles, unreadable);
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

struct table prune_find(int top, int levels, size_t *unreadable)
{
    struct table profiles = {.schema = &schema};
    *unreadable = 0;
    search(top, "", levels, &profiles, unreadable);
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
