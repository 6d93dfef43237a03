#include "store/census.h"

#include "store/folder.h"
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
    MOST_LEVELS = 200, /* each holds a descriptor */
    LONGEST_LAUNCH_ID = 255,
};

char *census_path(const char *folder, const char *name)
{
    return xformat("%s%s%s", folder, *folder && *name ? "/" : "", name);
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

static void give_up(struct census *census, const char *path, const char *cause)
{
    names_add(&census->unreadable, xstrdup(path));
    names_add(&census->causes, xstrdup(cause));
}

/* Notes the job's files, and lists what may be folders. Returns whether it has a step's files. */
static bool read_listing(struct census *census, DIR *listing, const char *path,
                         struct names *folders)
{
    bool has_step_files = false;
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strcmp(name, JOB_FILE) == 0 || matches(DISPLACED_PREFIX "*.h5", name))
            names_add(&census->job_files, census_path(path, name));
        else if (strcmp(name, STEP_FILE) == 0 || matches("rank-*.h5", name) ||
                 matches("node-*.h5", name))
            has_step_files = true;
        else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                 strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
                 !matches("." STEP_PREFIX "*.tmp", name))
            names_add(folders, xstrdup(name));
    }
    if (errno)
        give_up(census, path, strerror(errno));
    return has_step_files;
}

static bool has_owner(int folder)
{
    struct stat status;
    return fstatat(folder, OWNER_FILE, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static void search(struct census *census, int parent, const char *name, const char *path, int level)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            give_up(census, path, strerror(errno));
        return;
    }
    /* A step's folder can have thousands of files, so it is listed only if it must be. */
    bool may_be_step = !level || text_starts_with(name, STEP_PREFIX);
    bool is_step = may_be_step && has_owner(folder);
    DIR *listing = is_step ? NULL : fdopendir(folder);
    struct names folders = {0};
    if (listing)
        is_step = read_listing(census, listing, path, &folders) && may_be_step;
    else if (!is_step)
        give_up(census, path, strerror(errno));
    if (is_step)
        names_add(&census->step_folders, xstrdup(path));
    if (level == MOST_LEVELS && folders.count)
        give_up(census, path, "its folders lie too deep");
    for (size_t i = 0; level < MOST_LEVELS && i < folders.count; i++) {
        char *inner = census_path(path, folders.items[i]);
        search(census, folder, folders.items[i], inner, level + 1);
        free(inner);
    }
    names_destroy(&folders);
    if (listing)
        closedir(listing);
    else
        close(folder);
}

void census_create(int top, struct census *census)
{
    *census = (struct census){0};
    search(census, top, ".", "", 0);
}

void census_destroy(struct census *census)
{
    names_destroy(&census->job_files);
    names_destroy(&census->step_folders);
    names_destroy(&census->unreadable);
    names_destroy(&census->causes);
}

static void close_keeping_errno(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}

static bool is_regular(int result, const struct stat *status)
{
    if (result == 0 && !S_ISREG(status->st_mode))
        errno = S_ISLNK(status->st_mode) ? ELOOP : EINVAL;
    return result == 0 && S_ISREG(status->st_mode);
}

/* It looks before, since opening a FIFO wakes its writer, and after, since names can be swapped. */
static int open_regular(int folder, const char *name)
{
    struct stat status;
    if (!is_regular(fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW), &status))
        return -1;
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || is_regular(fstat(fd, &status), &status))
        return fd;
    close_keeping_errno(fd);
    return -1;
}

/* Goes down one name at a time, since any of them may have become a link since it was found. */
int census_open(int top, const char *path)
{
    char *copy = xstrdup(path);
    int at = top;
    for (char *rest = copy; rest && at >= 0;) {
        const char *name = strsep(&rest, "/");
        int next = rest ? openat(at, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                        : open_regular(at, name);
        if (at != top)
            close_keeping_errno(at);
        at = next;
    }
    int cause = errno;
    free(copy);
    errno = cause;
    return at;
}

char *census_step_owner(int top, const char *step_folder)
{
    char *path = census_path(step_folder, OWNER_FILE), id[LONGEST_LAUNCH_ID];
    int fd = census_open(top, path);
    ssize_t size = fd < 0 ? 0 : read(fd, id, sizeof id);
    if (fd >= 0)
        close(fd);
    free(path);
    return size > 0 ? xstrndup(id, (size_t)size) : NULL;
}
