/* The hardware counts of regions and calls. */
#include "sources/samples/views/views.h"

#include "sources/samples/summary.h"

#include <stdlib.h>

static void counter_columns(struct listing *out, const void *item)
{
    const struct counter_row *row = item;
    const struct tree_key *key = VIEW_PART(out, table_row(&out->a->step->tree, (size_t)row->node));
    SHOW_PATH(out, "path", row->node);
    SHOW_TEXT(out, "kind", kind_labels[key->kind]);
    SHOW_COUNT(out, "cycles", row->cycles);
    SHOW_COUNT(out, "instructions", row->instructions);
    SHOW_REAL(out, "per_cycle", instructions_per_cycle(row), .only = IN_TABLE);
    SHOW_TEXT(out, "name", key->name, .only = IN_TEXT);
    SHOW_TEXT(out, "per_cycle", view_keep(out, xformat("%.2f", instructions_per_cycle(row))),
              .only = IN_TEXT);
}

/* Text has those of the regions that it shows, as a tree. */
static void add_counters(struct listing *out)
{
    const struct profile *step = out->a->step;
    if (out->format != IN_TEXT) {
        view_scan(out, counters_table(step), 0, INT64_MAX, view_add);
        return;
    }
    bool *shown = analysis_longest_regions(out->a, out->top, &(size_t){0});
    for (size_t i = 0; i < step->tree.count; i++) {
        const struct counter_row *row = step_counters(step, out->a->tree_order[i]);
        if (!row || !shown[row->node])
            continue;
        out->indent = region_indent(&step->tree, row->node);
        view_add(out, row);
    }
    free(shown);
}

const struct view counters_view = {"counters",
                                   counter_columns,
                                   counters_table,
                                   add_counters,
                                   .only = IN_TABLE,
                                   .title = "Counters (all ranks; outside inner regions and calls)",
                                   .subject = "Cycles and instructions are",
                                   .text = "name cycles:10 instructions:14 per_cycle:11",
                                   .usual_rows = 40,
                                   .cuts_names = true};

void region_counter_columns(struct listing *out, const void *item)
{
    const struct merged_row *region = item;
    const struct counter_row *row =
        region && region->key.kind == KIND_REGION
            ? step_counters(out->a->step,
                            region - (const struct merged_row *)out->a->step->tree.rows)
            : NULL;
    SHOW_COUNT(out, "cycles", row ? row->cycles : NOT_KNOWN, .only = IN_TABLE | IN_JSON);
    SHOW_COUNT(out, "instructions", row ? row->instructions : NOT_KNOWN,
               .only = IN_TABLE | IN_JSON);
    SHOW_REAL(out, "per_cycle", row ? instructions_per_cycle(row) : NAN, .only = IN_PAGE,
              .title = "IPC", .hint = "Instructions per cycle, outside inner regions and calls");
}
