/* The page's tree of regions, with the calls and GPU work in them. */
#include "report/html/data.h"

#include "view/kernel_names.h"

#include <stdlib.h>
#include <string.h>

enum {
    KERNEL_COLUMNS = 64
};

struct node {
    const struct merged_row *row;
    const char *name;
    int64_t parent;                  /* its index among those that are listed */
    bool is_above, is_region;        /* the second, of those that are selected */
    const struct spread_cell *cells; /* over the ranks; NULL if it is not drawn so */
    size_t cell_count;
};

/* In thousandths of the highest bin, and -1 for a bin with no rank. */
static json_t *spread_json(const struct spread_cell *cells, size_t count)
{
    double peak_s = 0;
    for (size_t i = 0; i < count; i++)
        peak_s = fmax(peak_s, cells[i].time_s);
    json_t *times = json_array(), *mpis = json_array();
    for (size_t i = 0; i < count; i++) {
        double time = fmin(fmax(1000 * cells[i].time_s / peak_s, 0), 1000);
        double mpi = fmin(fmax(1000 * cells[i].mpi_s / peak_s, 0), time);
        json_array_append_new(times, json_integer(isnan(cells[i].time_s) ? -1 : lround(time)));
        json_array_append_new(mpis, json_integer(lround(mpi)));
    }
    return json_pack("{s:o, s:o, s:o}", "peak", json_of_real(peak_s), "time", times, "mpi", mpis);
}

/* web/regions.js shows whatever the sources add after these. */
static void node_columns(struct listing *out, const void *item)
{
    const struct node *node = item;
    const struct merged_row *row = VIEW_PART(out, node->row);
    SHOW_TEXT(out, "name", node->name);
    SHOW_TEXT(out, "kind", kind_labels[row->key.kind]);
    SHOW_NUMBER(out, "parent", node->parent);
    SHOW_FLAG(out, "is_above", node->is_above);
    SHOW_COUNT(out, "calls", row->totals.calls, .hint = "On all ranks together");
    SHOW_STAT(out, "time_s", node->is_above ? NULL : &row->time, .title = "");
    SHOW_SECONDS(out, "self_s", node->is_region ? row->self.mean : NAN,
                 .hint = "Mean time outside the regions in it");
    SHOW_SECONDS(out, "mpi_s",
                 node->is_region && out->a->digest->measured_mpi ? row->mpi.mean : NAN,
                 .title = "MPI", .hint = "Mean time in MPI, in it and below it");
    SHOW_SECONDS(out, "gpu_s", node->is_region && out->a->has_device_work ? row->gpu.mean : NAN,
                 .title = "GPU", .hint = "Mean device time of what it launched");
    SHOW_JSON(out, "spread",
              node->cells ? spread_json(node->cells, node->cell_count) : json_null());
    sources_region_columns(out, row);
}

/* Returns which of the tree's rows to list: the regions that --top keeps in any report, with the
 * way to them and the calls in them, as far as there is room. Free it. */
static bool *choose_rows(const struct sheet *sheet, const struct tree_spread *spread)
{
    const struct profile *step = sheet->a->step;
    const struct merged_row *rows = step->tree.rows;
    bool *chosen = analysis_longest_regions(sheet->a, sheet_top(sheet, ALL_ROWS), &(size_t){0});
    for (size_t i = 0; i < step->tree.count; i++) {
        int64_t parent = rows[i].key.parent;
        if (rows[i].key.kind != KIND_REGION && !step_row_is_above(step, (int64_t)i))
            chosen[i] = parent == NOT_KNOWN || chosen[parent] || step_row_is_above(step, parent);
    }
    for (size_t i = step->tree.count; i--;) { /* children before their parents */
        chosen[i] &= spread->places[i] < sheet->limits->tree_rows;
        if (chosen[i] && rows[i].key.parent != NOT_KNOWN)
            chosen[rows[i].key.parent] = true;
    }
    return chosen;
}

/* The first few GPU operations that are listed, each once. */
struct short_names {
    const char **full;
    char **shortened;
    size_t count;
};

static size_t find_name(const struct short_names *names, const char *full)
{
    size_t at = 0;
    while (at < names->count && strcmp(names->full[at], full) != 0)
        at++;
    return at;
}

static struct short_names shorten_names(const struct sheet *sheet, const bool *chosen)
{
    size_t most = sheet->limits->rows;
    struct short_names names = {xcalloc(most, sizeof(char *)), xcalloc(most, sizeof(char *))};
    const struct merged_row *rows = sheet->a->step->tree.rows;
    for (size_t i = 0; i < sheet->a->step->tree.count && names.count < most; i++) {
        int64_t at = sheet->a->tree_order[i];
        if (chosen[at] && kind_runs_on_device(rows[at].key.kind) &&
            find_name(&names, sheet->names[at]) == names.count)
            names.full[names.count++] = sheet->names[at];
    }
    kernel_names_shorten(names.full, names.count, KERNEL_COLUMNS, names.shortened);
    return names;
}

/* Depth first. */
static void add_nodes(struct listing *out, const void *parent)
{
    const struct tree_spread *spread = parent;
    const struct profile *step = out->a->step;
    bool *chosen = choose_rows(out->sheet, spread);
    struct short_names names = shorten_names(out->sheet, chosen);
    int64_t *listed_at = xcalloc(step->tree.count, sizeof *listed_at);
    for (size_t i = 0; i < step->tree.count; i++) {
        size_t at = (size_t)out->a->tree_order[i], place = spread->places[at];
        const struct merged_row *row = table_row(&step->tree, at);
        if (!chosen[at])
            continue;
        bool is_above = step_row_is_above(step, (int64_t)at);
        struct node node = {row,
                            out->sheet->names[at],
                            row->key.parent == NOT_KNOWN ? NOT_KNOWN : listed_at[row->key.parent],
                            is_above,
                            row->key.kind == KIND_REGION && !is_above,
                            NULL,
                            spread->bins.count};
        size_t found = kind_runs_on_device(row->key.kind) ? find_name(&names, node.name) : SIZE_MAX;
        if (found < names.count)
            node.name = names.shortened[found];
        if (node.cell_count > 1 && !node.is_above && place < spread->row_count &&
            place < out->sheet->limits->spreads)
            node.cells = &spread->cells[place * node.cell_count];
        listed_at[at] = (int64_t)out->row_count;
        view_add(out, &node);
    }
    out->left_out = step->tree.count - out->row_count;
    for (size_t i = 0; i < names.count; i++)
        free(names.shortened[i]);
    free(names.shortened);
    free(names.full);
    free(listed_at);
    free(chosen);
}

const struct view html_tree_view = {"tree", node_columns, .rows_of = add_nodes, .only = IN_PAGE};
