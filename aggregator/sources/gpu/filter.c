#include "sources/gpu/filter.h"

#include "model/rank_tables.h"
#include "model/tree.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/tables.h"

#include <stdlib.h>
#include <string.h>

/* Lists the nodes of the ranks that are left out, and as "node/id", the devices that they used. */
static void list_others(const struct profile *step, const struct profile *whole,
                        struct names *others)
{
    FOR_EACH_ROW (const struct device_row, row, &whole->gpu_devices) {
        const struct rank_row *rank = rank_of_device(whole, row);
        if (!rank || step_selects_rank(step, row->rank))
            continue;
        if (row == whole->gpu_devices.rows || row[-1].rank != row->rank)
            names_add(others, xstrdup(rank->node));
        if (row->operations > 0)
            names_add(others, xformat("%s/%s", rank->node, row->id));
    }
    names_sort(others);
}

int narrow_devices(struct profile *step, struct profile *whole, struct error *error)
{
    if (step_load(whole, &whole->gpu_devices, error) < 0 ||
        (whole->gpu_devices.count && step_load(whole, &whole->ranks, error) < 0))
        return -1;
    struct names others = {0};
    list_others(step, whole, &others);
    FOR_EACH_ROW (const struct device_row, row, &whole->gpu_devices) {
        const struct rank_row *rank = rank_of_device(step, row);
        bool shares_node = rank && sorted_names_contain(&others, rank->node);
        if (!rank || (shares_node && row->operations <= 0))
            continue;
        struct device_row *kept = table_append(&step->gpu_devices, row);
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

void narrow_operations(struct profile *step, const struct profile *whole, const int64_t *new_rows)
{
    FOR_EACH_ROW (const struct stream_row, row, &whole->gpu_streams)
        if (new_rows[row->node] != NOT_KNOWN)
            ((struct stream_row *)table_append(&step->gpu_streams, row))->node =
                new_rows[row->node];
    streams_fold(&step->gpu_streams);

    /* A histogram is that of a name in all regions, whichever of them it is booked to. */
    struct table left_out = {.schema = &tree_schema};
    for (size_t i = 0; i < whole->tree.count; i++) {
        const struct tree_key *key = table_row(&whole->tree, i);
        if (new_rows[i] == NOT_KNOWN && kind_runs_on_device(key->kind))
            table_append(&left_out, &(struct tree_row){*key});
    }
    table_sort(&left_out, tree_compare_keys);
    FOR_EACH_ROW (const struct duration_row, row, &whole->gpu_durations)
        if (!left_out.count || !bsearch(table_row(&whole->tree, (size_t)row->node), left_out.rows,
                                        left_out.count, sizeof(struct tree_row), tree_compare_keys))
            table_append(
                &step->gpu_durations,
                &(struct duration_row){new_rows[row->node], row->from_ns, row->operations});
    durations_fold(&step->gpu_durations);
    table_clear(&left_out);
}
