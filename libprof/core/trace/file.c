#include "core/trace/file.h"

#include "core/options.h"
#include "core/process.h"
#include "journal/others.h"
#include "journal/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_BLOCKS = 8,
    LARGEST_GROWTH = 64,
    SHARE_OF_ADDRESS_LIMIT = 32,
    /* Beside the usual limit, so that exchanges shorten no other track. A limit that has been set
     * holds for all of the trace. */
    USUAL_EXCHANGE_BYTES = TRACE_USUAL_BYTES / 2,
};

struct trace_header *trace_header;

/* Counted in blocks. */
static struct {
    uint32_t used, limit, gpu, exchanges;
    uint32_t for_exchanges; /* what they have to themselves of the limit, or 0 if they share it */
    bool cannot_grow;
    struct mapping mapping;
} file;

static uint32_t bytes_of(uint32_t blocks)
{
    return blocks * TRACE_BLOCK_BYTES;
}

static void *block_at(uint32_t block)
{
    return (char *)trace_header + bytes_of(block);
}

static uint32_t mapped_blocks(void)
{
    return file.mapping.size / TRACE_BLOCK_BYTES;
}

static bool grow_file(void)
{
    uint32_t from = mapped_blocks(), to = from + (from < LARGEST_GROWTH ? from : LARGEST_GROWTH);
    to = to < file.limit ? to : file.limit;
    file.cannot_grow = file.cannot_grow ||
                       !spool_has_room_to_spare(process.spool, bytes_of(to - from)) ||
                       !mapping_grow(&file.mapping, bytes_of(to));
    trace_header->short_of_room |= file.cannot_grow;
    return !file.cannot_grow;
}

/* The job may need nearly all of its address space. */
static uint32_t blocks_allowed(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    rlim_t share = space.rlim_cur / SHARE_OF_ADDRESS_LIMIT;
    share = share > TRACE_LEAST_BYTES ? share : TRACE_LEAST_BYTES;
    uint32_t wanted = options.trace_bytes;
    if (wanted == TRACE_USUAL_BYTES && share >= wanted + USUAL_EXCHANGE_BYTES)
        wanted += USUAL_EXCHANGE_BYTES;
    return (share < wanted ? share : wanted) / TRACE_BLOCK_BYTES;
}

void trace_file_create(void)
{
    const struct journal_header *journal = process.journal.header;
    char path[JOURNAL_PATH_MAX];
    trace_path(path, process.spool, journal->pid, journal->start_monotonic_ns);
    int fd = spool_has_room_to_spare(process.spool, bytes_of(FIRST_BLOCKS))
                 ? system_open(path, O_RDWR | O_CREAT | O_EXCL)
                 : -1;
    if (fd < 0)
        return;
    bool is_mapped =
        mapping_create(&file.mapping, fd, bytes_of(FIRST_BLOCKS), bytes_of(blocks_allowed()));
    system_close(fd);
    if (!is_mapped) {
        system_unlink(path);
        return;
    }
    file.used = 1;
    file.gpu = file.exchanges = 0;
    file.limit = file.mapping.limit / TRACE_BLOCK_BYTES;
    uint32_t asked = options.trace_bytes / TRACE_BLOCK_BYTES;
    file.for_exchanges = file.limit > asked ? file.limit - asked : 0;
    file.cannot_grow = false;
    trace_header = (struct trace_header *)file.mapping.bytes;
    trace_header->unix_offset_ns = clock_unix_offset_ns();
    trace_header->short_of_room = file.limit < asked;
    __atomic_store_n(&trace_header->magic, TRACE_MAGIC, __ATOMIC_RELEASE);
}

void trace_file_disown(void)
{
    if (!trace_header)
        return;
    mapping_disown(&file.mapping); /* a signal handler may have forked in the middle of a store */
    trace_header = NULL;
}

/* No buffer gets more than half. A quarter is kept for GPU operations, and an eighth for buffers
 * that have next to nothing yet, such as those of threads that start late. Exchanges that share the
 * limit get what one thread's events leave, and that quarter too while no GPU has been used. */
static bool may_take_block(const struct trace_writer *writer)
{
    uint32_t limit = file.limit - file.for_exchanges;
    uint32_t sharing = file.for_exchanges ? 0 : file.exchanges;
    uint32_t left = limit - (file.used - file.exchanges) - sharing;
    if (writer->kind == BUFFER_EXCHANGES && file.for_exchanges)
        return file.exchanges < file.for_exchanges;
    if (!left || (writer->kind == BUFFER_EXCHANGES && file.exchanges >= limit / 8 * 3))
        return false;
    uint32_t share = process.features & FEATURE_GPU ? limit / 4 : 0;
    uint32_t taken = file.gpu ? file.gpu : sharing;
    uint32_t kept_for_gpu = taken < share ? share - taken : 0;
    if (writer->kind == BUFFER_GPU && file.gpu < share)
        return true;
    bool is_small = writer->blocks < 2 || writer->blocks < limit / 256;
    return writer->blocks < limit / 2 && left > kept_for_gpu + (is_small ? 0 : limit / 8);
}

/* Returns 0 if there is none for this writer. */
static uint32_t take_block(struct trace_writer *writer)
{
    if (!may_take_block(writer) || (file.used == mapped_blocks() && !grow_file()))
        return 0;
    writer->blocks++;
    file.gpu += writer->kind == BUFFER_GPU;
    file.exchanges += writer->kind == BUFFER_EXCHANGES;
    return file.used++;
}

static bool create_buffer(struct trace_writer *writer)
{
    uint32_t block = take_block(writer), *latest = trace_latest_buffer(trace_header, writer->kind);
    if (!block)
        return false;
    writer->buffer = block_at(block);
    writer->buffer->thread = writer->thread;
    writer->buffer->older_thread = *latest;
    writer->link = &writer->buffer->next;
    __atomic_store_n(latest, block, __ATOMIC_RELEASE);
    return true;
}

void trace_writer_grow(struct trace_writer *writer, int64_t now)
{
    writer->next = NULL;
    if (!writer->buffer && !create_buffer(writer)) {
        writer->got_no_buffer = true;
        return;
    }
    uint32_t index = take_block(writer);
    if (!index) {
        writer->buffer->full_at = now;
        __atomic_store_n(&writer->buffer->is_full, true, __ATOMIC_RELEASE);
        return;
    }
    struct trace_block *block = block_at(index);
    *writer->link = index;
    writer->link = &block->next;
    writer->next = (uint64_t *)block->slots;
}
