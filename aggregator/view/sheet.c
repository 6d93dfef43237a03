#include "view/sheet.h"

#include "analysis/rank_figures.h"

#include <stdlib.h>

void sheet_create(const struct analysis *a, size_t top, struct sheet *sheet)
{
    const struct table *tree = &a->step->tree;
    *sheet = (struct sheet){a, top, tree_shown_names(a), xcalloc(tree->count, sizeof *sheet->links),
                            step_has_kinds(a->step, KIND_GPU_CALL, KIND_GPU_WAIT)};
    for (size_t i = tree->count; i--;) {
        int64_t at = a->tree_order[i];
        const struct tree_key *key = table_row(tree, (size_t)at);
        if (key->parent == NOT_KNOWN)
            continue;
        sheet->links[at].next_sibling = sheet->links[key->parent].first_child;
        sheet->links[key->parent].first_child = at;
    }
}

void sheet_destroy(struct sheet *sheet)
{
    free(sheet->names);
    free(sheet->links);
}

int sheet_finish(struct sheet *sheet, struct error *error)
{
    sheet_destroy(sheet);
    return sheet->is_damaged ? fail(error, "%s", sheet->error.text) : 0;
}
