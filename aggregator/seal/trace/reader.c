#include "seal/trace/reader.h"

#include "util/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const struct schema pair_schema = {.row_size = sizeof(struct pair)};

int pair_compare(const void *first, const void *second)
{
    const struct pair *a = first, *b = second;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

bool spooled_open(struct spooled_trace *trace, const char *spool,
                  const struct journal_header *journal)
{
    char name[TRACE_NAME_BYTES];
    trace_name(name, journal->pid, journal->start_monotonic_ns);
    char *path = xformat("%s/%s", spool, name);
    *trace =
        (struct spooled_trace){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
    free(path);
    struct stat status;
    if (trace->fd < 0 || fstat(trace->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        pread(trace->fd, &trace->header, sizeof trace->header, 0) != sizeof trace->header ||
        trace->header.magic != TRACE_MAGIC)
        return false;
    trace->blocks =
        (status.st_size < TRACE_MAX_BYTES ? status.st_size : TRACE_MAX_BYTES) / TRACE_BLOCK_BYTES;
    trace->was_read = xcalloc(trace->blocks, sizeof *trace->was_read);
    return true;
}

void spooled_close(struct spooled_trace *trace)
{
    if (trace->fd >= 0)
        close(trace->fd);
    free(trace->was_read);
}

static bool read_block(struct spooled_trace *trace, uint32_t index, void *block)
{
    if (!index)
        return false;
    if (index >= trace->blocks || trace->was_read[index] ||
        pread(trace->fd, block, TRACE_BLOCK_BYTES, (off_t)index * TRACE_BLOCK_BYTES) !=
            TRACE_BLOCK_BYTES) {
        trace->damaged = true;
        return false;
    }
    trace->was_read[index] = true;
    return true;
}

bool spooled_buffer_open(struct spooled_buffer *buffer, struct spooled_trace *trace, uint32_t block)
{
    bool exists = read_block(trace, block, &buffer->head);
    if (!exists)
        buffer->head = (struct trace_buffer){0};
    buffer->trace = trace;
    buffer->next = buffer->head.next;
    buffer->gave_spare = !exists;
    return exists;
}

size_t spooled_buffer_next(struct spooled_buffer *buffer, const struct trace_slot **slots)
{
    bool has_block = read_block(buffer->trace, buffer->next, &buffer->block);
    buffer->next = has_block ? buffer->block.next : 0;
    if (has_block) {
        *slots = buffer->block.slots;
        return LENGTH_OF(buffer->block.slots);
    }
    if (buffer->gave_spare)
        return 0;
    buffer->gave_spare = true;
    *slots = buffer->head.spare;
    return LENGTH_OF(buffer->head.spare);
}

void spooled_read_pairs(struct spooled_trace *trace, enum buffer_kind kind, struct table *pairs)
{
    struct spooled_buffer buffer;
    const struct trace_slot *slots;
    spooled_buffer_open(&buffer, trace, trace->header.buffers[kind]);
    for (size_t count; (count = spooled_buffer_next(&buffer, &slots));)
        for (size_t i = 0; i < count; i++)
            if (slot_kind(slots[i].bits) == SLOT_PAIR)
                table_append(pairs, &(struct pair){bounded_time(slots[i].time),
                                                   bounded_time(slot_second(slots[i].bits))});
}
