/* The page's tables: the region tree, calls, message sizes, GPU work and devices. */
#include "report/html/data.h"

#include "analysis/peer_matrix.h"
#include "analysis/rank_figures.h"
#include "model/tree.h"
#include "sources/gpu/digest.h"
#include "sources/gpu/summary.h"
#include "sources/loops/summary.h"
#include "sources/loops/tables.h"
#include "sources/loops/views/json.h"
#include "sources/openmp/summary.h"
#include "sources/openmp/views/json.h"
#include "sources/samples/summary.h"
#include "util/alloc.h"
#include "view/kernel_names.h"

#include <math.h>
#include <stdlib.h>

enum {
    KERNEL_COLUMNS = 64
};

struct tables {
    const struct analysis *a;
    const struct html_limits *limits;
    char **short_names; /* of the first of the GPU's totals */
    size_t short_count;
};

static json_t *timed_row(const struct merged_row *row, const char *name, size_t bytes)
{
    json_t *object = json_object();
    json_put(object, "name", html_text(name, bytes));
    json_put(object, "kind", json_string(kind_labels[row->key.kind]));
    json_put(object, "calls", json_of_count(row->totals.calls));
    json_put(object, "min", json_of_real(row->time.min));
    json_put(object, "mean", json_of_real(row->time.mean));
    json_put(object, "max", json_of_real(row->time.max));
    json_put(object, "maxRank", json_of_count(row->time.max_rank));
    return object;
}

/* In thousandths of the highest bin, and -1 for a bin with no rank. */
static json_t *spread_json(const struct tree_spread *spread, size_t place)
{
    const struct spread_cell *cells = &spread->cells[place * spread->bins.count];
    double peak_s = 0;
    for (size_t i = 0; i < spread->bins.count; i++)
        peak_s = fmax(peak_s, cells[i].time_s);
    json_t *times = json_array(), *mpis = json_array();
    for (size_t i = 0; i < spread->bins.count; i++) {
        double time = fmin(fmax(1000 * cells[i].time_s / peak_s, 0), 1000);
        double mpi = fmin(fmax(1000 * cells[i].mpi_s / peak_s, 0), time);
        json_array_append_new(times, json_integer(isnan(cells[i].time_s) ? -1 : lround(time)));
        json_array_append_new(mpis, json_integer(lround(mpi)));
    }
    return json_pack("{s:o, s:o, s:o}", "peak", json_of_real(peak_s), "time", times, "mpi", mpis);
}

/* Returns what to call each of the tree's rows. Free the array. */
static const char **tree_names(const struct tables *t)
{
    const struct gpu_work *gpu = gpu_summary(t->a);
    const struct merged_row *rows = t->a->step->tree.rows;
    const char **names = tree_shown_names(t->a);
    for (const struct gpu_part *part = gpu->parts; part < END_OF(gpu->parts, gpu->part_count);
         part++) {
        size_t total = (size_t)(part->total - gpu->totals);
        if (total < t->short_count)
            names[part->row - rows] = t->short_names[total];
    }
    return names;
}

static json_t *tree_row_json(const struct tables *t, size_t index, const char *name)
{
    const struct merged_row *row = table_row(&t->a->step->tree, index);
    if (step_row_is_above(t->a->step, (int64_t)index))
        return json_pack("{s:o, s:s, s:b}", "name", html_text(name, t->limits->name_bytes), "kind",
                         kind_labels[row->key.kind], "isAbove", true);
    json_t *object = timed_row(row, name, t->limits->name_bytes);
    if (row->key.kind != KIND_REGION)
        return object;
    json_put(object, "self", json_of_real(row->self.mean));
    json_put(object, "mpi", json_of_real(t->a->digest->measured_mpi ? row->mpi.mean : NAN));
    if (gpu_summary(t->a)->total_count)
        json_put(object, "gpu", json_of_real(row->gpu.mean));
    const struct counter_row *counts = step_counters(t->a->step, (int64_t)index);
    if (counts)
        json_put(object, "perCycle", json_of_real(instructions_per_cycle(counts)));
    return object;
}

/* Returns which of the tree's rows to list: the regions that --top keeps in any report, with the
 * way to them and the calls in them, as far as there is room. Free it. */
static bool *choose_rows(const struct tables *t, const struct tree_spread *spread)
{
    const struct profile *step = t->a->step;
    const struct merged_row *rows = step->tree.rows;
    bool *chosen = analysis_longest_regions(t->a, t->limits->regions, &(size_t){0});
    for (size_t i = 0; i < step->tree.count; i++) {
        int64_t parent = rows[i].key.parent;
        if (rows[i].key.kind != KIND_REGION && !step_row_is_above(step, (int64_t)i))
            chosen[i] = parent == NOT_KNOWN || chosen[parent] || step_row_is_above(step, parent);
    }
    for (size_t i = step->tree.count; i--;) { /* children before their parents */
        chosen[i] &= spread->places[i] < t->limits->tree_rows;
        if (chosen[i] && rows[i].key.parent != NOT_KNOWN)
            chosen[rows[i].key.parent] = true;
    }
    return chosen;
}

/* Depth first. A row names its parent by its index among those that are listed. */
static json_t *tree_json(const struct tables *t, const struct tree_spread *spread)
{
    const struct profile *step = t->a->step;
    const char **names = tree_names(t);
    bool *chosen = choose_rows(t, spread);
    int64_t *listed_at = xcalloc(step->tree.count, sizeof *listed_at);
    size_t spreads = spread->bins.count > 1 ? spread->row_count : 0;
    if (spreads > t->limits->spreads)
        spreads = t->limits->spreads;
    json_t *rows = json_array();
    for (size_t i = 0; i < step->tree.count; i++) {
        size_t index = (size_t)t->a->tree_order[i], place = spread->places[index];
        if (!chosen[index])
            continue;
        const struct tree_key *key = table_row(&step->tree, index);
        json_t *object = tree_row_json(t, index, names[index]);
        if (key->parent != NOT_KNOWN)
            json_put(object, "parent", json_integer(listed_at[key->parent]));
        if (place < spreads && !step_row_is_above(step, (int64_t)index))
            json_put(object, "spread", spread_json(spread, place));
        listed_at[index] = (int64_t)json_array_size(rows);
        json_array_append_new(rows, object);
    }
    free(listed_at);
    free(chosen);
    free(names);
    json_t *table = html_table(rows, step->tree.count);
    html_put_bins(table, step, &spread->bins);
    json_put(table, "sampled", json_of_count(spread->sampled));
    return table;
}

static json_t *top_regions_json(const struct tables *t)
{
    json_t *regions = json_array();
    for (size_t i = 0; i < t->a->top_region_count; i++) {
        const struct merged_row *row = t->a->top_regions[i];
        json_array_append_new(regions, json_pack("{s:o, s:o, s:o}", "name",
                                                 html_text(row->key.name, t->limits->name_bytes),
                                                 "mean", json_of_real(row->self.mean), "compute",
                                                 json_of_real(row->compute.mean)));
    }
    return regions;
}

/* Without the empty buckets at the end. */
static json_t *sizes_json(const int64_t *sizes)
{
    int count = SIZE_BUCKETS;
    while (count && !sizes[count - 1])
        count--;
    json_t *buckets = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(buckets, json_of_count(sizes[i]));
    return buckets;
}

static json_t *call_json(const struct call_summary *call, size_t bytes)
{
    const struct merged_row *row = call->row;
    json_t *object = timed_row(row, row->key.name, bytes);
    json_put(object, "each", json_of_real(call->mean_s));
    if (row->key.kind == KIND_MPI) {
        json_put(object, "startsOrEnds", json_boolean(call->starts_or_ends_mpi));
        json_put(object, "sent", json_of_count(row->totals.bytes_sent));
        json_put(object, "received", json_of_count(row->totals.bytes_received));
        json_put(object, "sizes", sizes_json(call->sizes));
    }
    return object;
}

static json_t *calls_json(const struct tables *t, enum tree_kind first, enum tree_kind last)
{
    json_t *rows = json_array();
    size_t all = 0;
    for (size_t i = 0; i < t->a->step->calls.count; i++) {
        int64_t kind = t->a->calls[i].row->key.kind;
        if (kind >= first && kind <= last && all++ < t->limits->rows)
            json_array_append_new(rows, call_json(&t->a->calls[i], t->limits->name_bytes));
    }
    return html_table(rows, all);
}

static json_t *operation_json(const struct tables *t, size_t index)
{
    const struct gpu_total *total = &gpu_summary(t->a)->totals[index];
    size_t bytes = t->limits->name_bytes;
    json_t *object =
        timed_row(total->row, index < t->short_count ? t->short_names[index] : total->name, bytes);
    json_put(object, "fullName", html_text(total->name, 4 * bytes));
    json_put(object, "share", json_of_real(total->share));
    json_put(object, "total", json_of_real(total->row->time.sum));
    json_put(object, "each", json_of_real(total->mean_s));
    json_put(object, "median", json_of_real(total->median_s));
    json_put(object, "shortest", json_of_real(total->row->totals.shortest_s));
    json_put(object, "longest", json_of_real(total->row->totals.longest_s));
    json_put(object, "bytes", json_of_count(total->mean_bytes < 0 ? NOT_KNOWN : total->sum.bytes));
    json_put(object, "rate", json_of_real(total->bytes_per_s));
    return object;
}

static json_t *operations_json(const struct tables *t, bool kernels)
{
    json_t *rows = json_array();
    size_t all = 0;
    for (size_t i = 0; i < gpu_summary(t->a)->total_count; i++)
        if ((gpu_summary(t->a)->totals[i].row->key.kind == KIND_KERNEL) == kernels &&
            all++ < t->limits->rows)
            json_array_append_new(rows, operation_json(t, i));
    return html_table(rows, all);
}

static json_t *devices_json(const struct tables *t)
{
    size_t bytes = t->limits->name_bytes;
    json_t *rows = json_array();
    FOR_EACH_ROW (const struct busy_device_row, row, busy_devices_table(t->a->step)) {
        json_t *device = json_object();
        json_put(device, "node", html_text(row->node, bytes));
        json_put(device, "backend", html_text(row->backend, bytes));
        json_put(device, "model", html_text(row->model, bytes));
        json_put(device, "number", json_of_count(row->device));
        json_put(device, "ranks", html_text(row->ranks, bytes));
        json_put(device, "operations", json_of_count(row->operations));
        json_put(device, "kernel", json_of_real(row->kernel_s));
        json_put(device, "busy", json_of_real(row->busy_s));
        json_put(device, "share", json_of_real(row->busy_share));
        json_array_append_new(rows, device);
    }
    return html_table(rows, (size_t)gpu_digest(t->a->step)->used);
}

/* Puts the names of a row of the tree and of its parent. Returns `object`. */
static json_t *with_names(const struct tables *t, json_t *object, int64_t node)
{
    const char *names[MOST_TREE_DEPTH];
    size_t depth = tree_path(&t->a->step->tree, node, names);
    json_put(object, "name", html_text(names[depth - 1], t->limits->name_bytes));
    if (depth > 1)
        json_put(object, "parent", html_text(names[depth - 2], t->limits->name_bytes));
    return object;
}

static json_t *loops_json(const struct tables *t)
{
    const struct profile *step = t->a->step;
    if (loops_table(step)->is_withheld)
        return json_null();
    json_t *rows = json_array();
    for (size_t i = 0; i < loops_table(step)->count && i < t->limits->rows && i < t->limits->series;
         i++)
        json_array_append_new(rows, with_names(t, json_of_loop(&loops_summary(t->a)[i]),
                                               loops_summary(t->a)[i].row->node));
    return html_table(rows, loops_table(step)->count);
}

static json_t *teams_json(const struct tables *t)
{
    if (teams_table(t->a->step)->is_withheld)
        return json_null();
    json_t *rows = json_array();
    for (size_t i = 0;
         i < teams_summary(t->a)->count && i < t->limits->rows && i < t->limits->series; i++) {
        const struct team_summary *team = &teams_summary(t->a)->all[i];
        json_t *row = with_names(t, json_of_team(team), team->threads->node), *busy = json_array();
        for (size_t at = 0; at < team->thread_count && at < MOST_DRAWN_THREADS; at++)
            json_array_append_new(busy, json_of_real(team_mean_busy_s(&team->threads[at])));
        json_put(row, "threads", json_of_count((int64_t)team->thread_count));
        json_put(row, "busy", busy);
        json_array_append_new(rows, row);
    }
    return html_table(rows, teams_summary(t->a)->count);
}

static void shorten_kernel_names(struct tables *t)
{
    const struct gpu_work *gpu = gpu_summary(t->a);
    t->short_count = gpu->total_count < t->limits->rows ? gpu->total_count : t->limits->rows;
    t->short_names = xcalloc(t->short_count, sizeof *t->short_names);
    const char **names = xcalloc(t->short_count, sizeof *names);
    for (size_t i = 0; i < t->short_count; i++)
        names[i] = gpu->totals[i].name;
    kernel_names_shorten(names, t->short_count, KERNEL_COLUMNS, t->short_names);
    free(names);
}

void html_put_tables(json_t *details, const struct analysis *a, const struct tree_spread *spread,
                     const struct html_limits *limits)
{
    struct tables t = {a, limits};
    int64_t sizes[SIZE_BUCKETS];
    sizes_of_all_calls(a, sizes);
    shorten_kernel_names(&t);
    json_put(details, "tree", tree_json(&t, spread));
    json_put(details, "topRegions", top_regions_json(&t));
    json_put(details, "loops", loops_json(&t));
    json_put(details, "teams", teams_json(&t));
    json_put(details, "sampling", html_samples(a, limits));
    json_put(details, "roofline", html_roofline(a, limits));
    json_put(details, "sizes", sizes_json(sizes));
    json_put(details, "mpi", calls_json(&t, KIND_MPI, KIND_MPI));
    json_put(details, "pmix", calls_json(&t, KIND_PMIX, KIND_PMIX));
    json_put(details, "gpuCalls", calls_json(&t, KIND_GPU_CALL, KIND_GPU_WAIT));
    json_put(details, "kernels", operations_json(&t, true));
    json_put(details, "copies", operations_json(&t, false));
    json_put(details, "devices", devices_json(&t));
    for (size_t i = 0; i < t.short_count; i++)
        free(t.short_names[i]);
    free(t.short_names);
}
