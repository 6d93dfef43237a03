/* What is still known of a step's GPU work once ranks or regions are left out. */
#include "analysis/rank_figures.h"
#include "model/merging.h"
#include "model/tree.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/digest.h"
#include "sources/gpu/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Lists the nodes of the ranks that are left out, and as "node/id", the devices that they used. */
static void list_others(const struct profile *step, const struct profile *whole,
                        struct names *others)
{
    FOR_EACH_ROW (const struct device_row, row, devices_table(whole)) {
        const struct rank_row *rank = step_find_rank(whole, row->rank);
        if (!rank || step_selects_rank(step, row->rank))
            continue;
        if (row == devices_table(whole)->rows || row[-1].rank != row->rank)
            names_add(others, xstrdup(rank->node));
        if (row->operations > 0)
            names_add(others, xformat("%s/%s", rank->node, row->id));
    }
    names_sort(others);
}

/* On a node with other ranks, a device that only those used must not look idle, so none is called
 * so. */
static int narrow_devices(struct profile *step, struct profile *whole, struct error *error)
{
    if (step_load(whole, devices_table(whole), error) < 0 ||
        (devices_table(whole)->count && step_load(whole, &whole->ranks, error) < 0))
        return -1;
    struct names others = {0};
    list_others(step, whole, &others);
    FOR_EACH_ROW (const struct device_row, row, devices_table(whole)) {
        const struct rank_row *rank = step_find_rank(step, row->rank);
        bool shares_node = rank && sorted_names_contain(&others, rank->node);
        if (!rank || (shares_node && row->operations <= 0))
            continue;
        struct device_row *kept = table_append(devices_table(step), row);
        if (!shares_node)
            continue;
        kept->allotted = NOT_KNOWN;
        char *device = xformat("%s/%s", rank->node, row->id);
        step->selection.shares_devices |= sorted_names_contain(&others, device);
        free(device);
    }
    names_destroy(&others);
    return 0;
}

/* A histogram is that of a name in all regions, whichever of them it is booked to. So it is known
 * only of operations that ran nowhere else. */
static void narrow_durations(struct profile *step, const struct profile *whole,
                             const int64_t *new_rows)
{
    struct table left_out = {.schema = &tree_schema};
    for (size_t i = 0; i < whole->tree.count; i++) {
        const struct tree_key *key = table_row(&whole->tree, i);
        if (new_rows[i] == NOT_KNOWN && kind_runs_on_device(key->kind))
            table_append(&left_out, &(struct tree_row){*key});
    }
    table_sort(&left_out, tree_compare_keys);
    FOR_EACH_ROW (const struct duration_row, row, durations_table(whole))
        if (!left_out.count || !bsearch(table_row(&whole->tree, (size_t)row->node), left_out.rows,
                                        left_out.count, sizeof(struct tree_row), tree_compare_keys))
            table_append(
                durations_table(step),
                &(struct duration_row){new_rows[row->node], row->from_ns, row->operations});
    table_add_counts(durations_table(step));
    table_clear(&left_out);
}

static int filter(const struct narrowing *n, struct error *error)
{
    if (n->step->selection.lacks_sums)
        durations_table(n->step)->is_withheld = durations_table(n->whole)->count > 0;
    else
        narrow_durations(n->step, n->whole, n->new_rows);
    int result = narrow_devices(n->step, n->whole, error);
    if (n->step->selection.lacks_sums && devices_table(n->step)->count)
        n->step->selection.also_lacked =
            ", and the streams, bytes, medians and deviations of GPU operations,";
    return result;
}

static void correct_digest(const struct narrowing *n)
{
    struct gpu_digest digest = *gpu_digest(n->step);
    struct gpu_efficiency *gpu = &digest.efficiency;
    if (!n->step->selection.lacks_sums)
        *gpu = gpu_digest(n->whole)->efficiency;
    if (n->step->selection.shares_devices)
        *gpu = (struct gpu_efficiency){NAN, NAN, NAN, NAN, NAN, gpu->offload, gpu->wait_share};
    gpu_digest_set(n->step, &digest);
}

const struct source_merging gpu_merging = {.filter = filter, .correct_digest = correct_digest};
