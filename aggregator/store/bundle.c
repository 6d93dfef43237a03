#include "store/bundle.h"

#include "store/dataset.h"
#include "store/file_ids.h"
#include "store/folder.h"

#include <stdlib.h>
#include <string.h>

#define STAMPS_DATASET "rank_files"

enum {
    /* Below either of these, a bundle would save no time that shows. */
    LEAST_RANKS_OF_THE_NODE = 4,
    LEAST_RANKS_OF_THE_STEP = 16,
    /* The rows of a larger file cost more than its datasets, and are not worth a second copy. */
    MOST_FILE_BYTES = 512 << 10,
};

struct stamp {
    int64_t rank, bytes, mode, changed_unix_s, changed_ns;
};

static const struct column stamp_columns[] = {
    INTEGER_COLUMN(struct stamp, rank, NULL),
    INTEGER_COLUMN(struct stamp, bytes, "B"),
    INTEGER_COLUMN(struct stamp, mode, NULL),
    INTEGER_COLUMN(struct stamp, changed_unix_s, "s"),
    INTEGER_COLUMN(struct stamp, changed_ns, "ns"),
};
static const struct schema stamp_schema = SCHEMA_OF(struct stamp, stamp_columns);

struct bundle {
    char *path;
    struct store_writer *writer; /* from the first rank on */
    struct table stamps;         /* in the order of the ranks */
};

static char *path_in(const char *step_folder, char *name)
{
    char *path = xformat("%s/%s", step_folder, name);
    free(name);
    return path;
}

static struct stamp stamp_of(const struct profile *rank, const struct stat *file)
{
    return (struct stamp){row_rank(rank->ranks.rows), file->st_size, file->st_mode,
                          file->st_mtim.tv_sec, file->st_mtim.tv_nsec};
}

struct bundle *bundle_create(const char *step_folder, const char *node)
{
    struct bundle *bundle = xcalloc(1, sizeof *bundle);
    bundle->path = path_in(step_folder, bundle_file_name(node));
    bundle->stamps.schema = &stamp_schema;
    return bundle;
}

void bundle_add(struct bundle *bundle, const struct profile *rank, const struct stat *file)
{
    if (profile_launch(rank)->ranks < LEAST_RANKS_OF_THE_STEP || file->st_size > MOST_FILE_BYTES)
        return;
    if (!bundle->writer)
        bundle->writer = store_create(bundle->path, FILE_NODE);
    struct stamp stamp = stamp_of(rank, file);
    table_append(&bundle->stamps, &stamp);
    store_add(bundle->writer, rank);
}

void bundle_finish(struct bundle *bundle)
{
    if (bundle->stamps.count >= LEAST_RANKS_OF_THE_NODE) {
        store_add_table(bundle->writer, STAMPS_DATASET, &bundle->stamps);
        store_commit(bundle->writer, &(struct error){{0}});
    } else if (bundle->writer) {
        store_abandon(bundle->writer);
    }
    table_clear(&bundle->stamps);
    free(bundle->path);
    free(bundle);
}

static bool is_unchanged(const char *step_folder, const struct profile *rank,
                         const struct table *stamps)
{
    char *path = path_in(step_folder, rank_file_name(row_rank(rank->ranks.rows), NULL));
    struct stat file;
    bool is_there = stat(path, &file) == 0;
    free(path);
    if (!is_there)
        return false;
    struct stamp now = stamp_of(rank, &file);
    FOR_EACH_ROW (const struct stamp, then, stamps)
        if (then->rank == now.rank)
            return memcmp(then, &now, sizeof now) == 0;
    return false;
}

void bundle_read(const char *step_folder, const char *node, const char *const *tables,
                 struct job *ranks)
{
    char *path = path_in(step_folder, bundle_file_name(node));
    struct table stamps = {.schema = &stamp_schema};
    store_read_with_table(path, tables, ranks, STAMPS_DATASET, &stamps);
    size_t count = ranks->step_count;
    ranks->step_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_unchanged(step_folder, &ranks->steps[i], &stamps))
            ranks->steps[ranks->step_count++] = ranks->steps[i];
        else
            profile_destroy(&ranks->steps[i]);
    }
    table_clear(&stamps);
    free(path);
}
