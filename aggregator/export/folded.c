/* Folded stacks, for flamegraph.pl and speedscope: "main;solve;kernel 123". */
#include "export/stacks.h"

#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The format has no escapes, and some readers take a line that starts with # for a comment. */
static void write_name(struct output *output, const char *name)
{
    char *printable = text_printable(*name ? name : "(unnamed)");
    for (char *at = printable; (at = strchr(at, ';'));)
        *at = ':';
    output_text(output, *printable == '#' ? "_" : "");
    output_text(output, printable);
    free(printable);
}

static void write_stack(struct output *output, const struct table *stacks, int64_t row)
{
    const struct tree_key *key = table_row(stacks, (size_t)row);
    if (key->parent != NOT_KNOWN) {
        write_stack(output, stacks, key->parent);
        output_text(output, ";");
    }
    write_name(output, key->name);
}

/* Paths that differ only in their lines become one. A timed call counts for as many samples as fit
 * in its time. */
static void write_step(const struct step_stacks *step, void *output)
{
    const struct call_paths *tables = call_paths_in(step->step);
    struct table stacks = {.schema = &tree_schema};
    struct tree_index index = {.tree = &stacks};
    int64_t *rows = xcalloc(tables->paths.count + 1, sizeof *rows); /* by a path's row plus one */
    rows[0] = step->root ? tree_index_row(&index, (struct tree_key){NOT_KNOWN, 0, step->root})
                         : NOT_KNOWN;
    for (int64_t i = 0; i < (int64_t)tables->paths.count; i++) {
        const struct path_key *key = &path_at(&tables->paths, i)->key;
        rows[i + 1] = tree_index_row(
            &index, (struct tree_key){rows[key->parent + 1], 0, symbol_name(tables, key->symbol)});
    }
    FOR_EACH_ROW (const struct sample_row, sample, &step->samples) {
        struct tree_row *stack = table_row(&stacks, (size_t)rows[sample->path + 1]);
        if (symbol_is_timed(sample_kind(tables, sample)))
            stack->time_s += sample->time_s;
        else if (!sample_is_on_device(tables, sample))
            stack->totals.calls = add_counts(stack->totals.calls, sample->count);
    }
    for (size_t i = 0; i < stacks.count; i++) {
        char count[32];
        const struct tree_row *stack = table_row(&stacks, i);
        double periods = (double)whole_ns(stack->time_s) / 1e9 * (double)step->hz;
        int64_t samples = add_counts(stack->totals.calls, llround(fmin(fmax(periods, 0), 1e18)));
        if (samples > 0) {
            write_stack(output, &stacks, (int64_t)i);
            output_bytes(output, count,
                         (size_t)snprintf(count, sizeof count, " %" PRId64 "\n", samples));
        }
    }
    free(rows);
    tree_index_destroy(&index);
    table_clear(&stacks);
}

static int write_folded(const struct export_request *request, struct output *output,
                        char **contents, struct error *error)
{
    return stacks_visit(request, write_step, output, contents, error);
}

const struct export_format folded_format = {
    "folded", false, stacks_check, write_folded,
    "to see it, give it to flamegraph.pl, or open it at https://www.speedscope.app"};
