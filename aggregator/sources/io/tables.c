#include "sources/io/tables.h"

#include "model/columns.h"
#include "model/spread.h"
#include "util/alloc.h"

#include <string.h>

const char *const unseen_labels[] = {[UNSEEN_MMAP] = "mmap",
                                     [UNSEEN_URING] = "io_uring",
                                     [UNSEEN_AIO] = "aio",
                                     [UNSEEN_RAW_CALLS] = "raw_calls",
                                     NULL};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members */
#define FIGURE(field, unit) NESTED(#field, COLUMN_INTEGER, io.field, unit)
#define TRANSFERS(way, bytes_name) \
    NESTED(#way "s", COLUMN_INTEGER, io.way.calls, NULL), \
    NESTED(bytes_name, COLUMN_INTEGER, io.way.bytes, "B"), \
    NESTED(#way "_ns", COLUMN_INTEGER, io.way.time_ns, "ns"), \
    NESTED("small_" #way "_ns", COLUMN_INTEGER, io.way.small_ns, "ns"), \
    NESTED(#way "_jumps", COLUMN_INTEGER, io.way.jumps, NULL), \
    {#way "_sizes", COLUMN_REAL, offsetof(ROW, io.way.sizes), NULL, IO_SIZE_BINS, NULL}
/* NOLINTEND(bugprone-macro-parentheses) */
#define FIGURES \
    TRANSFERS(read, "bytes_read"), TRANSFERS(write, "bytes_written"), \
    FIGURE(opens, NULL), FIGURE(failed_lookups, NULL), FIGURE(other_calls, NULL), \
    FIGURE(metadata_ns, "ns"), FIGURE(failed_ns, "ns"), FIGURE(syncs, NULL), FIGURE(sync_ns, "ns"), \
    FIGURE(synced_writes, NULL), FIGURE(synced_write_ns, "ns"), FIGURE(mpi_ns, "ns"), \
    FIGURE(mapped_bytes, "B")

#define ROW struct file_row
#define FILE_COLUMNS \
    TEXT(path), TEXT(mount), TEXT(type), INTEGER(is_pattern), INTEGER(files), \
    INTEGER_COLUMN(ROW, longest_ns, "ns"), TEXT(region), FIGURES
static const struct column rank_file_columns[] = {FILE_COLUMNS};
static const struct column file_columns[] = {
    FILE_COLUMNS, INTEGER(ranks), SPREAD_COLUMNS_OF("time", time),
    TEXT(costliest), INTEGER_COLUMN(ROW, costliest_ns, "ns"), INTEGER(sharers),
};
const struct schema rank_file_schema = SCHEMA_OF(ROW, rank_file_columns);
const struct schema file_schema = SCHEMA_OF(ROW, file_columns);
#undef ROW

#define ROW struct rank_io_row
static const struct column rank_io_columns[] = {
    INTEGER(rank), NODE_OR_NONE(node), TEXT(mount), TEXT(type), FIGURES};
const struct schema rank_io_schema = SCHEMA_OF(ROW, rank_io_columns);
#undef ROW

#define ROW struct region_io_row
static const struct column region_io_columns[] = {
    NODE_OR_NONE(node), INTEGER(ranks), SPREAD_COLUMNS_OF("time", time), FIGURES};
const struct schema region_io_schema = SCHEMA_OF(ROW, region_io_columns);
#undef ROW

#define ROW struct unseen_row
static const struct column unseen_columns[] = {
    LABEL(cause, unseen_labels), INTEGER(ranks), BYTES(bytes_read), BYTES(bytes_written)};
const struct schema unseen_schema = SCHEMA_OF(ROW, unseen_columns);
#undef ROW

#define ROW struct open_call_row
static const struct column open_call_columns[] = {
    INTEGER(rank), TEXT(call), TEXT(path), TEXT(mount), SECONDS(inside_s), INTEGER(is_in_mpi)};
const struct schema open_call_schema = SCHEMA_OF(ROW, open_call_columns);
#undef ROW

#define ROW struct file_label_row
static const struct column file_label_columns[] = {TEXT(name)};
const struct schema file_label_schema = SCHEMA_OF(ROW, file_label_columns);
#undef ROW
/* clang-format on */

#define ADD(field) (sum->field = add_counts(sum->field, more->field))

static void transfers_add(struct transfer_figures *sum, const struct transfer_figures *more)
{
    if (!more->calls && !more->time_ns && !more->bytes) /* as for most files of a merge */
        return;
    ADD(calls);
    ADD(bytes);
    ADD(time_ns);
    ADD(small_ns);
    ADD(jumps);
    for (size_t i = 0; i < IO_SIZE_BINS; i++)
        sum->sizes[i] += more->sizes[i];
}

void io_figures_add(struct io_figures *sum, const struct io_figures *more)
{
    transfers_add(&sum->read, &more->read);
    transfers_add(&sum->write, &more->write);
    ADD(opens);
    ADD(failed_lookups);
    ADD(other_calls);
    ADD(metadata_ns);
    ADD(failed_ns);
    ADD(syncs);
    ADD(sync_ns);
    ADD(synced_writes);
    ADD(synced_write_ns);
    ADD(mpi_ns);
    ADD(mapped_bytes);
}

int64_t io_time_ns(const struct io_figures *figures)
{
    return add_counts(add_counts(figures->read.time_ns, figures->write.time_ns),
                      add_counts(figures->sync_ns, figures->metadata_ns));
}

int64_t io_calls(const struct io_figures *figures)
{
    const int64_t kinds[] = {figures->read.calls, figures->write.calls,    figures->syncs,
                             figures->opens,      figures->failed_lookups, figures->other_calls};
    int64_t calls = 0;
    for (size_t i = 0; i < LENGTH_OF(kinds); i++)
        calls = add_counts(calls, kinds[i]);
    return calls;
}

int64_t io_small_calls(const struct transfer_figures *transfers)
{
    double calls = 0;
    for (size_t i = 0; i < io_size_bin(IO_SMALL_BYTES); i++)
        calls += transfers->sizes[i];
    return calls < 0x1p63 ? (int64_t)calls : INT64_MAX;
}

static bool transfers_are_sound(const struct transfer_figures *t)
{
    for (size_t i = 0; i < IO_SIZE_BINS; i++)
        if (!(t->sizes[i] >= 0))
            return false;
    return (t->calls | t->bytes | t->time_ns | t->small_ns | t->jumps) >= 0;
}

static bool is_sound(const struct io_figures *f)
{
    return transfers_are_sound(&f->read) && transfers_are_sound(&f->write) &&
           (f->opens | f->failed_lookups | f->other_calls | f->metadata_ns | f->failed_ns |
            f->syncs | f->sync_ns | f->synced_writes | f->synced_write_ns | f->mpi_ns |
            f->mapped_bytes) >= 0;
}

bool files_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct file_row, row, rows)
        if (!is_sound(&row->io) || row->files < 0 || row->longest_ns < 0)
            return false;
    return true;
}

bool rank_io_is_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct rank_io_row, row, rows)
        if (!is_sound(&row->io))
            return false;
    return true;
}

bool region_io_is_sound(const struct profile *profile, const struct table *rows)
{
    /* A rank's are made as it is merged. */
    FOR_EACH_ROW (const struct region_io_row, row, rows)
        if (!profile_is_step(profile) || !is_sound(&row->io))
            return false;
    return true;
}

static int compare_places(const void *first, const void *second)
{
    const struct rank_io_row *a = first, *b = second;
    int order = COMPARE(a->node, b->node);
    order = order ? order : strcmp(a->mount, b->mount);
    return order ? order : strcmp(a->type, b->type);
}

static bool fold_place(void *kept, const void *next)
{
    if (compare_places(kept, next) != 0)
        return false;
    io_figures_add(&((struct rank_io_row *)kept)->io, &((const struct rank_io_row *)next)->io);
    return true;
}

void rank_io_fold(struct table *rows)
{
    table_fold(rows, compare_places, fold_place);
}

static bool fold_region(void *kept, const void *next)
{
    struct region_io_row *sum = kept;
    const struct region_io_row *more = next;
    if (sum->node != more->node)
        return false;
    io_figures_add(&sum->io, &more->io);
    spread_add(&sum->time, &more->time, false);
    ADD(ranks);
    return true;
}

void region_io_fold(struct table *rows)
{
    table_fold(rows, compare_integers, fold_region);
}

static bool fold_cause(void *kept, const void *next)
{
    struct unseen_row *sum = kept;
    const struct unseen_row *more = next;
    if (sum->cause != more->cause)
        return false;
    ADD(ranks);
    ADD(bytes_read);
    ADD(bytes_written);
    return true;
}

void unseen_fold(struct table *rows)
{
    table_fold(rows, compare_integers, fold_cause);
}

int compare_file_times(const void *first, const void *second)
{
    const struct file_row *a = first, *b = second;
    int order = COMPARE(io_time_ns(&b->io), io_time_ns(&a->io));
    order = order ? order : strcmp(a->path, b->path);
    order = order ? order : strcmp(a->mount, b->mount);
    order = order ? order : strcmp(a->type, b->type);
    return order ? order : COMPARE(a->key, b->key);
}
