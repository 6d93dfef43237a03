#include "sources/io/summary.h"

#include "config/features.h"
#include "config/settings.h"
#include "sources/io/patterns.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>

enum {
    MOST_FILES_LISTED_SINGLY = 4,
    MATTERING_BYTES = 64 << 20, /* of one rank */
};

#define MATTERING_SHARE 0.02 /* of the run, on the rank with most */
#define MATTERING_S 0.25
#define TOLD_SHARE 0.15 /* of a file's time */

static uint64_t family_key(const struct file_row *file)
{
    uint64_t hashes[LIKENESSES];
    file_keys(file, hashes);
    return hashes[SAME_BUT_NUMBERS];
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_shown(const void *a, const void *b)
{
    return compare_file_times(*(const struct file_row *const *)a,
                              *(const struct file_row *const *)b);
}

static void choose_files(const struct profile *step, struct io_summary *summary)
{
    const struct table *files = io_table(step, FILES_TABLE),
                       *families = io_table(step, FILE_FAMILIES_TABLE);
    summary->shown = xcalloc(files->count + families->count, sizeof(struct file_row *));
    uint64_t *large = xcalloc(families->count, sizeof *large);
    size_t large_count = 0;
    FOR_EACH_ROW (const struct file_row, family, families) {
        if (family->files > MOST_FILES_LISTED_SINGLY) {
            summary->shown[summary->shown_count++] = family;
            large[large_count++] = family_key(family);
        }
    }
    qsort(large, large_count, sizeof *large, compare_keys);
    FOR_EACH_ROW (const struct file_row, file, files)
        if (!large_count || !bsearch(&(uint64_t){family_key(file)}, large, large_count,
                                     sizeof *large, compare_keys))
            summary->shown[summary->shown_count++] = file;
    qsort(summary->shown, summary->shown_count, sizeof(struct file_row *), compare_shown);
    free(large);
}

static void add_sums(struct region_io_sums *sum, struct region_io_sums more)
{
    sum->calls = add_counts(sum->calls, more.calls);
    sum->bytes_read = add_counts(sum->bytes_read, more.bytes_read);
    sum->bytes_written = add_counts(sum->bytes_written, more.bytes_written);
}

static int compare_regions(const void *first, const void *second)
{
    const struct region_io_row *a = *(const struct region_io_row *const *)first,
                               *b = *(const struct region_io_row *const *)second;
    int order = COMPARE(io_time_ns(&b->io), io_time_ns(&a->io));
    return order ? order : COMPARE(a->node, b->node);
}

static void sum_regions(const struct profile *step, struct io_summary *summary)
{
    const struct table *regions = io_table(step, REGION_IO_TABLE);
    summary->region_order = xcalloc(regions->count, sizeof(struct region_io_row *));
    for (size_t i = 0; i < regions->count; i++) {
        const struct region_io_row *row = summary->region_order[i] = table_row(regions, i);
        if (row->node == NOT_KNOWN)
            continue;
        if (!summary->regions)
            summary->regions = xcalloc(step->tree.count, sizeof *summary->regions);
        add_sums(
            &summary->regions[row->node],
            (struct region_io_sums){io_calls(&row->io), row->io.read.bytes, row->io.write.bytes});
    }
    qsort(summary->region_order, regions->count, sizeof(struct region_io_row *), compare_regions);
    for (size_t i = summary->regions ? step->tree.count : 0; i--;) { /* children come last */
        int64_t parent = ((const struct tree_key *)table_row(&step->tree, i))->parent;
        if (parent != NOT_KNOWN)
            add_sums(&summary->regions[parent], summary->regions[i]);
    }
}

static bool matters(const struct profile *step)
{
    const struct file_row *total = io_total(step);
    const struct digest_row *digest = step_digest(step);
    if (!total || !digest)
        return false;
    return (total->time.max >= MATTERING_S &&
            total->time.max >= MATTERING_SHARE * digest->elapsed_s) ||
           (double)total->io.read.bytes + (double)total->io.write.bytes >=
               (double)MATTERING_BYTES * (double)total->ranks;
}

void *io_summarise(const struct profile *step)
{
    struct io_summary *summary = xcalloc(1, sizeof *summary);
    const struct digest_row *digest = step_digest(step);
    summary->is_measured = (features_added(profile_launch(step)->features) & FEATURE_IO) &&
                           (io_total(step) || !digest || digest->split.measured_ranks > 0);
    summary->has_paths = summary->is_measured && settings_flag(&step->settings, KEY_IO_PATHS);
    summary->matters = matters(step);
    choose_files(step, summary);
    sum_regions(step, summary);
    return summary;
}

void io_release(void *summary)
{
    struct io_summary *own = summary;
    free(own->shown);
    free(own->regions);
    free(own->region_order);
}

static void tell_count(FILE *out, int64_t count, const char *noun)
{
    fprintf(out, "%s%s %s%s", ftell(out) ? "; " : "", figure_count(count).text, noun,
            plural(count));
}

static void tell_transfers(FILE *out, const struct transfer_figures *t, const char *noun)
{
    tell_count(out, t->calls, noun);
    fprintf(out, " of %s%s", figure_bytes(t->bytes / t->calls).text,
            t->calls > 1 ? " on average" : "");
    if (t->calls >= 10)
        fputs(t->jumps <= t->calls / 10  ? ", in order"
              : t->jumps >= t->calls / 2 ? ", not in order"
                                         : ", mostly in order",
              out);
}

char *io_describe(const struct io_figures *f)
{
    struct buffer text;
    FILE *out = buffer_open(&text);
    double told_ns = TOLD_SHARE * (double)io_time_ns(f);
    bool tells_syncs = f->syncs && (double)f->sync_ns >= told_ns;
    if (f->read.calls && (double)f->read.time_ns >= told_ns)
        tell_transfers(out, &f->read, "read");
    if (f->write.calls && ((double)f->write.time_ns >= told_ns || tells_syncs)) {
        tell_transfers(out, &f->write, "write");
        fputs(f->synced_writes > f->write.calls / 2 ? ", each synced" : "", out);
    }
    if (tells_syncs)
        tell_count(out, f->syncs, "sync");
    if (f->failed_lookups && (double)f->failed_ns >= told_ns)
        tell_count(out, f->failed_lookups, "failed lookup");
    if ((double)f->metadata_ns - (double)f->failed_ns >= told_ns) {
        if (f->opens)
            tell_count(out, f->opens, "open");
        if (f->other_calls)
            tell_count(out, f->other_calls, "other call");
    }
    if (ftell(out) && f->mpi_ns > io_time_ns(f) / 2)
        fputs("; through MPI-IO", out);
    return buffer_close(&text);
}
