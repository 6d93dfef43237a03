#include "export/otf2/folder.h"

#include "export/otf2/archive.h"
#include "util/alloc.h"
#include "util/files.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU};
static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    interruption = number;
}

static void handle_signals(void (*handler)(int number))
{
    for (size_t i = 0; i < LENGTH_OF(ending_signals); i++)
        if (signal(ending_signals[i], handler) == SIG_IGN)
            signal(ending_signals[i], SIG_IGN);
}

bool archive_folder_is_interrupted(void)
{
    return interruption != 0;
}

static bool is_of_location(const char *name)
{
    const char *suffix = name + strspn(name, "0123456789");
    return suffix != name && (strcmp(suffix, ".evt") == 0 || strcmp(suffix, ".def") == 0);
}

static bool is_of_archive(const char *name)
{
    return strcmp(name, ARCHIVE_NAME ".otf2") == 0 || strcmp(name, ARCHIVE_NAME ".def") == 0;
}

/* Returns the size of a folder's files, or -1 if it holds anything but an archive's. */
static int64_t measure(int parent, const char *name, bool is_top) /* NOLINT(misc-no-recursion) */
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_top ? 0 : O_NOFOLLOW));
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    int64_t total = folder ? 0 : -1;
    for (const struct dirent *entry; total >= 0 && (entry = readdir(folder));) {
        struct stat status;
        int64_t bytes = -1;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (is_top && strcmp(entry->d_name, ARCHIVE_NAME) == 0)
            bytes = measure(fd, ARCHIVE_NAME, false);
        else if ((is_top ? is_of_archive : is_of_location)(entry->d_name) &&
                 fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                 S_ISREG(status.st_mode))
            bytes = status.st_size;
        total = bytes < 0 ? -1 : total + bytes;
    }
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    return total;
}

int archive_folder_check(const char *path, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return fail(error, "an OTF2 archive is a folder; name one with -o");
    if (lstat(path, &status) == 0 && measure(AT_FDCWD, path, true) < 0)
        return fail(error,
                    "%s is in the way: an OTF2 archive is a folder, and replaces only another "
                    "archive; give -o a new name",
                    path);
    if (paths_are_same(path, "."))
        return fail(error, "an OTF2 archive needs a folder of its own; give -o a new name");
    return 0;
}

static void remove_archive(const char *path)
{
    char *locations = xformat("%s/" ARCHIVE_NAME, path);
    folder_remove(locations);
    folder_remove(path);
    free(locations);
}

static char *hidden_name_beside(const char *path)
{
    char *beside = path_beside(path, "export"), *hidden = path_temporary(beside);
    free(beside);
    return hidden;
}

static int explain(const struct archive_folder *folder, struct error *error)
{
    return fail(error, "cannot write %s: %s; name another place", folder->name, strerror(errno));
}

int archive_folder_open(struct archive_folder *folder, const char *path, struct error *error)
{
    *folder = (struct archive_folder){path, realpath(path, NULL)}; /* a link stays a link */
    if (!folder->path)
        folder->path = xstrdup(path);
    for (size_t end = strlen(folder->path); end > 1 && folder->path[end - 1] == '/'; end--)
        folder->path[end - 1] = '\0';
    folder->temporary = hidden_name_beside(folder->path);
    handle_signals(note_signal);
    struct stat old;
    bool exists = stat(folder->path, &old) == 0;
    if ((!exists || access(folder->path, W_OK) == 0) && mkdir(folder->temporary, 0777) == 0) {
        if (exists)
            chmod(folder->temporary, old.st_mode & 07777);
        return 0;
    }
    explain(folder, error);
    archive_folder_abandon(folder);
    return -1;
}

/* A folder cannot be renamed over one that holds anything. */
static int replace(const struct archive_folder *folder, struct error *error)
{
    if (rename(folder->temporary, folder->path) == 0)
        return 0;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return explain(folder, error);
    if (archive_folder_check(folder->path, error) < 0)
        return -1;
    char *aside = hidden_name_beside(folder->path);
    int result = rename(folder->path, aside) < 0 ? explain(folder, error) : 0;
    if (result == 0 && rename(folder->temporary, folder->path) < 0) {
        result = explain(folder, error);
        rename(aside, folder->path);
    } else if (result == 0) {
        remove_archive(aside);
    }
    free(aside);
    return result;
}

int archive_folder_commit(struct archive_folder *folder, int64_t *bytes, struct error *error)
{
    *bytes = measure(AT_FDCWD, folder->temporary, true);
    int result = interruption ? fail(error, "interrupted") : replace(folder, error);
    archive_folder_abandon(folder);
    return result;
}

void archive_folder_abandon(struct archive_folder *folder)
{
    remove_archive(folder->temporary);
    free(folder->temporary);
    free(folder->path);
    *folder = (struct archive_folder){folder->name};
    handle_signals(SIG_DFL);
    if (interruption)
        raise(interruption);
}
