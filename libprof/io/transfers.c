/* Reads, writes, copies and seeks. */
#include "io/visit.h"

#include <errno.h>
#include <stdio.h>

enum {
    HEAVY_BYTES = 1 << 20,
    AT_POSITION = -1,
    SYNCING_FLAGS = 2 | 4, /* RWF_DSYNC and RWF_SYNC */
};

HOT void book_one(bool is_shared, struct io_transfers *transfers, uint64_t bytes, uint64_t ticks,
                  bool has_jumped)
{
    book_add(is_shared, &transfers->sizes[io_size_bin(bytes)], 1);
    book_add(is_shared, &transfers->bytes, bytes);
    book_add(is_shared, &transfers->ticks, ticks);
    if (bytes < IO_SMALL_BYTES)
        book_add(is_shared, &transfers->small_ticks, ticks);
    if (has_jumped)
        book_add(is_shared, &transfers->jumps, 1);
}

HOT void book_transfer(struct tallies tallies, struct descriptor *d, bool is_write, word offset,
                       word result, uint64_t ticks)
{
    uint64_t bytes = result > 0 ? (uint64_t)result : 0;
    int64_t start = offset == AT_POSITION ? d->position : offset;
    bool has_jumped = bytes && start != d->last_end && d->last_end >= 0;
    if (bytes) {
        d->last_end = (int64_t)((uint64_t)start + bytes);
        d->position = offset == AT_POSITION ? d->last_end : d->position;
    }
    struct io_transfers *totals = is_write ? &tallies.of[0]->write : &tallies.of[0]->read;
    struct io_transfers *own = is_write ? &tallies.of[1]->write : &tallies.of[1]->read;
    if (LIKELY(!tallies.is_shared)) {
        book_one(false, totals, bytes, ticks, has_jumped);
        book_one(false, own, bytes, ticks, has_jumped);
    } else {
        book_one(true, totals, bytes, ticks, has_jumped);
        book_one(true, own, bytes, ticks, has_jumped);
    }
}

static void book_synced(struct tallies tallies, uint64_t ticks)
{
    BOOK(tallies, synced_writes, 1);
    BOOK(tallies, synced_write_ticks, ticks);
}

static word count_other(word result, bool is_write)
{
    if (result > 0)
        book_other_bytes(is_write, (uint64_t)result);
    return result;
}

HOT int descriptor_in(const struct io_request *r)
{
    return r->call->handle ? ((const FILE *)r->arg[1])->_fileno : (int)r->arg[1];
}

HOT word transfer(const struct io_request *r, bool is_write)
{
    const struct io_call *call = r->call;
    int fd = descriptor_in(r);
    struct io_visit visit;
    struct descriptor spare;
    enum descriptor_kind kind;
    struct descriptor *d =
        visit_descriptor(&visit, fd, r->arg[call->size] >= HEAVY_BYTES, &spare, &kind);
    if (kind != DESCRIPTOR_FILE)
        return count_other(kind == DESCRIPTOR_CHANNEL ? visit_channel(r) : io_pass_on(r), is_write);

    visit_begin(&visit, &call->on_file, d->file);
    word result = io_pass_on(r);
    visit_end(&visit, &call->on_file);
    if (UNLIKELY(result < 0)) /* it may have been closed behind our back */
        d->check_due = 0;
    if (UNLIKELY(!(d = visit_check(&visit, fd, d, &spare))))
        return count_other(result, is_write);
    uint64_t ticks = visit_ticks(&visit);
    struct tallies tallies = visit_tallies(&visit, &call->on_file, d, ticks);
    book_transfer(tallies, d, is_write, call->offset ? r->arg[call->offset] : AT_POSITION, result,
                  ticks);
    if (is_write && UNLIKELY(d->is_synced || r->arg[call->flags] & SYNCING_FLAGS))
        book_synced(tallies, ticks);
    return result;
}

word io_read(const struct io_request *r)
{
    return transfer(r, false);
}

word io_write(const struct io_request *r)
{
    return transfer(r, true);
}

word io_read_briefly(word a, word b, word c, word d, const struct io_call *call, io_function *real)
{
    return transfer(&(struct io_request){call, real, {0, a, b, c, d}}, false);
}

word io_write_briefly(word a, word b, word c, word d, const struct io_call *call, io_function *real)
{
    return transfer(&(struct io_request){call, real, {0, a, b, c, d}}, true);
}

/* One end of a copy. */
struct side {
    int fd;
    const int64_t *offset; /* which the kernel moves on; or NULL */
    enum descriptor_kind kind;
    struct descriptor *d, spare;
};

static void book_side(const struct io_visit *visit, const struct plain_call *call,
                      struct side *side, bool is_write, word result, uint64_t ticks)
{
    if (!side->d) {
        count_other(result, is_write);
        return;
    }
    struct tallies tallies = visit_tallies(visit, call, side->d, ticks);
    word offset = side->offset && result > 0 ? *side->offset - result : AT_POSITION;
    book_transfer(tallies, side->d, is_write, offset, result, ticks);
    if (is_write && side->d->is_synced)
        book_synced(tallies, ticks);
}

/* It counts as a read of one file and a write of the other, each with half of the time. */
word io_copy(const struct io_request *r)
{
    const struct io_call *call = r->call;
    struct side from = {(int)r->arg[call->fd], (const void *)r->arg[call->offset]};
    struct side to = {(int)r->arg[call->target],
                      call->target > call->fd ? (const void *)r->arg[call->target + 1] : NULL};
    struct io_visit visit, other;
    uint32_t epoch;
    do {
        epoch = io_state.epoch;
        from.d = visit_descriptor(&other, from.fd, false, &from.spare, &from.kind);
        to.d = visit_descriptor(&visit, to.fd, false, &to.spare, &to.kind);
    } while (epoch != io_state.epoch);
    from.d = from.kind == DESCRIPTOR_FILE ? from.d : NULL;
    to.d = to.kind == DESCRIPTOR_FILE ? to.d : NULL;
    if (!from.d && !to.d) {
        bool may_wait = from.kind == DESCRIPTOR_CHANNEL || to.kind == DESCRIPTOR_CHANNEL;
        return count_other(count_other(may_wait ? visit_channel(r) : io_pass_on(r), false), true);
    }

    visit = to.d ? visit : other;
    visit_begin(&visit, &call->on_file, (to.d ? to.d : from.d)->file);
    word result = io_pass_on(r);
    visit_end(&visit, &call->on_file);
    from.d = from.d ? visit_check(&visit, from.fd, from.d, &from.spare) : NULL;
    to.d = to.d ? visit_check(&visit, to.fd, to.d, &to.spare) : NULL;
    uint64_t ticks = visit_ticks(&visit), reading = !from.d ? 0 : to.d ? ticks / 2 : ticks;
    book_side(&visit, to.d ? NULL : &call->on_file, &from, false, result, reading);
    book_side(&visit, &call->on_file, &to, true, result, ticks - reading);
    return result;
}

word io_seek(const struct io_request *r)
{
    int fd = descriptor_in(r);
    struct io_visit visit;
    struct descriptor spare;
    enum descriptor_kind kind;
    struct descriptor *d = visit_descriptor(&visit, fd, false, &spare, &kind);
    if (kind != DESCRIPTOR_FILE)
        return io_pass_on(r);

    visit_begin(&visit, &r->call->on_file, d->file);
    word result = io_pass_on(r);
    visit_end(&visit, &r->call->on_file);
    if (!(d = visit_check(&visit, fd, d, &spare)))
        return result;
    /* Appending and other processes move the position too, and asking for it is no jump. */
    if (result >= 0 && r->arg[2] == 0 && (int)r->arg[3] == SEEK_CUR && d->last_end == d->position)
        d->last_end = result;
    d->position = result >= 0 ? result : d->position;
    struct tallies tallies = visit_tallies(&visit, &r->call->on_file, d, visit_ticks(&visit));
    BOOK(tallies, others, 1);
    BOOK(tallies, other_ticks, visit_ticks(&visit));
    return result;
}
