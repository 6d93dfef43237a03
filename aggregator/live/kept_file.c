#include "live/kept_file.h"

#include "journal/environment.h"
#include "util/files.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static void release_original(struct kept_file *file)
{
    if (file->original >= 0)
        close(file->original);
    file->original = -1;
    free(file->copied);
    file->copied = NULL;
}

void kept_file_release(struct kept_file *file)
{
    release_original(file);
    close(file->fd);
    free(file->name);
}

static bool is_being_written(int fd)
{
    bool is_locked = flock(fd, LOCK_EX | LOCK_NB) < 0;
    flock(fd, LOCK_UN);
    return is_locked;
}

/* Journals and traces end in a hole. */
static void copy_from(int from, int to, off_t at)
{
    char bytes[16 << 10];
    off_t end = lseek(from, 0, SEEK_HOLE);
    for (ssize_t length; at < end && (length = pread(from, bytes, sizeof bytes, at)) > 0;
         at += length)
        if (file_write_at(to, bytes, (size_t)length, (uint64_t)at) < 0)
            return;
}

/* The header is read first and written last, so it speaks of no record that the copy lacks. Only
 * its changes are written, since a parent writes a child's ending into the copy. */
void kept_file_update_copy(struct kept_file *file)
{
    bool goes_on = is_being_written(file->original);
    struct journal_header now;
    if (file_read_at(file->original, &now, sizeof now, 0) == 0) {
        copy_from(file->original, file->fd, sizeof now);
        for (size_t at = 0; at < sizeof now; at += sizeof(uint64_t))
            if (memcmp((char *)&now + at, (char *)file->copied + at, sizeof(uint64_t)) != 0)
                file_write_at(file->fd, (char *)&now + at, sizeof(uint64_t), at);
        memcpy(file->copied, &now, sizeof now);
    }
    if (!goes_on) {
        release_original(file);
        flock(file->fd, LOCK_UN);
    }
}

/* Under another name at first, so that nobody finds half of it. */
void kept_file_put_back(struct kept_file *file, int folder)
{
    const char *draft = ".copy";
    struct stat status;
    unlinkat(folder, draft, 0);
    int fd = openat(folder, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    bool is_live = file->original < 0 && is_being_written(file->fd);
    if (is_live)
        file->copied = xcalloc(1, sizeof *file->copied);
    if (is_live || file->original >= 0)
        flock(fd, LOCK_SH);
    if (!is_live)
        copy_from(file->fd, fd, 0);
    if (is_live)
        file->original = file->fd;
    else
        close(file->fd);
    file->fd = fd;
    if (is_live && ftruncate(fd, sizeof *file->copied) == 0)
        kept_file_update_copy(file);
    fstat(fd, &status);
    file->inode = (int64_t)status.st_ino;
    file->is_listed = linkat(folder, draft, folder, file->name, 0) == 0;
    if (!file->is_listed && text_ends_with(file->name, JOURNAL_SUFFIX)) { /* the name is taken */
        char *name = xformat("%.*s-%" PRId64 JOURNAL_SUFFIX, (int)strcspn(file->name, "."),
                             file->name, file->inode);
        free(file->name);
        file->name = name;
        file->is_listed = linkat(folder, draft, folder, name, 0) == 0;
    }
    unlinkat(folder, draft, 0);
}
