/* What a Hatchet file says besides its figures: the nodes, and the run's metadata. */
#ifndef EXPORT_HATCHET_GRAPH_H
#define EXPORT_HATCHET_GRAPH_H

#include "analysis/analysis.h"
#include "export/output.h"

/* The list "nodes" holds the call tree, and also every text that a cell refers to. */
struct node_list {
    struct output *output;
    int64_t count;
};

/* Writes a text for the cells of a column, and returns the number that they give for it. */
int64_t nodes_add_text(struct node_list *nodes, const char *column, const char *text);

/* Writes a root, and below it the step's tree in the order of the reports. Returns the numbers of
 * the tree's rows and then the root's, to be freed. */
int64_t *nodes_add_tree(struct node_list *nodes, const struct analysis *a, const char *root);

/* Each writes members of the file's object, with a comma after each. A lone rank or node file
 * is no whole step, and says nothing of that step's time, efficiency or gaps. */
void metadata_write_job(struct output *output, const struct launch_row *launch, bool per_rank);
void metadata_write_step(struct output *output, const struct analysis *a, const char *prefix,
                         bool has_whole_step);

#endif
