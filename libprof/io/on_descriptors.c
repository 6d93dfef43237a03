#include "io/on_descriptors.h"

#include "core/shield.h"
#include "io/streams.h"
#include "io/visit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    URING_ENTRIES_OFFSET = 0x10000000, /* IORING_OFF_SQES */
};

/* How glibc's DIR begins. Were it otherwise, only which calls are timed would change. */
struct folder_stream {
    int fd, lock;
    size_t allocation, size, offset;
};

int io_descriptor_of(const struct io_call *call, word handle)
{
    if (call->handle == HANDLE_DESCRIPTOR)
        return (int)handle;
    if (!handle)
        return -1;
    return call->handle == HANDLE_STREAM ? ((const FILE *)handle)->_fileno : dirfd((DIR *)handle);
}

static word call_on(const struct io_request *r, int fd, bool is_sync)
{
    struct io_visit visit;
    struct descriptor spare;
    enum descriptor_kind kind;
    struct descriptor *d = visit_descriptor(&visit, fd, is_sync, &spare, &kind);
    if (kind != DESCRIPTOR_FILE)
        return io_pass_on(r);

    visit_begin(&visit, &r->call->on_file, d->file);
    word result = io_pass_on(r);
    visit_end(&visit, &r->call->on_file);
    if (!(d = visit_check(&visit, fd, d, &spare)))
        return result;
    uint64_t ticks = visit_ticks(&visit);
    struct tallies tallies = visit_tallies(&visit, &r->call->on_file, d, ticks);
    if (is_sync) {
        BOOK(tallies, syncs, 1);
        BOOK(tallies, sync_ticks, ticks);
    } else {
        BOOK(tallies, others, 1);
        BOOK(tallies, other_ticks, ticks);
    }
    return result;
}

word io_on_this_descriptor(const struct io_request *r, int fd)
{
    return call_on(r, fd, false);
}

word io_on_descriptor(const struct io_request *r)
{
    return call_on(r, io_descriptor_of(r->call, r->arg[r->call->fd]), false);
}

word io_sync(const struct io_request *r)
{
    return call_on(r, (int)r->arg[1], true);
}

/* Like stdio, it counts only when its buffer is empty. */
word io_list(const struct io_request *r)
{
    const struct folder_stream *folder = (const void *)r->arg[1];
    return !folder || folder->offset < folder->size
               ? io_pass_on(r)
               : call_on(r, io_descriptor_of(r->call, r->arg[1]), false);
}

/* Not timed, as the time goes into the page faults. */
word io_map(const struct io_request *r)
{
    word result = io_pass_on(r);
    int fd = (int)r->arg[5];
    if (r->arg[4] & MAP_ANONYMOUS || result == (word)MAP_FAILED)
        return result;
    struct io_visit visit = {0};
    struct descriptor spare;
    enum descriptor_kind kind;
    struct descriptor *d = visit_descriptor(&visit, fd, false, &spare, &kind);
    if (kind == DESCRIPTOR_FILE) {
        struct tallies tallies = visit_tallies(&visit, NULL, d, 0);
        BOOK(tallies, mapped_bytes, (uint64_t)r->arg[2]);
    } else if (kind == DESCRIPTOR_CHANNEL && r->arg[6] == URING_ENTRIES_OFFSET) {
        book_blind_spot(IO_USED_URING);
    }
    return result;
}

/* It is forgotten first, as another thread may get its number at once. One that has never been used
 * is not asked about: programs close thousands that are not open. */
HOT word close_file(const struct io_request *r)
{
    int fd = io_descriptor_of(r->call, r->arg[1]);
    struct descriptor *d = descriptor_peek(fd), spare;
    struct io_visit visit;
    enum descriptor_kind kind = descriptor_kind(d);
    if (kind == DESCRIPTOR_FILE)
        d = visit_descriptor(&visit, fd, false, &spare, &kind);
    if (kind == DESCRIPTOR_FILE)
        spare = *d;
    descriptor_forget(fd);
    if ((unsigned)fd <= STDERR_FILENO)
        shield_claim_descriptors();
    if (kind != DESCRIPTOR_FILE)
        return io_pass_on(r);

    visit_begin(&visit, &r->call->on_file, spare.file);
    word result = io_pass_on(r);
    visit_end(&visit, &r->call->on_file);
    struct tallies tallies = visit_tallies(&visit, &r->call->on_file, &spare, visit_ticks(&visit));
    BOOK(tallies, others, 1);
    BOOK(tallies, other_ticks, visit_ticks(&visit));
    return result;
}

word io_close(const struct io_request *r)
{
    return close_file(r);
}

word io_close_briefly(word a, word b, word c, word d, const struct io_call *call, io_function *real)
{
    return close_file(&(struct io_request){call, real, {0, a, b, c, d}});
}

word io_close_many(const struct io_request *r)
{
    int first = (int)r->arg[1];
    descriptors_forget(r->call->target || first > 0 ? (unsigned)first : 0,
                       r->call->target ? (unsigned)r->arg[r->call->target] : UINT32_MAX);
    shield_claim_descriptors();
    word result = io_pass_on(r);
    shield_end_claim();
    return result;
}

static void note_new(int fd)
{
    descriptor_forget(fd);
    streams_follow(fd);
}

word io_create(const struct io_request *r)
{
    word result = io_pass_on(r);
    const int *pair = (const void *)r->arg[r->call->target];
    if (pair && (int)result == 0) {
        descriptor_forget(pair[0]);
        descriptor_forget(pair[1]);
    } else if (!r->call->target) {
        note_new((int)result);
    }
    return result;
}

word io_replace(const struct io_request *r)
{
    shield_claim_descriptors();
    word result = io_pass_on(r);
    shield_end_claim();
    note_new((int)result);
    return result;
}

word io_make_stream(const struct io_request *r)
{
    streams_catch();
    return io_pass_on(r);
}

word io_control(const struct io_request *r)
{
    int command = (int)r->arg[2];
    if (command == F_SETLKW || command == F_OFD_SETLKW)
        return visit_channel(r);
    word result = io_pass_on(r);
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        note_new((int)result);
    return result;
}
