/* The figures of a Hatchet file: its columns, and its rows, which are written a rank at a time. */
#ifndef EXPORT_HATCHET_ROWS_H
#define EXPORT_HATCHET_ROWS_H

#include "export/hatchet/graph.h"

struct hatchet_step {
    struct analysis analysis;
    int64_t *numbers;    /* from nodes_add_tree */
    int64_t *node_names; /* for each chosen rank that the step launched: its text in the nodes */
};

struct hatchet_rows {
    struct output *output;
    struct rank_set ranks; /* those chosen; with none, there is one row of means for each node */
    bool has_gpu, has_file_metrics;
    /* Numbers in the list of nodes. */
    int64_t root_kind, first_kind, first_rank, no_node_name;
    bool has_row;
};

/* Adds the texts that the rows will refer to, and fills in each step's `node_names`. */
void rows_add_texts(struct hatchet_rows *rows, struct hatchet_step *steps, size_t step_count,
                    struct node_list *nodes);

/* Writes the last members of the file's object. Fails for a damaged profile. */
int rows_write(struct hatchet_rows *rows, const struct hatchet_step *steps, size_t step_count,
               struct error *error);

#endif
