#include "store/trace/exchanges.h"

#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/open.h"
#include "store/trace/coding.h"
#include "store/trace/format.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 64 << 10
};

struct exchange_store {
    struct store_writer *writer;
    hid_t group, dataset;
    int64_t count;
    size_t written, held;
    bool failed;
    struct exchange_coder coder;
    uint8_t bytes[CHUNK_BYTES + MOST_CODED_BYTES];
};

struct exchange_store *exchange_store_create(struct store_writer *writer, int64_t rank)
{
    struct exchange_store *store = xcalloc(1, sizeof *store);
    store->writer = writer;
    store->group = store_rank_group(writer, rank);
    store->dataset = H5I_INVALID_HID;
    return store;
}

static void note(struct exchange_store *store, bool succeeded)
{
    store->failed |= !succeeded;
    store_note_outcome(store->writer, succeeded);
}

static bool write_bytes(struct exchange_store *store, size_t count)
{
    if (store->dataset < 0) /* a short trace is one short chunk */
        store->dataset =
            create_growing(store->group, EXCHANGES_DATASET, H5T_NATIVE_UINT8, count ? count : 1);
    return H5Dset_extent(store->dataset, &(hsize_t){store->written + count}) >= 0 &&
           (!count || transfer_rows(store->dataset, H5T_NATIVE_UINT8, store->written, count,
                                    store->bytes, true));
}

static void flush(struct exchange_store *store, size_t count)
{
    if (!store->failed)
        note(store, write_bytes(store, count));
    store->written += count;
    store->held -= count;
    memmove(store->bytes, store->bytes + count, store->held);
}

void exchange_store_add(struct exchange_store *store, const struct exchange *exchange)
{
    store->held = (size_t)(exchange_encode(&store->coder, exchange, store->bytes + store->held) -
                           store->bytes);
    store->count++;
    if (store->held >= CHUNK_BYTES)
        flush(store, CHUNK_BYTES);
}

void exchange_store_finish(struct exchange_store *store, const struct exchange_tables *tables)
{
    flush(store, store->held);
    struct exchange_extent extent = tables->extent;
    extent.count = store->count;
    const struct table extents = {&exchange_extent_schema, &extent, 1, 1};
    if (!store->failed)
        note(store,
             dataset_write(store->group, EXTENT_DATASET, &extents) == 0 &&
                 dataset_write(store->group, COMMUNICATORS_DATASET, &tables->communicators) == 0 &&
                 (!tables->neighbours.count ||
                  dataset_write(store->group, NEIGHBOURS_DATASET, &tables->neighbours) == 0));
    hid_release(store->dataset);
    hid_release(store->group);
    free(store);
}

struct exchange_reader {
    char *path;
    int64_t rank;
    hid_t file, group, dataset;
    struct exchange_tables tables;
    int64_t size, fetched, given; /* bytes, bytes and exchanges */
    size_t at, held;
    struct exchange_coder coder;
    uint8_t bytes[CHUNK_BYTES + 2 * MOST_CODED_BYTES];
};

static int refuse(const struct exchange_reader *reader, struct error *error)
{
    return fail(error, "%s: damaged: the messages of rank %" PRId64 " cannot be read", reader->path,
                reader->rank);
}

static bool has(const struct exchange_reader *reader, const char *name)
{
    return reader->group >= 0 && H5Lexists(reader->group, name, H5P_DEFAULT) != 0;
}

static bool read_extent(struct exchange_reader *reader)
{
    struct table extents = {.schema = &exchange_extent_schema};
    bool valid = dataset_read(reader->group, EXTENT_DATASET, &extents) == 0 && extents.count == 1;
    if (valid)
        reader->tables.extent = *(const struct exchange_extent *)extents.rows;
    table_clear(&extents);
    return valid;
}

static bool tables_are_sound(const struct exchange_tables *tables)
{
    FOR_EACH_ROW (const struct traced_communicator, row, &tables->communicators)
        if (row->id < 0 || row->rank < 0 || row->rank >= row->size || row->size > INT32_MAX ||
            row->remote_size < 0 || row->remote_size > INT32_MAX)
            return false;
    FOR_EACH_ROW (const struct traced_neighbour, row, &tables->neighbours)
        if ((uint64_t)row->communicator >= tables->communicators.count || row->rank < NOT_KNOWN)
            return false;
    return true;
}

static bool open_datasets(struct exchange_reader *reader)
{
    struct exchange_tables *tables = &reader->tables;
    if (!read_extent(reader) ||
        dataset_read(reader->group, COMMUNICATORS_DATASET, &tables->communicators) < 0 ||
        (has(reader, NEIGHBOURS_DATASET) &&
         dataset_read(reader->group, NEIGHBOURS_DATASET, &tables->neighbours) < 0))
        return false;
    reader->dataset = H5Dopen2(reader->group, EXCHANGES_DATASET, H5P_DEFAULT);
    reader->size = rows_in(reader->dataset);
    /* A size that no bytes back is damage, and would keep a reader busy for ever. */
    return tables_are_sound(tables) && tables->extent.count >= 0 &&
           tables->extent.count <= reader->size &&
           (hsize_t)reader->size / 1024 <= H5Dget_storage_size(reader->dataset);
}

struct exchange_reader *exchanges_open(const char *path, int64_t rank, struct error *error)
{
    struct exchange_reader *reader = xcalloc(1, sizeof *reader);
    reader->path = xstrdup(path);
    reader->rank = rank;
    reader->file = reader->group = reader->dataset = H5I_INVALID_HID;
    exchange_tables_init(&reader->tables);
    if (store_open(path, false, &reader->file, error) == STORE_OK) {
        if (open_trace_group(reader->file, rank, &reader->group) &&
            (!has(reader, EXTENT_DATASET) || open_datasets(reader)))
            return reader;
        refuse(reader, error);
    }
    exchanges_close(reader);
    return NULL;
}

const struct exchange_tables *exchanges_tables(const struct exchange_reader *reader)
{
    return reader->dataset < 0 ? NULL : &reader->tables;
}

static bool fetch(struct exchange_reader *reader)
{
    size_t left = reader->held - reader->at, count = (size_t)(reader->size - reader->fetched);
    count = count < CHUNK_BYTES ? count : CHUNK_BYTES;
    memmove(reader->bytes, reader->bytes + reader->at, left);
    reader->at = 0;
    reader->held = left + count;
    reader->fetched += (int64_t)count;
    return transfer_rows(reader->dataset, H5T_NATIVE_UINT8, (hsize_t)reader->fetched - count, count,
                         reader->bytes + left, false);
}

static bool is_time(int64_t ns)
{
    return ns >= 0 && ns <= MOST_EXCHANGE_TIME;
}

static bool call_is_sound(const struct exchange_call *call)
{
    return call->begin_ns >= 0 && call->begin_ns <= call->end_ns && is_time(call->end_ns) &&
           call->node >= NOT_KNOWN && call->site >= NOT_KNOWN && call->tid >= NOT_KNOWN;
}

static bool is_sound(const struct exchange *e, size_t communicators)
{
    return e->kind < EXCHANGE_KINDS && (size_t)e->communicator < communicators &&
           e->peer >= NOT_KNOWN && e->tag >= NOT_KNOWN && e->number >= NOT_KNOWN &&
           e->bytes >= NOT_KNOWN && e->received >= NOT_KNOWN && call_is_sound(&e->posted) &&
           call_is_sound(&e->completed) && is_time(e->spun_from_ns) && is_time(e->polled_ns) &&
           is_time(e->polled_from_ns);
}

int64_t exchanges_read(struct exchange_reader *reader, struct exchange *exchanges, size_t most,
                       struct error *error)
{
    size_t left = (size_t)(reader->tables.extent.count - reader->given);
    size_t count = left < most ? left : most;
    for (size_t i = 0; i < count; i++) {
        if (reader->at > reader->held || (reader->held - reader->at < MOST_CODED_BYTES &&
                                          reader->fetched < reader->size && !fetch(reader)))
            return refuse(reader, error);
        int64_t before = reader->coder.begin_ns;
        const uint8_t *end =
            exchange_decode(&reader->coder, reader->bytes + reader->at, &exchanges[i]);
        reader->at = (size_t)(end - reader->bytes);
        if (reader->at > reader->held || reader->coder.begin_ns < before ||
            !is_sound(&exchanges[i], reader->tables.communicators.count))
            return refuse(reader, error);
    }
    reader->given += (int64_t)count;
    return (int64_t)count;
}

void exchanges_rewind(struct exchange_reader *reader)
{
    reader->fetched = reader->given = 0;
    reader->at = reader->held = 0;
    memset(&reader->coder, 0, sizeof reader->coder);
}

void exchanges_close(struct exchange_reader *reader)
{
    if (!reader)
        return;
    hid_release(reader->dataset);
    hid_release(reader->group);
    hid_release(reader->file);
    exchange_tables_clear(&reader->tables);
    free(reader->path);
    free(reader);
}
