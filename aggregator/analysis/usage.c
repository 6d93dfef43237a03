#include "analysis/usage.h"

#include "util/alloc.h"
#include "util/cpu_list.h"
#include "util/program_name.h"

#include <stdlib.h>
#include <string.h>

static int compare_places(const void *first, const void *second)
{
    const struct rank_row *a = *(const struct rank_row *const *)first;
    const struct rank_row *b = *(const struct rank_row *const *)second;
    int order = strcmp(a->node, b->node);
    order = order ? order : strcmp(a->cpus, b->cpus);
    return order ? order : COMPARE(a->rank, b->rank);
}

static bool starts_node(const struct rank_row *const *ranks, size_t at)
{
    return !at || strcmp(ranks[at]->node, ranks[at - 1]->node) != 0;
}

static int64_t plausible_cpus(int64_t count)
{
    return count > 0 && count <= MOST_CPUS ? count : NOT_KNOWN;
}

/* Ranks agree, but for a script that launched steps and so has no cores of its own. */
static void add_rank(struct node_usage *node, const struct rank_row *rank)
{
    if (node->count++ && plausible_cpus(rank->allocation.cores) <= node->allocation.cores)
        return;
    node->allocation = rank->allocation;
    node->allocation.cpus = plausible_cpus(rank->allocation.cpus);
    node->allocation.cores = plausible_cpus(rank->allocation.cores);
    node->allocation.usable_cpus = plausible_cpus(rank->allocation.usable_cpus);
}

void node_usages_create(const struct table *ranks, struct node_usages *nodes)
{
    const struct rank_row **sorted = xcalloc(ranks->count, sizeof(struct rank_row *));
    for (size_t i = 0; i < ranks->count; i++)
        sorted[i] = table_row(ranks, i);
    qsort(sorted, ranks->count, sizeof(struct rank_row *), compare_places);
    size_t count = 0;
    for (size_t i = 0; i < ranks->count; i++)
        count += starts_node(sorted, i);

    *nodes = (struct node_usages){.all = xcalloc(count, sizeof *nodes->all), .ranks = sorted};
    for (size_t i = 0; i < ranks->count; i++) {
        if (starts_node(sorted, i))
            nodes->all[nodes->count++] = (struct node_usage){sorted[i]->node, &sorted[i]};
        add_rank(&nodes->all[nodes->count - 1], sorted[i]);
    }
}

void node_usages_destroy(struct node_usages *nodes)
{
    free(nodes->all);
    free(nodes->ranks);
}

int64_t node_bound_cpus(const struct node_usage *node)
{
    struct cpu_mask mask = {0};
    if (!*node->ranks[0]->cpus)
        return 0;
    for (size_t i = 0; i < node->count; i++)
        if (!i || strcmp(node->ranks[i]->cpus, node->ranks[i - 1]->cpus) != 0)
            cpu_mask_add(&mask, node->ranks[i]->cpus);
    return mask.count;
}

char *usage_executable(const struct profile *step)
{
    const struct launch_row *launch = profile_launch(step);
    if (*launch->executable)
        return xstrdup(launch->executable);
    /* A file of format 5 may have only the commands, of which a rank's is past any wrapper. */
    const struct rank_row *first = step->ranks.rows;
    return program_of_line(first && *first->command ? first->command : launch->command, NULL);
}

int64_t usage_cores(const struct profile *step, const struct node_usages *nodes)
{
    const struct node_usage *fullest = NULL;
    int64_t cores = 0, missing = profile_launch(step)->ranks - (int64_t)step->ranks.count;
    for (const struct node_usage *node = nodes->all; node < END_OF(nodes->all, nodes->count);
         node++) {
        cores += node->allocation.cores > 0 ? node->allocation.cores : (int64_t)node->count;
        if (!fullest || node->count > fullest->count)
            fullest = node;
    }
    if (!fullest || fullest->allocation.cores <= 0)
        return cores + missing;
    /* Nodes from which nothing came are taken to be like the fullest. */
    return cores + missing / (int64_t)fullest->count * fullest->allocation.cores;
}
