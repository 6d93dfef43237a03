#include "io/descriptors.h"

#include "core/memory.h"
#include "io/paths.h"
#include "io/shelves.h"

#include <sys/stat.h>

/* The kernel's major numbers of terminals. */
enum {
    CONSOLE_MAJOR = 4,
    TTY_MAJOR = 5,
    FIRST_PTY_MAJOR = 128,
    LAST_PTY_MAJOR = 143,
};

struct descriptor *descriptor_chunks[DESCRIPTOR_CHUNKS];

/* Most processes need no more, and are spared a mapping. */
static struct descriptor first_chunk[1 << FIRST_DESCRIPTORS_BITS];

static struct descriptor *entry_for(int fd)
{
    struct descriptor *d = descriptor_peek(fd);
    if (d || fd < 0)
        return d;
    unsigned chunk = descriptor_chunk_of((unsigned)fd);
    size_t size = descriptor_first_in(chunk) * sizeof *d;
    struct descriptor *none = NULL, *new = chunk ? memory_try(size) : first_chunk;
    if (!__atomic_compare_exchange_n(&descriptor_chunks[chunk], &none, new, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED) &&
        chunk)
        memory_release(new, size);
    return descriptor_peek(fd);
}

enum descriptor_kind descriptor_kind_of_inode(const struct inode *inode)
{
    if (inode->type == S_IFREG || inode->type == S_IFDIR || inode->type == S_IFLNK)
        return DESCRIPTOR_FILE;
    unsigned number = inode->device_major;
    bool is_terminal = number == CONSOLE_MAJOR || number == TTY_MAJOR ||
                       (number >= FIRST_PTY_MAJOR && number <= LAST_PTY_MAJOR);
    return inode->type == S_IFBLK || (inode->type == S_IFCHR && !is_terminal) ? DESCRIPTOR_OTHER
                                                                              : DESCRIPTOR_CHANNEL;
}

static bool is_programs_file(const char *name)
{
    size_t spool = strlen(process.spool);
    return !path_is_special(name) && strncmp(name, "/memfd:", strlen("/memfd:")) != 0 &&
           (strncmp(name, process.spool, spool) != 0 || name[spool] != '/');
}

static enum descriptor_kind look_up_file(int fd, const struct inode *inode, bool is_costly,
                                         struct descriptor *d, uint32_t *epoch)
{
    char name[IO_PATH_BYTES];
    path_of_descriptor(name, fd);
    struct book *book = is_programs_file(name) ? book_open() : NULL;
    struct volume *volume = book ? book_volume(book, inode, fd, "", name) : NULL;
    if (book && !volume && book->is_commons && mount_is_storage(fd, "")) {
        book_leave_commons();
        book = book_open();
        volume = book ? book_volume(book, inode, fd, "", name) : NULL;
    }
    *epoch = __atomic_load_n(&io_state.epoch, __ATOMIC_ACQUIRE);
    if (!volume)
        return DESCRIPTOR_OTHER;
    if (book != io_state.book) /* another thread has just made a journal */
        --*epoch;

    long flags = syscall(SYS_fcntl, fd, F_GETFL);
    enum claim claim = is_costly ? CLAIM_COSTLY : flags & O_ACCMODE ? CLAIM_WRITTEN : CLAIM_READ;
    uint64_t key = hash_text(name, strlen(name), 0);
    struct journal_io_file *file = *name == '/' ? book_find(book, key) : &volume->rest;
    if (file || (file = book_name(book, key, name, claim))) {
        file->system = book_offset(book, &volume->system);
        file->inode = inode->number;
    } else {
        file = book_pattern(book, volume, name, claim);
    }
    if (!book->is_commons)
        shelves_set_open(file, true);
    *d = (struct descriptor){.key = (uint32_t)file->key,
                             .volume = volume,
                             .file = file,
                             .totals = &volume->totals,
                             .last_end = -1,
                             .inode = inode->number,
                             .is_synced = flags > 0 && flags & O_DSYNC,
                             .is_in_commons = book->is_commons};
    return DESCRIPTOR_FILE;
}

/* Other threads may be using the entry, and must find its pointers valid at every moment. */
static void store(struct descriptor *d, const struct descriptor *file, uint32_t state)
{
    __atomic_store_n(&d->state, 0, __ATOMIC_RELAXED);
    if (file) {
        struct descriptor copy = *file;
        copy.state = 0;
        *d = copy;
    }
    __atomic_store_n(&d->state, state, __ATOMIC_RELEASE);
}

static struct descriptor *learn(int fd, const struct inode *inode, bool is_costly,
                                struct descriptor *spare)
{
    uint32_t epoch = 0;
    enum descriptor_kind kind = inode ? descriptor_kind_of_inode(inode) : DESCRIPTOR_UNKNOWN;
    if (kind == DESCRIPTOR_FILE)
        kind = look_up_file(fd, inode, is_costly, spare, &epoch);
    spare->state = descriptor_state(epoch, kind);
    struct descriptor *d =
        kind != DESCRIPTOR_UNKNOWN && process_is_callers() ? entry_for(fd) : NULL;
    if (d)
        store(d, kind == DESCRIPTOR_FILE ? spare : NULL, spare->state);
    return d ? d : spare;
}

struct descriptor *descriptor_get(int fd, struct descriptor *spare)
{
    struct descriptor *d = descriptor_peek(fd);
    struct inode inode;
    if (descriptor_kind(d) != DESCRIPTOR_UNKNOWN)
        return d;
    return learn(fd, fd >= 0 && inode_read(&inode, fd, "") ? &inode : NULL, false, spare);
}

struct descriptor *descriptor_check(int fd, struct descriptor *d, struct descriptor *spare,
                                    bool is_costly)
{
    struct inode inode;
    bool is_open = inode_read(&inode, fd, "");
    bool is_same = is_open && inode.number == d->inode && inode.device == d->volume->system.device;
    if (is_same && !d->is_in_commons) /* a copy of it may have been closed */
        shelves_set_open(d->file, true);
    if (is_same && (!is_costly || d->file->naming == IO_NAMED))
        return d;
    int64_t position = is_same ? d->position : 0, last_end = is_same ? d->last_end : -1;
    descriptor_forget(fd);
    d = learn(fd, is_open ? &inode : NULL, is_costly, spare);
    d->position = position;
    d->last_end = last_end;
    return d;
}

void descriptor_set_file(int fd, const struct descriptor *file, uint32_t epoch)
{
    struct descriptor *d = file ? entry_for(fd) : descriptor_peek(fd);
    if (d)
        store(d, file, file ? descriptor_state(epoch, DESCRIPTOR_FILE) : 0);
}

void descriptor_set_other(int fd)
{
    struct descriptor *d = process_is_callers() ? entry_for(fd) : NULL;
    if (d)
        store(d, NULL, DESCRIPTOR_OTHER);
    else
        descriptor_forget(fd);
}

static void forget(struct descriptor *d)
{
    if (descriptor_kind(d) == DESCRIPTOR_FILE && !d->is_in_commons)
        shelves_set_open(d->file, false);
    if (d && d->state)
        __atomic_store_n(&d->state, 0, __ATOMIC_RELAXED);
}

void descriptor_forget(int fd)
{
    forget(descriptor_peek(fd));
}

void descriptors_forget(unsigned first, unsigned last)
{
    for (unsigned chunk = 0; chunk < DESCRIPTOR_CHUNKS; chunk++) {
        unsigned fd = descriptor_first_in(chunk), end = descriptor_first_in(chunk + 1);
        for (fd = fd > first ? fd : first; descriptor_chunks[chunk] && fd < end && fd <= last; fd++)
            descriptor_forget((int)fd);
    }
}
