#include "util/files.h"

#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void names_add(struct names *names, char *name)
{
    if (!(names->count & (names->count - 1))) /* at each power of two */
        names->items = xreallocarray(names->items, 2 * names->count + 1, sizeof *names->items);
    names->items[names->count++] = name;
}

bool names_contain(const struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

static int compare_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_bytes);
}

bool sorted_names_contain(const struct names *names, const char *name)
{
    return names->count && bsearch(&name, names->items, names->count, sizeof name, compare_bytes);
}

char *names_join(const struct names *names, const char *separator)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (size_t i = 0; i < names->count; i++)
        fprintf(out, "%s%s", i ? separator : "", names->items[i]);
    return buffer_close(&buffer);
}

void names_destroy(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int folder_list(const char *folder, const char *prefix, const char *suffix, struct names *names)
{
    *names = (struct names){0};
    DIR *listing = opendir(folder);
    if (!listing)
        return -1;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, prefix) && text_ends_with(entry->d_name, suffix))
            names_add(names, xstrdup(entry->d_name));
    closedir(listing);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return 0;
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool file_is_still(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) == 0 && file_is_same(&now, before);
}

bool paths_are_same(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

int folder_create(const char *path, struct error *error)
{
    if (is_folder(path))
        return 0;
    char *partial = xformat("%s/", path);
    int result = 0;
    for (char *slash = partial; result == 0 && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int cause = mkdir(partial, 0777) < 0 ? errno : 0;
        if (cause && !is_folder(partial))
            result = fail(error, "cannot create %s: %s", partial,
                          strerror(cause == EEXIST ? ENOTDIR : cause));
        *slash = '/';
    }
    free(partial);
    return result;
}

int folder_check_writable(const char *path, struct error *error)
{
    char *existing = path_absolute(path);
    for (char *slash; access(existing, F_OK) < 0 && (slash = strrchr(existing + 1, '/'));)
        *slash = '\0';
    const char *folder = access(existing, F_OK) < 0 ? "/" : existing;
    int result = 0;
    if (!is_folder(folder))
        result = fail(error, "%s is not a folder", folder);
    else if (access(folder, W_OK | X_OK) < 0)
        result = fail(error, "cannot write in %s: %s", folder, strerror(errno));
    free(existing);
    return result;
}

void folder_remove(const char *path)
{
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(path);
}

bool file_exists(const char *folder, const char *name)
{
    char *path = xformat("%s/%s", folder, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

char *file_read(const char *folder, const char *name, size_t most, size_t *size)
{
    char *path = xformat("%s/%s", folder, name), *bytes = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    free(path);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t wanted = (size_t)status.st_size < most ? (size_t)status.st_size : most, got = 0;
        /* Aligned for the records of a journal. */
        if (posix_memalign((void **)&bytes, 64, wanted + 1) != 0)
            bytes = NULL;
        for (ssize_t length; bytes && (length = read(fd, bytes + got, wanted - got)) > 0;)
            got += (size_t)length;
        if (bytes)
            bytes[got] = '\0';
        if (size)
            *size = got;
    }
    if (fd >= 0)
        close(fd);
    return bytes;
}

bool read_small_file(char *buffer, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, buffer, size - 1);
    if (fd >= 0)
        close(fd);
    buffer[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static int transfer_at(int fd, char *bytes, size_t size, uint64_t offset, bool writes)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = writes ? pwrite(fd, bytes + done, size - done, (off_t)(offset + done))
                                : pread(fd, bytes + done, size - done, (off_t)(offset + done));
        if (length == 0)
            errno = EIO;
        if (length <= 0 && errno != EINTR)
            return -1;
        done += length > 0 ? (size_t)length : 0;
    }
    return 0;
}

int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return transfer_at(fd, (char *)bytes, size, offset, true);
}

int file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return transfer_at(fd, bytes, size, offset, false);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = write(fd, (const char *)bytes + done, size - done);
        if (length == 0)
            errno = ENOSPC;
        if (length > 0)
            done += (size_t)length;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

/* Network file systems have no O_TMPFILE. */
int file_open_nameless(const char *folder)
{
    char *path = xformat("%s/.jobprof-spill.XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

void file_leave_mark(int folder, const char *path)
{
    int fd = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
}

int file_sync(const char *folder, const char *name)
{
    char *path = xformat("%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int result = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL) ? 0 : -1;
    if (fd >= 0)
        close(fd);
    free(path);
    return result;
}

double path_age_s(const char *path)
{
    struct stat status;
    return lstat(path, &status) < 0 ? 0 : difftime(time(NULL), status.st_mtime);
}

int file_write(const char *folder, const char *name, const char *text, struct error *error)
{
    char *path = xformat("%s/%s", folder, name), *temporary = path_temporary(path);
    FILE *file = fopen(temporary, "wxe");
    bool written = file && fputs(text, file) >= 0;
    written = file && fclose(file) == 0 && written;
    int result = 0;
    if (!written || rename(temporary, path) < 0) {
        result = fail(error, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    free(path);
    return result;
}

char *path_beside(const char *path, const char *name)
{
    return xformat("%.*s%s", *name == '/' ? 0 : (int)(basename(path) - path), path, name);
}

char *path_temporary(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *token = random_token();
    char *temporary = xformat("%.*s.%s.%s.tmp", (int)(name - path), path, name, token);
    free(token);
    return temporary;
}

void temporaries_sweep(const char *path)
{
    const double abandoned_s = 6 * 3600;
    char *folder = path_beside(path, ".");
    char *prefix = xformat(".%s.", basename(path));
    struct names names;
    folder_list(folder, prefix, ".tmp", &names);
    for (size_t i = 0; i < names.count; i++) {
        char *temporary = xformat("%s/%s", folder, names.items[i]);
        if (path_age_s(temporary) > abandoned_s && unlink(temporary) < 0 && errno == EISDIR)
            folder_remove(temporary);
        free(temporary);
    }
    names_destroy(&names);
    free(prefix);
    free(folder);
}

const char *scratch_path(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder && access(folder, W_OK | X_OK) == 0 ? folder : "/tmp";
}

char *path_absolute(const char *path)
{
    while (text_starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    bool is_here = !*path || strcmp(path, ".") == 0;
    char *absolute = here ? xformat("%s/%s", here, is_here ? "" : path) : xstrdup(path);
    for (size_t length = strlen(absolute); length > 1 && absolute[length - 1] == '/';)
        absolute[--length] = '\0';
    free(here);
    return absolute;
}

char *path_installed(const char *relative)
{
    char *prefix = realpath("/proc/self/exe", NULL);
    for (int level = 0; prefix && level < 2; level++) { /* PREFIX/bin/jobprof */
        char *slash = strrchr(prefix, '/');
        if (slash)
            *slash = '\0';
    }
    char *path = xformat("%s/%s", prefix ? prefix : "", relative);
    free(prefix);
    return path;
}

char *random_token(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        bits = (uint64_t)getpid() << 40 ^ (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec;
    }
    return xformat("%016" PRIx64, bits);
}
