#include "journal/writer.h"

#include "journal/others.h"
#include "journal/system.h"
#include "journal/ticks.h"

#include <errno.h>
#include <stdio.h>

enum {
    FIRST_BYTES = 8 << 10,
    SMALLEST_GROWTH = 8 << 10,
    SMALL_JOURNAL = 128 << 10,
    LARGEST_GROWTH = 1 << 20,
};

int spool_file_reserve(int fd, uint64_t from, uint64_t size)
{
    if (!file_size_is_allowed(size))
        return -1;
    int error = EINTR;
    for (int attempt = 0; attempt < 10 && error == EINTR; attempt++)
        error = posix_fallocate(fd, (off_t)from, (off_t)(size - from));
    return error ? -1 : 0;
}

static bool grow_to(struct journal *journal, uint32_t size)
{
    struct mapping *mapping = &journal->mapping;
    size = size < mapping->limit ? size : mapping->limit;
    mapping->refusal = ABSENCE_NO_ROOM;
    return spool_has_room(journal->spool, size - mapping->size) && mapping_grow(mapping, size);
}

static bool grow(struct journal *journal, uint32_t needed)
{
    uint32_t size = journal->mapping.size;
    while (size < needed) /* slowly at first, as all that it grows by is resident */
        size += size < SMALL_JOURNAL    ? SMALLEST_GROWTH
                : size < LARGEST_GROWTH ? size
                                        : LARGEST_GROWTH;
    /* For good, or every later call would pay to try again. */
    journal->cannot_grow =
        journal->cannot_grow || !(grow_to(journal, size) || grow_to(journal, needed));
    journal->header->was_refused |=
        journal->cannot_grow && journal->mapping.refusal == ABSENCE_MEMORY_LIMIT;
    return !journal->cannot_grow;
}

/* Leaves errno at EEXIST just if the name is taken. */
static bool create_at(struct journal *journal, const char *path, uint32_t limit)
{
    int fd = system_open(path, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return false;
    bool is_mapped = mapping_create(&journal->mapping, fd, FIRST_BYTES, limit);
    system_close(fd);
    if (is_mapped) {
        journal->header = (struct journal_header *)journal->mapping.bytes;
        journal->header->holds_lock = journal->mapping.holds_lock;
    } else {
        system_unlink(path);
    }
    errno = 0;
    return is_mapped;
}

/* The earlier journal ends only once there is one to follow it. Otherwise it goes on standing for
 * the process, whose parent will write the ending there. Leaves errno as create_at does. */
static bool succeed(struct journal *journal, const char *path, struct journal_header *earlier,
                    int pid, uint32_t limit)
{
    char aside[JOURNAL_PATH_MAX];
    journal_path(aside, journal->spool, "", (uint64_t)pid, (uint64_t)clock_ns(CLOCK_MONOTONIC));
    if (system_rename(path, aside) < 0 && errno != ENOENT) /* it may just have gone into a sum */
        return false;
    bool is_created = create_at(journal, path, limit);
    int cause = errno;
    if (!is_created && cause != EEXIST)
        syscall(SYS_renameat2, AT_FDCWD, aside, AT_FDCWD, path, RENAME_NOREPLACE);
    else if (earlier)
        header_note_ending(earlier, ENDING_EXEC, 0);
    errno = cause;
    return is_created;
}

bool journal_create(struct journal *journal, const char *spool, int pid, uint32_t limit)
{
    *journal = (struct journal){.mapping.refusal = ABSENCE_NO_ROOM, .spool = spool};
    if (!spool_has_room(spool, FIRST_BYTES))
        return false;
    uint32_t pid_namespace = own_pid_namespace();
    /* The second name is for a process whose pid one in another container has. */
    for (int attempt = 0; attempt < 2 && !journal->header; attempt++) {
        char path[JOURNAL_PATH_MAX];
        journal_path(path, spool, "", (uint64_t)pid, attempt ? pid_namespace : 0);
        if (create_at(journal, path, limit) || errno != EEXIST)
            break;
        struct journal_header *earlier = header_map(path);
        bool is_ours = attempt || (earlier && earlier->pid_namespace == pid_namespace);
        bool is_taken =
            !is_ours || (!succeed(journal, path, earlier, pid, limit) && errno == EEXIST);
        header_unmap(earlier);
        if (!is_taken)
            break;
    }
    if (!journal->header)
        return false;
    journal->header->version = JOURNAL_VERSION;
    journal->header->used = sizeof(struct journal_header);
    journal->header->pid = pid;
    journal->header->pid_namespace = pid_namespace;
    return true;
}

void journal_open_to_readers(struct journal *journal)
{
    __atomic_store_n(&journal->header->magic, JOURNAL_MAGIC, __ATOMIC_RELEASE);
}

void *journal_append(struct journal *journal, size_t size)
{
    uint32_t start = journal->header->used;
    size = (size + JOURNAL_ALIGN - 1) / JOURNAL_ALIGN * JOURNAL_ALIGN;
    if (start + size > journal->mapping.limit)
        return NULL;
    uint32_t end = start + (uint32_t)size;
    if (end > journal->mapping.size && !grow(journal, end))
        return NULL;

    struct journal_record *record = (void *)((char *)journal->header + start);
    record->size = (uint32_t)size;
    __atomic_store_n(&journal->header->used, end, __ATOMIC_RELEASE);
    return record;
}

void journal_disown(struct journal *journal)
{
    if (journal->header)
        mapping_disown(&journal->mapping);
    journal->header = NULL;
}
