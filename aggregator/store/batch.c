#include "store/batch.h"

#include "store/dataset.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Of each dataset: how many of its rows each rank has. */
#define COUNTS_ATTRIBUTE "rank_rows"

struct batch {
    struct profile rows;
    size_t ranks;
    size_t row_sizes[MOST_PROFILE_TABLES];    /* the widest that a rank needs */
    int64_t (*counts)[MOST_RANKS_OF_A_BATCH]; /* for each table */
};

struct batch *batch_create(void)
{
    struct batch *batch = xcalloc(1, sizeof *batch);
    profile_init(&batch->rows, LEVEL_RANK);
    batch->counts = xcalloc(MOST_PROFILE_TABLES, sizeof *batch->counts);
    return batch;
}

void batch_destroy(struct batch *batch)
{
    if (!batch)
        return;
    profile_destroy(&batch->rows);
    free(batch->counts);
    free(batch);
}

/* One rank's long name widens the rows of all. */
bool batch_add(struct batch *batch, const struct profile *rank)
{
    size_t row_sizes[MOST_PROFILE_TABLES], bytes = 0;
    FOR_EACH_TABLE (at, rank) {
        struct packing packing;
        packing_for_table(&packing, at.table, false);
        size_t before = batch->row_sizes[at.index];
        row_sizes[at.index] = packing.row_size > before ? packing.row_size : before;
        bytes += (same_table_in(&batch->rows, at)->count + at.table->count) * row_sizes[at.index];
    }
    if (batch->ranks == MOST_RANKS_OF_A_BATCH || (batch->ranks && bytes > FULL_BATCH_BYTES))
        return false;
    FOR_EACH_TABLE (at, rank) {
        batch->row_sizes[at.index] = row_sizes[at.index];
        batch->counts[at.index][batch->ranks] = (int64_t)at.table->count;
        table_copy(same_table_in(&batch->rows, at), at.table);
    }
    batch->ranks++;
    return true;
}

int batch_write(const struct batch *batch, hid_t group)
{
    int result = 0;
    FOR_EACH_TABLE (at, &batch->rows) {
        if (result < 0 || (!at.table->count && !at.declared->is_required))
            continue;
        /* The rows' own checksums are far quicker to check than HDF5's. */
        struct packing packing;
        packing_for_table(&packing, at.table, !at.table->schema->is_compressed);
        if (dataset_write_packed(group, at.declared->name, at.table, &packing) < 0)
            return -1;
        hid_t dataset = H5Dopen2(group, at.declared->name, H5P_DEFAULT);
        result = attribute_write(dataset, COUNTS_ATTRIBUTE, H5T_NATIVE_INT64,
                                 H5Screate_simple(1, &(hsize_t){batch->ranks}, NULL),
                                 batch->counts[at.index]);
        hid_release(dataset);
    }
    return result;
}

/* Gives each of the ranks its rows of that table. */
static bool deal_rows(const struct dataset_reader *reader, struct profile_table table,
                      struct profile *ranks, size_t rank_count)
{
    int64_t counts[MOST_RANKS_OF_A_BATCH];
    if (attribute_read_integers(reader->dataset, COUNTS_ATTRIBUTE, counts, rank_count) < 0)
        return false;
    char *packed = xreallocarray(NULL, reader->rows, reader->packing.row_size);
    bool valid = H5Dread(reader->dataset, reader->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, packed) >= 0;
    size_t first = 0;
    for (size_t i = 0; valid && i < rank_count; first += (size_t)counts[i++]) {
        struct table *rows = same_table_in(&ranks[i], table);
        valid = (uint64_t)counts[i] <= reader->rows - first;
        if (valid && table.declared->stays_as_read)
            reserve_text(&reader->packing, (size_t)counts[i], rows);
        valid = valid && unpack_rows(&reader->packing, packed + first * reader->packing.row_size,
                                     (size_t)counts[i], first, rows);
    }
    free(packed);
    return valid && first == reader->rows;
}

bool table_is_asked_for(const struct profile *profile, struct profile_table table,
                        const char *const *tables)
{
    if (!tables || table.table == &profile->launch || table.table == &profile->ranks)
        return true;
    while (*tables && strcmp(*tables, table.declared->name) != 0)
        tables++;
    return *tables;
}

const char *batch_read(hid_t group, const char *const *tables, struct job *job)
{
    struct dataset_reader reader;
    size_t count = dataset_open(&reader, group, "launch", &launch_schema) < 0 ? 0 : reader.rows;
    dataset_close(&reader);
    if (!count || count > MOST_RANKS_OF_A_BATCH)
        return "launch";
    job->steps = xreallocarray(job->steps, job->step_count + count, sizeof *job->steps);
    struct profile *ranks = job->steps + job->step_count;
    job->step_count += count;
    for (size_t i = 0; i < count; i++)
        profile_init(&ranks[i], LEVEL_RANK);
    FOR_EACH_TABLE (at, ranks) {
        if (!table_is_asked_for(ranks, at, tables) || dataset_is_absent(group, at.declared))
            continue;
        bool valid = dataset_open(&reader, group, at.declared->name, at.table->schema) == 0 &&
                     (!reader.rows || deal_rows(&reader, at, ranks, count));
        dataset_close(&reader);
        if (!valid)
            return at.declared->name;
    }
    return NULL;
}
