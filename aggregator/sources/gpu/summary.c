#include "sources/gpu/summary.h"

#include "gpu/records.h"
#include "journal/layout.h"
#include "model/tree.h"
#include "sources/gpu/tables.h"
#include "util/alloc.h"
#include "util/demangle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Until a stream is added, as in a damaged file none may be. */
static const struct stream_row no_streams = {.stddev_s = NAN};

static double operations_in(const struct duration_row *bucket)
{
    return fmax((double)bucket->operations, 0);
}

/* The duration of the operation that has `before` shorter ones. Those of a bucket are taken to be
 * spread evenly over as much of it as lies between the extremes. */
static double duration_after(const struct duration_row *bucket, double before, double all,
                             double shortest_s, double longest_s)
{
    if (before == 0 || before == all - 1)
        return before == 0 ? shortest_s : longest_s;
    for (; before >= operations_in(bucket); bucket++)
        before -= operations_in(bucket);
    unsigned index = journal_duration_bucket(bucket->from_ns);
    double until_s = index + 1 < JOURNAL_DURATION_BUCKETS
                         ? (double)journal_duration_from_ns(index + 1) / 1e9
                         : INFINITY;
    double low = fmax((double)bucket->from_ns / 1e9, shortest_s), high = fmin(until_s, longest_s);
    double within = low + (high - low) * (before + 0.5) / operations_in(bucket);
    return fmin(fmax(within, shortest_s), longest_s);
}

double gpu_median_s(const struct duration_row *buckets, size_t count, double shortest_s,
                    double longest_s)
{
    double all = 0;
    for (size_t i = 0; i < count; i++)
        all += operations_in(&buckets[i]);
    if (all == 0 || all >= 0x1p53) /* beyond that the counts would not add up exactly */
        return NAN;
    return (duration_after(buckets, floor((all - 1) / 2), all, shortest_s, longest_s) +
            duration_after(buckets, floor(all / 2), all, shortest_s, longest_s)) /
           2;
}

/* Both totals and parts begin with their row. */
static int compare_by_time(const void *first, const void *second)
{
    const struct merged_row *a = *(const struct merged_row *const *)first;
    const struct merged_row *b = *(const struct merged_row *const *)second;
    int order = COMPARE(b->time.sum, a->time.sum);
    return order ? order : COMPARE(a, b);
}

static void list_totals(const struct profile *step, struct gpu_work *work)
{
    work->totals = xcalloc(step->calls.count, sizeof *work->totals);
    FOR_EACH_ROW (const struct merged_row, row, &step->calls) {
        if (kind_is_gpu_call(row->key.kind)) {
            work->has_calls = true;
            work->all_calls_s += row->time.sum;
        }
        if (!kind_runs_on_device(row->key.kind))
            continue;
        char *name = demangle(row->key.name);
        work->totals[work->total_count++] = (struct gpu_total){
            row, name, strcmp(name, row->key.name) != 0, no_streams, .median_s = NAN};
    }
    qsort(work->totals, work->total_count, sizeof *work->totals, compare_by_time);
}

/* Returns the index of the total of each of the tree's rows, or NOT_KNOWN. */
static int64_t *match_totals(const struct profile *step, const struct gpu_work *work)
{
    const struct merged_row *calls = step->calls.rows;
    int64_t *of_call = xcalloc(step->calls.count, sizeof *of_call);
    for (size_t i = 0; i < work->total_count; i++)
        of_call[work->totals[i].row - calls] = (int64_t)i;
    int64_t *of_row = xcalloc(step->tree.count, sizeof *of_row);
    for (size_t i = 0; i < step->tree.count; i++) {
        const struct tree_key *key = table_row(&step->tree, i);
        const struct merged_row *call =
            work->total_count && kind_runs_on_device(key->kind)
                ? bsearch(key, calls, step->calls.count, sizeof *calls, tree_compare_keys)
                : NULL;
        of_row[i] = call ? of_call[call - calls] : NOT_KNOWN;
    }
    free(of_call);
    return of_row;
}

static void list_parts(const struct profile *step, const int64_t *total_of, struct gpu_work *work)
{
    /* Sorted again, since a file's order is not checked. */
    FOR_EACH_ROW (const struct stream_row, stream, streams_table(step))
        table_append(&work->streams, stream);
    streams_fold(&work->streams);

    const struct stream_row *streams = work->streams.rows;
    work->parts = xcalloc(step->tree.count, sizeof *work->parts);
    for (size_t i = 0, next = 0; i < step->tree.count; i++) {
        size_t first = next;
        while (next < work->streams.count && streams[next].node == (int64_t)i)
            next++;
        if (total_of[i] == NOT_KNOWN)
            continue;
        struct gpu_total *total = &work->totals[total_of[i]];
        struct gpu_part *part = &work->parts[work->part_count++];
        *part = (struct gpu_part){table_row(&step->tree, i), total, no_streams,
                                  next > first ? &streams[first] : NULL, next - first};
        for (size_t at = first; at < next; at++) {
            stream_add(&part->sum, &streams[at]);
            stream_add(&total->sum, &streams[at]);
        }
    }
    qsort(work->parts, work->part_count, sizeof *work->parts, compare_by_time);
}

static void find_medians(const struct profile *step, const int64_t *total_of, struct gpu_work *work)
{
    struct table by_total = {.schema = &duration_schema};
    FOR_EACH_ROW (const struct duration_row, row, durations_table(step))
        if (total_of[row->node] != NOT_KNOWN)
            table_append(&by_total, &(struct duration_row){total_of[row->node], row->from_ns,
                                                           row->operations});
    table_add_counts(&by_total);
    const struct duration_row *rows = by_total.rows;
    for (size_t first = 0, next = 0; first < by_total.count; first = next) {
        while (next < by_total.count && rows[next].node == rows[first].node)
            next++;
        struct gpu_total *total = &work->totals[rows[first].node];
        total->median_s = gpu_median_s(&rows[first], next - first, total->row->totals.shortest_s,
                                       total->row->totals.longest_s);
    }
    table_clear(&by_total);
}

static void find_ratios(struct gpu_work *work)
{
    double kernels_s = 0, others_s = 0;
    for (size_t i = 0; i < work->total_count; i++) {
        const struct merged_row *row = work->totals[i].row;
        *(row->key.kind == KIND_KERNEL ? &kernels_s : &others_s) += row->time.sum;
    }
    for (size_t i = 0; i < work->total_count; i++) {
        struct gpu_total *total = &work->totals[i];
        const struct merged_row *row = total->row;
        bool is_kernel = row->key.kind == KIND_KERNEL;
        bool has_bytes = !is_kernel && total->sum.calls > 0 && total->sum.bytes >= 0;
        total->share = row->time.sum / (is_kernel ? kernels_s : others_s);
        total->mean_s = row->time.sum / (double)row->totals.calls;
        total->mean_bytes = has_bytes ? total->sum.bytes / total->sum.calls : NOT_KNOWN;
        total->bytes_per_s = has_bytes ? (double)total->sum.bytes / row->time.sum : NAN;
    }
}

static void forget_bytes(struct gpu_work *work)
{
    for (size_t i = 0; i < work->total_count; i++) {
        struct stream_row *sum = &work->totals[i].sum;
        sum->bytes = sum->least_bytes = sum->most_bytes = NOT_KNOWN;
    }
    for (size_t i = 0; i < work->part_count; i++)
        work->parts[i].sum.bytes = NOT_KNOWN;
}

static void find_host_times(const struct table *tree, struct gpu_work *work)
{
    work->host_times = xcalloc(tree->count, sizeof *work->host_times);
    for (size_t i = tree->count; i--;) { /* children before their parents */
        const struct merged_row *row = table_row(tree, i);
        struct gpu_host_time *own = &work->host_times[i];
        if (kind_is_gpu_call(row->key.kind))
            own->call_s = row->time.mean;
        if (row->key.kind == KIND_GPU_WAIT)
            own->wait_s = row->time.mean;
        if (row->key.parent != NOT_KNOWN) {
            work->host_times[row->key.parent].call_s += own->call_s;
            work->host_times[row->key.parent].wait_s += own->wait_s;
        }
    }
}

void *gpu_summarise(const struct profile *step)
{
    struct gpu_work *work = xcalloc(1, sizeof *work);
    *work = (struct gpu_work){.streams.schema = &stream_schema};
    list_totals(step, work);
    int64_t *total_of = match_totals(step, work);
    list_parts(step, total_of, work);
    find_medians(step, total_of, work);
    free(total_of);
    if (step->selection.lacks_sums)
        forget_bytes(work);
    find_ratios(work);
    find_host_times(&step->tree, work);
    return work;
}

void gpu_name_rows(const struct analysis *a, const char **names)
{
    const struct gpu_work *work = gpu_summary(a);
    for (const struct gpu_part *at = work->parts; at < END_OF(work->parts, work->part_count); at++)
        names[at->row - (const struct merged_row *)a->step->tree.rows] = at->total->name;
}

void gpu_release(void *summary)
{
    struct gpu_work *work = summary;
    for (size_t i = 0; i < work->total_count; i++)
        free(work->totals[i].name);
    free(work->totals);
    free(work->parts);
    free(work->host_times);
    table_clear(&work->streams);
}
