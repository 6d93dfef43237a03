#include "merge/spill.h"

#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file is a row of blocks, each its size and then whole ranks. A block fits a core's cache. */
enum {
    MOST_BYTES_HELD = 8 << 20,
    BLOCK_BYTES = 256 << 10,
};

void spill_init(struct spill *spill, const char *folder)
{
    *spill = (struct spill){.folder = folder, .fd = -1};
}

void spill_destroy(struct spill *spill)
{
    if (spill->fd >= 0)
        close(spill->fd);
    bytes_clear(&spill->latest);
}

static void write_block(struct spill *spill)
{
    if (spill->fd < 0 && spill->folder)
        spill->fd = file_open_nameless(spill->folder);
    if (spill->fd < 0)
        spill->fd = file_open_nameless(scratch_path());
    uint64_t size = spill->latest.size, at = spill->bytes_in_file;
    spill->is_stuck = spill->fd < 0 || file_write_at(spill->fd, &size, sizeof size, at) < 0 ||
                      file_write_at(spill->fd, spill->latest.data, size, at + sizeof size) < 0;
    if (spill->is_stuck)
        return;
    spill->bytes_in_file += sizeof size + size;
    spill->latest.size = 0;
    if (!at)
        bytes_clear(&spill->latest);
}

void spill_add(struct spill *spill, int64_t rank, struct profile *step)
{
    struct profile_table tables[MOST_SHARED_TABLES];
    size_t count = step_shared_tables(step, tables);
    bytes_add(&spill->latest, &rank, sizeof rank);
    for (size_t i = 0; i < count; i++) {
        table_pack(tables[i].table, &spill->latest);
        table_clear(tables[i].table);
    }
    if (!spill->is_stuck && spill->latest.size > (spill->fd < 0 ? MOST_BYTES_HELD : BLOCK_BYTES))
        write_block(spill);
}

static void replay_block(const char *data, size_t size, spill_visitor *visit, void *context)
{
    struct profile rows;
    struct profile_table tables[MOST_SHARED_TABLES];
    profile_init(&rows, LEVEL_STEP);
    size_t count = step_shared_tables(&rows, tables);
    for (size_t at = 0; at < size;) {
        int64_t rank;
        memcpy(&rank, data + at, sizeof rank);
        const char *next = data + at + sizeof rank;
        for (size_t i = 0; i < count; i++)
            next = table_unpack(next, tables[i].table);
        at = (size_t)(next - data);
        visit(rank, &rows, context);
        profile_destroy(&rows);
    }
}

int spill_replay(const struct spill *spill, spill_visitor *visit, void *context)
{
    for (uint64_t at = 0, size = 0; at < spill->bytes_in_file; at += sizeof size + size) {
        if (file_read_at(spill->fd, &size, sizeof size, at) < 0)
            return errno;
        char *block = xreallocarray(NULL, size, 1);
        int cause = file_read_at(spill->fd, block, size, at + sizeof size) < 0 ? errno : 0;
        if (!cause)
            replay_block(block, size, visit, context);
        free(block);
        if (cause)
            return cause;
    }
    replay_block(spill->latest.data, spill->latest.size, visit, context);
    return 0;
}
