#include "export/hatchet/graph.h"

#include "analysis/rank_figures.h"
#include "model/tree.h"
#include "util/text.h"
#include "view/json_values.h"

#include <stdlib.h>

/* Takes over `value`. In ASCII, as Hatchet reads the file in the encoding of its locale. */
static void write_json(struct output *output, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII |
                                       JSON_REAL_PRECISION(15));
    output_text(output, text);
    free(text);
    json_decref(value);
}

/* Hatchet prints names to the terminal as they are. */
static json_t *printable_json(const char *text)
{
    char *printable = text_printable(text);
    json_t *string = json_of_text(printable);
    free(printable);
    return string;
}

static int64_t add_node(struct node_list *nodes, const char *column, const char *label,
                        int64_t parent)
{
    json_t *node = json_pack("{s:o, s:s}", "label", printable_json(label), "column", column);
    if (parent != NOT_KNOWN)
        json_put(node, "parent", json_of_count(parent));
    output_text(nodes->output, nodes->count ? ",\n" : "\n");
    write_json(nodes->output, node);
    return nodes->count++;
}

int64_t nodes_add_text(struct node_list *nodes, const char *column, const char *text)
{
    return add_node(nodes, column, text, NOT_KNOWN);
}

/* Hatchet knows a node by its label, and would fold siblings that share one, such as the blocking
 * and the other calls of cudaMemcpy. Returns a table with a row for each of the tree's. */
static struct table distinct_labels(const struct analysis *a)
{
    struct table labels = {.schema = &tree_schema};
    struct tree_index index = {.tree = &labels};
    const char **names = tree_shown_names(a);
    for (size_t i = 0; i < a->step->tree.count; i++) {
        const struct tree_key *key = table_row(&a->step->tree, i);
        char *label = text_printable(*names[i] ? names[i] : "(unnamed)");
        tree_index_row(&index, (struct tree_key){key->parent, KIND_REGION, label});
        while (labels.count == i) {
            char *longer = xformat("%s [%s]", label, kind_labels[key->kind]);
            free(label);
            label = longer;
            tree_index_row(&index, (struct tree_key){key->parent, KIND_REGION, label});
        }
        free(label);
    }
    free(names);
    tree_index_destroy(&index);
    return labels;
}

int64_t *nodes_add_tree(struct node_list *nodes, const struct analysis *a, const char *root)
{
    struct table labels = distinct_labels(a);
    size_t count = a->step->tree.count;
    int64_t *numbers = xcalloc(nested_count(a->step), sizeof *numbers);
    numbers[count] = add_node(nodes, "path", root, NOT_KNOWN);
    for (size_t i = 0; i < count; i++) {
        const struct tree_key *key = table_row(&labels, (size_t)a->tree_order[i]);
        int64_t parent = numbers[key->parent == NOT_KNOWN ? count : (size_t)key->parent];
        numbers[a->tree_order[i]] = add_node(nodes, "path", key->name, parent);
    }
    table_clear(&labels);
    return numbers;
}

/* Values are never lists or objects, since Thicket makes a column of each key. */
static void put(struct output *output, const char *prefix, const char *key, json_t *value)
{
    char *whole = xformat("%s%s", prefix, key);
    write_json(output, printable_json(whole));
    output_text(output, ":");
    write_json(output, value);
    output_text(output, ",\n");
    free(whole);
}

void metadata_write_job(struct output *output, const struct launch_row *launch, bool per_rank)
{
    put(output, "", "job_id", printable_json(launch->job_id));
    put(output, "", "job_name", printable_json(launch->job_name));
    put(output, "", "user", printable_json(launch->user));
    put(output, "", "account", printable_json(launch->account));
    put(output, "", "per_rank", json_boolean(per_rank));
}

static char *missing_ranks(const struct profile *step)
{
    struct rank_set missing = {0};
    for (int64_t rank = 0; rank < profile_launch(step)->ranks; rank++)
        if (!step_find_rank(step, rank))
            rank_set_add(&missing, rank);
    char *ranges = text_ranges(missing.ranks, missing.count, SIZE_MAX);
    free(missing.ranks);
    return ranges;
}

static void write_outcome(struct output *output, const struct analysis *a, const char *prefix)
{
    const struct efficiency *e = &a->digest->efficiency;
    char *missing = missing_ranks(a->step);
    put(output, prefix, "node_count", json_of_count(a->digest->nodes)); /* "nodes" is the tree */
    put(output, prefix, "complete", json_boolean(a->digest->complete));
    put(output, prefix, "missing_ranks", json_of_text(missing));
    put(output, prefix, "warning_count", json_of_count(a->digest->warnings));
    put(output, prefix, "start_unix_s", json_of_real(a->digest->start_unix_s));
    put(output, prefix, "elapsed_s", json_of_real(a->digest->elapsed_s));
    put(output, prefix, "efficiency_parallel", json_of_real(e->parallel));
    put(output, prefix, "efficiency_load_balance", json_of_real(e->load_balance));
    put(output, prefix, "efficiency_communication", json_of_real(e->communication));
    free(missing);
}

void metadata_write_step(struct output *output, const struct analysis *a, const char *prefix,
                         bool has_whole_step)
{
    put(output, prefix, "step", printable_json(a->launch->step_id));
    if (*prefix) /* jobs may share a folder */
        put(output, prefix, "job_id", printable_json(a->launch->job_id));
    put(output, prefix, "command", printable_json(a->launch->command));
    put(output, prefix, "features", printable_json(a->launch->features));
    put(output, prefix, "mpi_library", printable_json(a->digest->mpi_library));
    put(output, prefix, "ranks", json_of_count(a->launch->ranks));
    if (has_whole_step)
        write_outcome(output, a, prefix);
    char *users_prefix = xformat("%smetadata.", prefix);
    FOR_EACH_ROW (const struct metadata_row, entry, &a->step->metadata)
        put(output, users_prefix, entry->key, printable_json(entry->value));
    free(users_prefix);
}
