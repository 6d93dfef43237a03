#include "analysis/analysis.h"

#include "analysis/source.h"
#include "journal/call_classes.h"
#include "model/tree.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

static int compare_by_time(const void *first, const void *second)
{
    const struct merged_row *a = first, *b = second;
    int order = COMPARE(b->time.sum, a->time.sum);
    return order ? order : tree_compare_keys(a, b);
}

static int compare_calls(const void *a, const void *b)
{
    return compare_by_time(((const struct call_summary *)a)->row,
                           ((const struct call_summary *)b)->row);
}

static void summarise_calls(struct analysis *a)
{
    const struct table *calls = &a->step->calls;
    a->calls = xcalloc(calls->count, sizeof *a->calls);
    for (size_t i = 0; i < calls->count; i++) {
        const struct merged_row *row = table_row(calls, i);
        a->calls[i] = (struct call_summary){
            .row = row,
            .starts_or_ends_mpi = call_meaning(row->key.name).family == FAMILY_LIFETIME,
            .mean_s = row->time.sum / (double)row->totals.calls,
        };
    }
    FOR_EACH_ROW (const struct size_row, size, &a->step->sizes) {
        const void *node = table_row(&a->step->tree, (size_t)size->node);
        const struct merged_row *call =
            calls->count ? bsearch(node, calls->rows, calls->count, sizeof *call, tree_compare_keys)
                         : NULL;
        int bucket = size->from_bytes > 0 ? 64 - __builtin_clzll((uint64_t)size->from_bytes) : 0;
        if (call && bucket < SIZE_BUCKETS) {
            int64_t *messages =
                &a->calls[call - (const struct merged_row *)calls->rows].sizes[bucket];
            *messages = add_counts(*messages, size->messages);
        }
    }
    qsort(a->calls, calls->count, sizeof *a->calls, compare_calls);
}

static void find_top_regions(struct analysis *a)
{
    FOR_EACH_ROW (const struct merged_row, row, &a->step->tree) {
        if (row->key.kind != KIND_REGION ||
            step_row_is_above(a->step, row - (const struct merged_row *)a->step->tree.rows))
            continue;
        size_t at = a->top_region_count;
        for (; at && a->top_regions[at - 1]->self.sum < row->self.sum; at--)
            if (at < TOP_REGIONS)
                a->top_regions[at] = a->top_regions[at - 1];
        if (at < TOP_REGIONS)
            a->top_regions[at] = row;
        a->top_region_count += a->top_region_count < TOP_REGIONS;
    }
}

bool step_has_kinds(const struct profile *step, enum tree_kind first, enum tree_kind last)
{
    unsigned kinds = step->selection.kinds_outside;
    FOR_EACH_ROW (const struct merged_row, call, &step->calls)
        kinds |= 1U << call->key.kind;
    return kinds & ((2U << last) - (1U << first));
}

void analysis_create(const struct profile *step, struct analysis *analysis)
{
    *analysis = (struct analysis){
        .step = step,
        .launch = profile_launch(step),
        .digest = step_digest(step),
        .tree_order = tree_depth_first(&step->tree, compare_by_time),
        .has_device_work = step_has_kinds(step, KIND_KERNEL, KIND_MEMSET),
    };
    for (size_t i = 0; i < source_count; i++)
        if (SOURCE_HOOK(i, analysis, summarise))
            analysis->summaries[i] = all_sources[i]->analysis->summarise(step);
    hang_of_step(step, &analysis->hang);
    summarise_calls(analysis);
    find_top_regions(analysis);
}

static int compare_places(const void *first, const void *second, void *context)
{
    const double *values = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = COMPARE(fmax(values[b], -INFINITY), fmax(values[a], -INFINITY)); /* NaN last */
    return order ? order : COMPARE(a, b);
}

size_t *falling_order(const double *values, size_t count)
{
    size_t *places = xcalloc(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = i;
    qsort_r(places, count, sizeof *places, compare_places, (void *)values);
    return places;
}

bool *largest_values(const double *values, size_t count, size_t most)
{
    size_t *places = most < count ? falling_order(values, count) : NULL;
    bool *chosen = xcalloc(count, sizeof *chosen);
    for (size_t i = 0; i < count && i < most; i++)
        chosen[places ? places[i] : i] = true;
    free(places);
    return chosen;
}

bool *analysis_longest_regions(const struct analysis *analysis, size_t most, size_t *count)
{
    const struct table *tree = &analysis->step->tree;
    /* A range that ends on another thread can outlast its parent. */
    double *capped = xcalloc(tree->count, sizeof *capped);
    double *times = xcalloc(tree->count, sizeof *times);
    size_t *rows = xcalloc(tree->count, sizeof *rows);
    *count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct merged_row *row = table_row(tree, i);
        capped[i] = fmin(row->time.sum, row->key.parent < 0 ? INFINITY : capped[row->key.parent]);
        if (row->key.kind == KIND_REGION && !step_row_is_above(analysis->step, (int64_t)i)) {
            times[*count] = capped[i];
            rows[(*count)++] = i;
        }
    }
    bool *largest = largest_values(times, *count, most);
    bool *chosen = xcalloc(tree->count, sizeof *chosen);
    for (size_t i = 0; i < *count; i++)
        chosen[rows[i]] = largest[i];
    free(largest);
    free(rows);
    free(times);
    free(capped);
    return chosen;
}

static void free_summary(void *summary, void (*release)(void *summary))
{
    if (summary && release)
        release(summary);
    free(summary);
}

void analysis_destroy(struct analysis *analysis)
{
    for (size_t i = 0; i < source_count; i++)
        free_summary(analysis->summaries[i], SOURCE_HOOK(i, analysis, release));
    hang_destroy(&analysis->hang);
    free(analysis->calls);
    free(analysis->tree_order);
}

void rank_analysis_create(const struct profile *step, struct rank_analysis *analysis)
{
    *analysis = (struct rank_analysis){0};
    gaps_find(step, &analysis->gaps);
    for (size_t i = 0; i < source_count; i++)
        if (SOURCE_HOOK(i, analysis, summarise_ranks))
            analysis->summaries[i] =
                all_sources[i]->analysis->summarise_ranks(step, &analysis->gaps);
}

void rank_analysis_destroy(struct rank_analysis *analysis)
{
    for (size_t i = 0; i < source_count; i++)
        free_summary(analysis->summaries[i], SOURCE_HOOK(i, analysis, release_ranks));
    gaps_destroy(&analysis->gaps);
}
