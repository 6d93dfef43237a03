#include "sources/split/views/views.h"

#include "analysis/time_split.h"
#include "sources/split/views/heat_map.h"
#include "view/time_split.h"

#include <stdlib.h>
#include <string.h>

/* Of the step's time, or the text leaves out the part's column. */
#define LEAST_SHARE_SHOWN 0.01

enum {
    MOST_FIGURE_COLUMNS = 70,
    LEAST_FIGURE_COLUMNS = 10,
};

/* The mean rank's time in a region, with all inside it. */
struct region_split {
    int64_t node;
    struct time_split split;
};

/* Returns one for each row of the tree. Free it. */
static struct region_split *region_splits_of(const struct analysis *a)
{
    const struct table *tree = &a->step->tree;
    struct region_split *regions = xcalloc(tree->count, sizeof *regions);
    FOR_EACH_ROW (const struct region_split_row, row, region_split_table(a->step))
        for (int part = 0; part < SPLIT_PARTS; part++)
            regions[row->node].split.s[part] +=
                (double)row->us[part] / 1e6 / (double)a->digest->ranks;
    for (size_t i = tree->count; i--;) { /* children before their parents */
        int64_t parent = ((const struct tree_key *)table_row(tree, i))->parent;
        regions[i].node = (int64_t)i;
        for (int part = 0; part < SPLIT_PARTS; part++) {
            if (parent != NOT_KNOWN)
                regions[parent].split.s[part] += regions[i].split.s[part];
            if (isnan(a->digest->split.parts[part].sum))
                regions[i].split.s[part] = NAN;
        }
    }
    return regions;
}

static const char *name_of(const struct listing *out, const struct region_split *region)
{
    return out->sheet->names[region->node];
}

static void region_columns(struct listing *out, const void *item)
{
    const struct region_split *region = item;
    SHOW_PATH(out, "path", region->node, .title = "region");
    SHOW_TEXT(out, "name", name_of(out, region));
    SHOW_SECONDS(out, "time_s", split_total_s(&region->split), .title = "mean",
                 .hint = "Over ranks, with the regions inside it");
    SHOW_ALL(out, split_columns, &region->split);
}

static void add_regions(struct listing *out)
{
    const struct profile *step = out->a->step;
    if (!region_split_table(step)->count)
        return;
    size_t count;
    bool *is_shown = analysis_longest_regions(out->a, out->top, &count);
    struct region_split *regions = region_splits_of(out->a);
    for (size_t i = 0; i < step->tree.count; i++) {
        const struct region_split *region = &regions[out->a->tree_order[i]];
        const struct tree_key *key = table_row(&step->tree, (size_t)region->node);
        if (key->kind != KIND_REGION || step_row_is_above(step, region->node) ||
            split_total_s(&region->split) == 0)
            continue;
        out->indent = region_indent(&step->tree, region->node);
        if (is_shown[region->node])
            view_add(out, region);
        else
            out->left_out++;
    }
    free(regions);
    free(is_shown);
}

static const struct view region_split_view = {
    "region_split",
    region_columns,
    region_split_table,
    add_regions,
    .only = IN_TABLE | IN_JSON | IN_PAGE,
    .title = "Time split of regions",
    .subject = "The time split of regions is",
    .cuts_names = true,
};

/* It has columns for the step's largest parts. The table of regions already tells compute from MPI,
 * so it is printed only if the step has some other part. */
static void print_regions(FILE *out, struct sheet *sheet)
{
    struct time_split step = split_of_step(&sheet->a->digest->split);
    enum split_part parts[SPLIT_PARTS];
    size_t count = parts_by_time(&step, parts), used = LEAST_FIGURE_COLUMNS;
    bool is_news = false;
    struct buffer columns;
    fprintf(buffer_open(&columns), "name time_s:%d", LEAST_FIGURE_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        struct part_words words = part_words(parts[i]);
        size_t width = strlen(words.name) + 2;
        width = width > LEAST_FIGURE_COLUMNS ? width : LEAST_FIGURE_COLUMNS;
        if (step.s[parts[i]] < LEAST_SHARE_SHOWN * split_total_s(&step) ||
            (used += width) > MOST_FIGURE_COLUMNS)
            break;
        fprintf(columns.stream, " split_%s:%zu", words.seconds_key, width);
        is_news |= parts[i] != SPLIT_PROGRAM && parts[i] != SPLIT_COMMUNICATION &&
                   parts[i] != SPLIT_UNEXPLAINED;
    }
    struct view view = region_split_view;
    view.text = buffer_close(&columns);
    if (is_news)
        view_print(out, &view, sheet);
    free(columns.text);
}

/* For each part, null or its per cent of each cell; and -1 where no rank ran. */
static json_t *heat_row_json(const struct heat_row *row)
{
    if (!row->timelines)
        return json_null();
    json_t *parts = json_array();
    for (enum split_part part = 0; part < SPLIT_PARTS; part++) {
        json_t *cells = json_array();
        bool is_needed = part == SPLIT_UNEXPLAINED;
        for (int i = 0; i < HEAT_COLUMNS; i++) {
            double share = heat_cell_share(&row->cells[i], part);
            long percent = isfinite(share) ? lround(100 * share) : -1;
            json_array_append_new(cells, json_integer(percent));
            is_needed |= percent > 0;
        }
        json_array_append(parts, is_needed ? cells : json_null());
        json_decref(cells);
    }
    return parts;
}

/* It has the bins of the page's chart of ranks. */
static void put_heat(json_t *details, struct sheet *sheet)
{
    if (json_object_get(details, "heat"))
        return;
    size_t bins = json_array_size(json_object_get(json_object_get(details, "ranks"), "bins"));
    struct heat_map map;
    if (heat_map_create(sheet->a->step, bins, &map, &sheet->error) < 0)
        sheet->is_damaged = true;
    json_t *rows = json_array();
    for (size_t i = 0; i < map.bins.count; i++)
        json_array_append_new(rows, heat_row_json(&map.rows[i]));
    json_put(details, "heat",
             json_pack("{s:o, s:b, s:o}", "span", json_of_real(map.span_s), "sharesClock",
                       map.shares_clock, "rows", rows));
    heat_map_destroy(&map);
}

struct slice {
    const struct split_timeline_row *row;
    int bin;
};

static void slice_columns(struct listing *out, const void *item)
{
    const struct slice *slice = item;
    const struct split_timeline_row *row = VIEW_PART(out, slice->row);
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_TEXT(out, "part", part_words((enum split_part)row->part).key);
    SHOW_SECONDS(out, "from_s", row->span_s * slice->bin / SPLIT_BINS);
    SHOW_SECONDS(out, "to_s", row->span_s * (slice->bin + 1) / SPLIT_BINS);
    SHOW_SECONDS(out, "time_s", row->s[slice->bin]);
}

static void add_slices(struct listing *out, const void *parent)
{
    for (int bin = 0; bin < SPLIT_BINS; bin++)
        view_add(out, &(struct slice){parent, bin});
}

static const struct view split_timeline_view = {
    "split_timeline", slice_columns, split_timeline_table, .rows_of = add_slices, .only = IN_TABLE};

const struct source_views split_views = {
    VIEWS(&region_split_view, &split_timeline_view),
    .text = {[TABLES_AFTER_REGIONS] = print_regions},
    .page = put_heat,
};
