#include "store/shares.h"

#include "store/dataset.h"
#include "store/file.h"
#include "store/file_ids.h"
#include "store/open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 1 << 20
};

/* Rows of one table that follow each other, and have not been written yet. */
struct batch {
    struct packing packing;
    hid_t dataset, type;
    char *packed;
    size_t place, count, capacity;
};

struct share_writer {
    const struct shared_file *shared;
    hid_t file; /* one of these two is open */
    int fd;
    int cause;
    size_t batch_count;
    struct batch batches[MOST_SHARED_TABLES];
};

size_t share_text_width(const struct table *rows)
{
    return longest_text(rows);
}

int shares_create(struct shared_file *file, const char *path, const struct profile *step,
                  struct error *error)
{
    struct store_writer *writer = store_create(path, FILE_STEP);
    hid_t group = store_add_up_to(writer, step, TABLE_OF_RANKS);
    struct profile_table tables[MOST_SHARED_TABLES];
    size_t count = step_shared_tables(step, tables);
    for (size_t i = 0; i < count && group >= 0; i++) {
        struct packing packing;
        packing_for_shares(&packing, tables[i].table->schema, file->text_widths[i]);
        if (file->rows[i] || tables[i].declared->is_required)
            store_note_outcome(writer, dataset_reserve(group, tables[i].declared->name, &packing,
                                                       file->rows[i], &file->offsets[i]) == 0);
    }
    H5Iget_name(group, file->group, sizeof file->group);
    hid_release(group);
    return store_close_hidden(writer, file->path, sizeof file->path, error);
}

static void note_outcome(struct share_writer *writer, bool succeeded)
{
    if (!succeeded && !writer->cause)
        writer->cause = errno ? errno : EIO;
    errno = 0;
}

struct share_writer *share_open(const struct shared_file *file, parallel_access *parallel)
{
    struct share_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct share_writer){file, H5I_INVALID_HID, -1};
    if (parallel) {
        hid_t access = H5Pcopy(store_file_access());
        parallel(access);
        errno = 0;
        writer->file = H5Fopen(file->path, H5F_ACC_RDWR, access);
        hid_release(access);
    } else {
        writer->fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    }
    note_outcome(writer, writer->file >= 0 || writer->fd >= 0);

    struct profile step;
    struct profile_table tables[MOST_SHARED_TABLES];
    profile_init(&step, LEVEL_STEP);
    writer->batch_count = step_shared_tables(&step, tables);
    for (size_t i = 0; i < writer->batch_count; i++) {
        struct batch *batch = &writer->batches[i];
        packing_for_shares(&batch->packing, tables[i].table->schema, file->text_widths[i]);
        batch->capacity = BATCH_BYTES / batch->packing.row_size + 1;
        batch->packed = xcalloc(batch->capacity, batch->packing.row_size);
        batch->dataset = batch->type = H5I_INVALID_HID;
        if (writer->file < 0 || !file->rows[i])
            continue;
        char *name = xformat("%s/%s", file->group, tables[i].declared->name);
        batch->dataset = H5Dopen2(writer->file, name, H5P_DEFAULT);
        batch->type = packing_type(&batch->packing);
        note_outcome(writer, batch->dataset >= 0);
        free(name);
    }
    return writer;
}

static void flush(struct share_writer *writer, size_t table)
{
    struct batch *batch = &writer->batches[table];
    size_t row_size = batch->packing.row_size;
    if (batch->count && !writer->cause)
        note_outcome(writer, writer->file >= 0
                                 ? transfer_rows(batch->dataset, batch->type, batch->place,
                                                 batch->count, batch->packed, true)
                                 : file_write_at(writer->fd, batch->packed, batch->count * row_size,
                                                 writer->shared->offsets[table] +
                                                     batch->place * row_size) == 0);
    batch->count = 0;
}

void share_write(struct share_writer *writer, size_t table, size_t place, const struct table *rows)
{
    struct batch *batch = &writer->batches[table];
    for (size_t at = 0; at < rows->count;) {
        if (batch->count == batch->capacity || batch->place + batch->count != place + at)
            flush(writer, table);
        if (!batch->count)
            batch->place = place + at;
        size_t room = batch->capacity - batch->count;
        size_t count = rows->count - at < room ? rows->count - at : room;
        pack_rows(&batch->packing, table_row(rows, at), count, place + at,
                  batch->packed + batch->count * batch->packing.row_size);
        batch->count += count;
        at += count;
    }
}

int share_close(struct share_writer *writer)
{
    for (size_t i = 0; i < writer->batch_count; i++) {
        struct batch *batch = &writer->batches[i];
        flush(writer, i);
        hid_release(batch->type);
        hid_release(batch->dataset);
        free(batch->packed);
    }
    if (writer->file >= 0)
        note_outcome(writer, H5Fclose(writer->file) >= 0);
    if (writer->fd >= 0)
        note_outcome(writer, close(writer->fd) == 0);
    int cause = writer->cause;
    free(writer);
    return cause;
}
