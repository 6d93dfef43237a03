/* Chooses the regions, kernels and sources' rows that keep their names, where there are too many.
 *
 * It takes two passes over the ranks' trees: one sums each path's time in a count-min sketch, and
 * one lists the paths with the highest sums. Both take bounded memory, and parts of either add up
 * to the same whole in any order. A sum is too high by about 1/65,000 of all time. */
#ifndef MODEL_HEAVIEST_H
#define MODEL_HEAVIEST_H

#include "model/source.h"
#include "model/tree.h"

enum {
    MOST_NAMED_REGIONS = 20000,
    MOST_NAMED_KERNELS = 10000,
    MOST_NAMES_OF_A_SOURCE = 20000,
};

#define FOLDED_KERNELS "(other kernels)"

/* Whether a row stands for others, which were too many to keep. */
bool tree_key_is_folded(const struct tree_key *key);

/* How many of a tree's rows are of that kind, and stand for no others. */
size_t tree_count_named(const struct table *tree, enum tree_kind kind);

enum heavy_list {
    HEAVY_PATHS,
    HEAVY_INSIDE_FOLDED, /* such as "(other regions)/solve", from "item 17/solve" */
    HEAVY_KERNELS,       /* by name, so that a kernel's totals over all regions stay whole */
    HEAVY_OF_SOURCES,    /* and one more for each further source */
    HEAVY_LISTS = HEAVY_OF_SOURCES + MOST_SOURCES
};

struct heaviest {
    struct table sums; /* empty if there is only one tree, whose own times then decide */
    struct table lists[HEAVY_LISTS];
};

void heaviest_init(struct heaviest *heaviest);
void heaviest_destroy(struct heaviest *heaviest);

/* The first pass. `tree` is a rank's, here and below. */
void heaviest_weigh(struct heaviest *heaviest, const struct table *tree);

/* Adds the sums of another part. */
void heaviest_add_sums(struct heaviest *heaviest, const struct table *sums);

/* The second pass. The rows of `favoured`, which may be NULL, come before all others. */
void heaviest_list(struct heaviest *heaviest, const struct table *tree, const bool *favoured);

/* One rank's time under a name that a source has. Several may have the same hash. */
struct weighed_name {
    uint64_t hash;
    int64_t ns;
    bool is_favoured; /* it comes before all that are not */
};

/* Goes on from the hash of the name so far, or from 0. */
uint64_t name_hash(uint64_t so_far, int64_t number, const char *text);

/* The two passes for a rank's weighed_names. */
void heaviest_weigh_names(struct heaviest *heaviest, const struct table *names);
void heaviest_list_names(struct heaviest *heaviest, const struct source *source,
                         const struct table *names);

/* After the last rows have been added to the lists, from trees or from other parts. */
void heaviest_finish(struct heaviest *heaviest);

bool heaviest_keeps(const struct heaviest *heaviest, const struct source *source, uint64_t hash);

/* Adds the keys of the folded tree to `folded`, and returns where each row goes. Free it. */
int64_t *heaviest_fold(const struct heaviest *heaviest, const struct table *tree,
                       struct table *folded);

#endif
