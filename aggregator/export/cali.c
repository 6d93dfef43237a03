/* A .cali stream is a line for each record. A node gives an attribute a value below a parent node.
 * Attributes are nodes too: a name, below properties and a type. The first twelve are implied. */
#include "export/cali.h"

#include "analysis/rank_figures.h"
#include "export/file_metrics.h"
#include "model/rank_tables.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    TYPE_INT = 1,
    TYPE_UINT = 2,
    TYPE_STRING = 3,
    TYPE_DOUBLE = 5,
    ATTRIBUTE_NAME = 8,
    ATTRIBUTE_PROPERTIES = 10,
    FIRST_FREE_NODE = 12,
};

/* Sums of Caliper's CALI_ATTR_ flags, as it writes them. */
#define OF_ALIASES "64"
#define OF_RANKS "77"
#define OF_PATHS "276"
#define OF_GLOBALS "1612"
#define OF_METRICS "2113"

enum cali_metric {
    TIME,
    INCLUSIVE_TIME,
    CALLS,
    GPU_TIME,
    CALI_METRIC_COUNT
};

struct stream {
    struct output *output;
    const struct analysis *a;
    int64_t next_node, alias, rank_attribute, metrics[CALI_METRIC_COUNT];
    int64_t first_row; /* the tree's rows are the nodes from here on */
    int64_t rank;      /* whose rows are in `figures`, or NOT_KNOWN */
    struct nested_figures *figures;
    bool *has_row;
    struct file_metrics *files; /* NULL unless they are wanted */
    int64_t file_attributes[FILE_METRIC_COUNT];
    struct error *error;
    bool has_failed;
};

static void write_format(struct stream *s, const char *format, ...) PRINTF_LIKE(2, 3);

static void write_format(struct stream *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    output_text(s->output, text);
    free(text);
}

/* Returns the node's id. */
static int64_t add_node(struct stream *s, int64_t attribute, const char *value, int64_t parent)
{
    write_format(s, "__rec=node,id=%" PRId64 ",attr=%" PRId64 ",data=", s->next_node, attribute);
    char *text = text_valid_utf8(value);
    for (const char *at = text; *at; at++) {
        if (strchr("\\,=\n", *at))
            output_text(s->output, "\\");
        /* Readers go by lines, and have no escape for a carriage return. */
        output_bytes(s->output, *at == '\n' ? "n" : *at == '\r' ? " " : at, 1);
    }
    free(text);
    if (parent != NOT_KNOWN)
        write_format(s, ",parent=%" PRId64, parent);
    output_text(s->output, "\n");
    return s->next_node++;
}

static int64_t add_attribute(struct stream *s, const char *name, int64_t type,
                             const char *properties)
{
    return add_node(s, ATTRIBUTE_NAME, name, add_node(s, ATTRIBUTE_PROPERTIES, properties, type));
}

static int64_t add_metric(struct stream *s, const char *name, const char *alias, int64_t type)
{
    return add_attribute(s, name, add_node(s, s->alias, alias, type), OF_METRICS);
}

static void write_tree(struct stream *s)
{
    s->alias = add_attribute(s, "attribute.alias", TYPE_STRING, OF_ALIASES);
    s->rank_attribute = add_attribute(s, "mpi.rank", TYPE_INT, OF_RANKS);
    s->metrics[TIME] = add_metric(s, "sum#sum#time.duration", "time", TYPE_DOUBLE);
    s->metrics[INCLUSIVE_TIME] =
        add_metric(s, "inclusive#sum#time.duration", "time (inc)", TYPE_DOUBLE);
    s->metrics[CALLS] = add_metric(s, "sum#rc.count", "Calls", TYPE_UINT);
    if (s->a->has_device_work)
        s->metrics[GPU_TIME] = add_metric(s, "sum#gpu.duration", "time (gpu)", TYPE_DOUBLE);
    for (size_t i = 0; s->files && i < FILE_METRIC_COUNT; i++)
        s->file_attributes[i] =
            add_metric(s, file_metric_names[i].attribute, file_metric_names[i].alias,
                       i <= BYTES_WRITTEN ? TYPE_UINT : TYPE_DOUBLE);
    int64_t region = add_attribute(s, "region", TYPE_STRING, OF_PATHS);
    int64_t call = add_attribute(s, "mpi.function", TYPE_STRING, OF_PATHS);
    const char **names = tree_shown_names(s->a);
    s->first_row = s->next_node;
    for (size_t i = 0; i < s->a->step->tree.count; i++) {
        const struct tree_key *key = table_row(&s->a->step->tree, i);
        add_node(s, key->kind == KIND_MPI ? call : region, names[i],
                 key->parent == NOT_KNOWN ? NOT_KNOWN : s->first_row + key->parent);
    }
    free(names);
}

static double seconds(int64_t ns)
{
    return ns > 0 ? (double)ns / 1e9 : 0;
}

static void write_record(struct stream *s, size_t row)
{
    const struct nested_figures *figures = &s->figures[row];
    bool has_ranks = s->a->digest->uses_mpi, has_gpu = s->metrics[GPU_TIME] != 0;
    write_format(s, "__rec=ctx,ref=%" PRId64 ",attr", s->first_row + (int64_t)row);
    for (size_t i = 0; i < CALI_METRIC_COUNT && s->metrics[i]; i++)
        write_format(s, "=%" PRId64, s->metrics[i]);
    for (size_t i = 0; s->files && i < FILE_METRIC_COUNT; i++)
        write_format(s, "=%" PRId64, s->file_attributes[i]);
    if (has_ranks)
        write_format(s, "=%" PRId64, s->rank_attribute);
    write_format(s, ",data=%.9f=%.9f=%.0f", seconds(figures->host.exclusive_ns),
                 seconds(figures->host.inclusive_ns), figures->calls > 0 ? figures->calls : 0);
    if (has_gpu)
        write_format(s, "=%.9f", seconds(figures->device.exclusive_ns));
    for (size_t i = 0; s->files && i < FILE_METRIC_COUNT; i++)
        write_format(s, "=%.*f", i <= BYTES_WRITTEN ? 0 : 3, s->files[row].of[i]);
    if (has_ranks)
        write_format(s, "=%" PRId64, s->rank);
    output_text(s->output, "\n");
}

static void finish_rank(struct stream *s)
{
    const struct profile *step = s->a->step;
    if (s->rank == NOT_KNOWN)
        return;
    nested_finish_rank(s->a, step_find_rank(step, s->rank), s->figures);
    if (s->files && file_metrics_of_rank(step, s->rank, s->files, s->error) < 0)
        s->has_failed = true;
    for (size_t i = 0; i < step->tree.count; i++)
        if (s->has_row[i])
            write_record(s, i);
    memset(s->figures, 0, nested_count(step) * sizeof *s->figures);
    memset(s->has_row, 0, nested_count(step) * sizeof *s->has_row);
}

static void take_rows(const struct table *rows, void *context)
{
    struct stream *s = context;
    FOR_EACH_ROW (const struct rank_tree_row, row, rows) {
        if (row->rank != s->rank)
            finish_rank(s);
        s->rank = row->rank;
        s->has_row[row->node] = true;
        nested_add_row(s->a->step, row, s->figures);
    }
}

static int64_t add_global(struct stream *s, const char *key, const char *value, int64_t before)
{
    int64_t type = text_to_integer(value, &(int64_t){0}) ? TYPE_INT : TYPE_STRING;
    return add_node(s, add_attribute(s, key, type, OF_GLOBALS), value, before);
}

static void write_globals(struct stream *s)
{
    char *ranks = xformat("%" PRId64, s->a->launch->ranks);
    int64_t last = add_global(s, "cali.channel", "runtime-profile", NOT_KNOWN);
    if (s->a->digest->uses_mpi)
        last = add_global(s, "mpi.world.size", ranks, last);
    FOR_EACH_ROW (const struct metadata_row, row, &s->a->step->metadata)
        last = add_global(s, row->key, row->value, last);
    write_format(s, "__rec=globals,ref=%" PRId64 "\n", last);
    free(ranks);
}

static int write_cali(const struct export_request *request, struct output *output, char **contents,
                      struct error *error)
{
    (void)contents;
    const struct profile *step = request->input->gather.job.steps;
    struct analysis a;
    analysis_create(step, &a);
    struct stream s = {output,
                       &a,
                       FIRST_FREE_NODE,
                       .rank = NOT_KNOWN,
                       .figures = xcalloc(nested_count(step), sizeof *s.figures),
                       .has_row = xcalloc(nested_count(step), sizeof *s.has_row),
                       .error = error};
    if (request->wants_file_metrics)
        s.files = xcalloc(nested_count(step), sizeof *s.files);
    write_tree(&s);
    int result = step_scan(step, &step->rank_trees, 0, MOST_RANKS, take_rows, &s, error);
    finish_rank(&s);
    write_globals(&s);
    free(s.figures);
    free(s.has_row);
    free(s.files);
    analysis_destroy(&a);
    return s.has_failed ? -1 : result;
}

const struct export_format cali_format = {"cali", .write = write_cali};
