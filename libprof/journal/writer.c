#include "journal/writer.h"

#include "journal/system.h"
#include "journal/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    FIRST_RESERVATION = 16 << 10,
    LARGEST_GROWTH = 1 << 20,
    MOST_LEFT_FOR_JOURNALS = 256 << 20,
};

/* By hand, because snprintf is not safe in a signal handler. */
static char *append_number(char *end, uint64_t number)
{
    char digits[20];
    int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    while (count)
        *end++ = digits[--count];
    return end;
}

static void format_path(char *path, const char *spool, int pid, uint64_t generation)
{
    char *end = stpcpy(path, spool);
    *end++ = '/';
    end = append_number(end, (uint64_t)pid);
    if (generation) {
        *end++ = '-';
        end = append_number(end, generation);
    }
    memcpy(end, JOURNAL_SUFFIX, sizeof JOURNAL_SUFFIX);
}

int spool_file_reserve(int fd, uint64_t from, uint64_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < size)
        return -1;
    int error = EINTR;
    for (int attempt = 0; attempt < 10 && error == EINTR; attempt++)
        error = posix_fallocate(fd, (off_t)from, (off_t)(size - from));
    return error ? -1 : 0;
}

bool spool_has_room_to_spare(const char *spool, uint64_t bytes)
{
    struct statfs space;
    if (syscall(SYS_statfs, spool, &space) < 0 || !space.f_blocks)
        return true;
    uint64_t left = space.f_blocks / 4 * (uint64_t)space.f_bsize;
    left = left < MOST_LEFT_FOR_JOURNALS ? left : MOST_LEFT_FOR_JOURNALS;
    return space.f_bavail * (uint64_t)space.f_bsize >= left + bytes;
}

static int reserve(struct journal *journal, int fd, uint32_t size)
{
    if (spool_file_reserve(fd, journal->reserved, size) < 0)
        return -1;
    journal->reserved = size;
    return 0;
}

static int grow(struct journal *journal, uint32_t needed)
{
    uint32_t size = journal->reserved;
    while (size < needed)
        size += size < LARGEST_GROWTH ? size : LARGEST_GROWTH;
    size = size < journal->limit ? size : journal->limit;
    int fd = system_open(journal->path, O_RDWR | O_NOFOLLOW);
    int result = fd < 0 ? -1 : reserve(journal, fd, size);
    if (fd >= 0)
        system_close(fd);
    if (result < 0)
        journal->limit = journal->reserved; /* or every later call would pay to try again */
    return result;
}

static int create_file(const char *path, const char *spool, int pid)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL;
    int fd = system_open(path, flags);
    if (fd >= 0 || errno != EEXIST)
        return fd;

    char aside[JOURNAL_PATH_MAX];
    journal_note_ending(spool, pid, ENDING_EXEC, 0);
    format_path(aside, spool, pid, (uint64_t)clock_ns(CLOCK_MONOTONIC));
    return system_rename(path, aside) < 0 ? -1 : system_open(path, flags);
}

int journal_create(struct journal *journal, const char *spool, int pid, uint32_t limit)
{
    *journal = (struct journal){.limit = limit};
    format_path(journal->path, spool, pid, 0);
    int fd = create_file(journal->path, spool, pid);
    if (fd < 0)
        return -1;

    void *mapping = MAP_FAILED;
    if (reserve(journal, fd, FIRST_RESERVATION) == 0)
        mapping = system_map(limit, MAP_SHARED, fd);
    system_close(fd);
    if (mapping == MAP_FAILED) {
        system_unlink(journal->path);
        return -1;
    }
    journal->header = mapping;
    journal->header->version = JOURNAL_VERSION;
    journal->header->used = sizeof(struct journal_header);
    journal->header->pid = pid;
    return 0;
}

void journal_open_to_readers(struct journal *journal)
{
    __atomic_store_n(&journal->header->magic, JOURNAL_MAGIC, __ATOMIC_RELEASE);
}

void *journal_append(struct journal *journal, size_t size)
{
    uint32_t start = journal->header->used;
    size = (size + JOURNAL_ALIGN - 1) / JOURNAL_ALIGN * JOURNAL_ALIGN;
    if (start + size > journal->limit)
        return NULL;
    uint32_t end = start + (uint32_t)size;
    if (end > journal->reserved && grow(journal, end) < 0)
        return NULL;

    struct journal_record *record = (void *)((char *)journal->header + start);
    record->size = (uint32_t)size;
    __atomic_store_n(&journal->header->used, end, __ATOMIC_RELEASE);
    return record;
}

void journal_disown(struct journal *journal)
{
    if (journal->header)
        (void)mmap(journal->header, journal->reserved, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    journal->header = NULL;
}

void journal_note_ending(const char *spool, int pid, enum journal_ending how, int status)
{
    char path[JOURNAL_PATH_MAX];
    format_path(path, spool, pid, 0);
    int fd = system_open(path, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return;

    const off_t at = offsetof(struct journal_header, end);
    struct journal_end end;
    if (syscall(SYS_pread64, fd, &end, sizeof end, at) == sizeof end && end.how == ENDING_UNKNOWN) {
        end = (struct journal_end){clock_ns(CLOCK_MONOTONIC), status, how};
        syscall(SYS_pwrite64, fd, &end, sizeof end, at);
    }
    system_close(fd);
}
