#include "export/hatchet/rows.h"

#include "analysis/rank_figures.h"
#include "export/digits.h"
#include "export/file_metrics.h"
#include "model/rank_tables.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    ROW_BYTES = 640, /* more than any takes */
    /* Reading past this many ranks that are not wanted costs less than a search for the next. */
    MOST_RANKS_SKIPPED = 256,
};

enum column_use {
    ALWAYS,
    WITH_RANKS,
    WITH_GPU,
};

/* In the order of write_row. Hatchet renames Caliper's names to rank, time and time (inc). A cell
 * that is no value is a number in the list of nodes. */
static const struct {
    const char *name;
    bool is_value;
    enum column_use use;
} columns[] = {
    {"path", false},
    {"Node order", true},
    {"kind", false},
    {"mpi.rank", true, WITH_RANKS},
    {"world_rank", false, WITH_RANKS},
    {"node_name", false, WITH_RANKS},
    {"sum#time.duration", true},
    {"inclusive#sum#time.duration", true},
    {"gpu_time", true, WITH_GPU},
    {"gpu_time (inc)", true, WITH_GPU},
    {"calls", true},
    {"bytes_sent", true},
    {"bytes_received", true},
};

/* One step's rows, while they are written. */
struct pass {
    struct hatchet_rows *rows;
    const struct hatchet_step *step;
    size_t next;                    /* of the chosen ranks: the first that is not yet written */
    struct nested_figures *figures; /* of that rank */
    struct file_metrics *files;     /* likewise, or NULL */
    struct error *error;
    bool has_failed;
};

static void add_node_names(struct hatchet_rows *rows, struct hatchet_step *step,
                           struct node_list *nodes)
{
    size_t launched = (size_t)step->analysis.launch->ranks;
    size_t count = launched < rows->ranks.count ? launched : rows->ranks.count;
    step->node_names = xcalloc(count, sizeof *step->node_names);
    const char *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct rank_row *rank = step_find_rank(step->analysis.step, rows->ranks.ranks[i]);
        if (rank && (!previous || strcmp(previous, rank->node) != 0))
            nodes_add_text(nodes, "node_name", previous = rank->node);
        step->node_names[i] = nodes->count - 1;
    }
}

void rows_add_texts(struct hatchet_rows *rows, struct hatchet_step *steps, size_t step_count,
                    struct node_list *nodes)
{
    rows->root_kind = nodes_add_text(nodes, "kind", "step");
    rows->first_kind = nodes->count;
    for (const char *const *kind = kind_labels; *kind; kind++)
        nodes_add_text(nodes, "kind", *kind);
    if (!rows->ranks.count)
        return;
    rows->first_rank = nodes->count;
    for (size_t i = 0; i < rows->ranks.count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, rows->ranks.ranks[i]);
        nodes_add_text(nodes, "world_rank", number);
    }
    rows->no_node_name = nodes_add_text(nodes, "node_name", "");
    for (size_t i = 0; i < step_count; i++)
        add_node_names(rows, &steps[i], nodes);
}

static void write_column(const struct hatchet_rows *rows, const char *name, bool is_value,
                         bool as_metadata)
{
    char *item = as_metadata ? xformat("{\"is_value\":%s}", is_value ? "true" : "false")
                             : xformat("\"%s\"", name);
    output_text(rows->output, name == columns[0].name ? "" : ",");
    output_text(rows->output, item);
    free(item);
}

static void write_columns(const struct hatchet_rows *rows, bool as_metadata)
{
    output_text(rows->output, as_metadata ? "\"column_metadata\":[" : "\"columns\":[");
    for (size_t i = 0; i < LENGTH_OF(columns); i++) {
        if ((columns[i].use == WITH_RANKS && !rows->ranks.count) ||
            (columns[i].use == WITH_GPU && !rows->has_gpu))
            continue;
        write_column(rows, columns[i].name, columns[i].is_value, as_metadata);
    }
    for (size_t i = 0; rows->has_file_metrics && i < FILE_METRIC_COUNT; i++)
        write_column(rows, file_metric_names[i].alias, true, as_metadata);
    output_text(rows->output, "],\n");
}

/* Each of these writes a comma and a cell. */
static char *put_number(char *at, int64_t number)
{
    return put_integer(put_text(at, ","), (uint64_t)number);
}

static char *put_count(char *at, double count)
{
    if (!isfinite(count))
        return put_text(at, ",null");
    if (count < 0x1p63 && count == floor(count))
        return put_number(at, (int64_t)count);
    return at + sprintf(at, ",%.15g", count);
}

static char *put_seconds(char *at, int64_t time_ns)
{
    if (time_ns <= 0)
        return put_text(at, time_ns ? ",null" : ",0.0");
    char *point = put_number(at, time_ns / 1000000000);
    at = put_integer(point, (uint64_t)(1000000000 + time_ns % 1000000000)); /* keeps the zeros */
    *point = '.';
    return at;
}

static char *put_time(char *at, const struct nested_time *time)
{
    return put_seconds(put_seconds(at, time->exclusive_ns), time->inclusive_ns);
}

static void write_row(const struct pass *pass, size_t index, int64_t node_name)
{
    struct hatchet_rows *rows = pass->rows;
    const struct table *tree = &pass->step->analysis.step->tree;
    const struct tree_key *key = index < tree->count ? table_row(tree, index) : NULL;
    const struct nested_figures *figures = &pass->figures[index];
    int64_t node = pass->step->numbers[index], rank = (int64_t)pass->next;
    char *at = put_text(output_room(rows->output, ROW_BYTES), rows->has_row ? ",\n[" : "\n[");
    at = put_number(put_integer(at, (uint64_t)node), node);
    at = put_number(at, key ? rows->first_kind + key->kind : rows->root_kind);
    if (rows->ranks.count)
        at = put_number(put_number(put_number(at, rank), rows->first_rank + rank), node_name);
    at = put_time(at, &figures->host);
    if (rows->has_gpu)
        at = put_time(at, &figures->device);
    at = put_count(at, figures->calls);
    at = put_count(put_count(at, figures->bytes_sent), figures->bytes_received);
    for (size_t i = 0; pass->files && i < FILE_METRIC_COUNT; i++)
        at = put_count(at, pass->files[index].of[i]);
    rows->output->at = put_text(at, "]");
    rows->has_row = true;
}

static void write_figures(const struct pass *pass, int64_t node_name)
{
    size_t count = nested_count(pass->step->analysis.step);
    for (size_t i = 0; i < count && !pass->rows->output->cause; i++)
        write_row(pass, i, node_name);
    memset(pass->figures, 0, count * sizeof *pass->figures);
}

static void write_ranks_below(struct pass *pass, int64_t limit)
{
    const struct rank_set *chosen = &pass->rows->ranks;
    const struct analysis *a = &pass->step->analysis;
    for (; pass->next < chosen->count && chosen->ranks[pass->next] < limit; pass->next++) {
        const struct rank_row *rank = step_find_rank(a->step, chosen->ranks[pass->next]);
        nested_finish_rank(a, rank, pass->figures);
        if (pass->files &&
            file_metrics_of_rank(a->step, chosen->ranks[pass->next], pass->files, pass->error) < 0)
            pass->has_failed = true;
        write_figures(pass, rank ? pass->step->node_names[pass->next] : pass->rows->no_node_name);
    }
}

static void take_batch(const struct table *batch, void *context)
{
    struct pass *pass = context;
    const struct rank_set *chosen = &pass->rows->ranks;
    FOR_EACH_ROW (const struct rank_tree_row, row, batch) {
        write_ranks_below(pass, row->rank);
        if (pass->next < chosen->count && chosen->ranks[pass->next] == row->rank)
            nested_add_row(pass->step->analysis.step, row, pass->figures);
    }
}

static int write_ranks(struct pass *pass)
{
    const struct rank_set *chosen = &pass->rows->ranks;
    const struct profile *step = pass->step->analysis.step;
    while (pass->next < chosen->count && !pass->rows->output->cause) {
        size_t last = pass->next;
        while (last + 1 < chosen->count &&
               chosen->ranks[last + 1] - chosen->ranks[last] <= MOST_RANKS_SKIPPED)
            last++;
        if (step_scan(step, &step->rank_trees, chosen->ranks[pass->next], chosen->ranks[last],
                      take_batch, pass, pass->error) < 0)
            return -1;
        write_ranks_below(pass, chosen->ranks[last] + 1);
    }
    return pass->has_failed ? -1 : 0;
}

int rows_write(struct hatchet_rows *rows, const struct hatchet_step *steps, size_t step_count,
               struct error *error)
{
    write_columns(rows, false);
    write_columns(rows, true);
    output_text(rows->output, "\"data\":[");
    int result = 0;
    for (size_t i = 0; result == 0 && i < step_count; i++) {
        struct pass pass = {rows, &steps[i], .error = error};
        pass.figures = xcalloc(nested_count(steps[i].analysis.step), sizeof *pass.figures);
        if (rows->has_file_metrics)
            pass.files = xcalloc(nested_count(steps[i].analysis.step), sizeof *pass.files);
        if (rows->ranks.count) {
            result = write_ranks(&pass);
        } else {
            nested_means(&steps[i].analysis, pass.figures);
            write_figures(&pass, NOT_KNOWN);
        }
        free(pass.figures);
        free(pass.files);
    }
    output_text(rows->output, "]");
    return result;
}
