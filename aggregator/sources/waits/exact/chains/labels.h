/* Numbers for a rank's regions, functions and sites that are the same in every rank. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_LABELS_H
#define SOURCES_WAITS_EXACT_CHAINS_LABELS_H

#include "journal/call_classes.h"
#include "model/profile.h"

/* A place is a region's label, or 0 outside regions, plus an enum split_part in these bits. */
#define PLACE_PART_BITS UINT64_C(15)

#define NO_FUNCTION UINT64_C(0)

struct node_label {
    uint64_t place; /* of a thread that is in this node. MPI calls but MPI-IO are communication */
    enum call_class class;
};

struct labels {
    struct node_label *nodes; /* for each row of the tree, */
    uint64_t *functions;      /* of the call paths, */
    const char **function_names;
    uint64_t *sites; /* and of the sites */
    size_t node_count, path_count, site_count;
};

/* The tables that labels_init needs, for a conference's `read`. */
extern const char *const labelled_tables[];

/* The names are the rank's. */
void labels_init(struct labels *labels, const struct profile *rank);
void labels_destroy(struct labels *labels);

static inline uint64_t place_region(uint64_t place)
{
    return place & ~PLACE_PART_BITS;
}

static inline enum split_part place_part(uint64_t place)
{
    return (enum split_part)(place & PLACE_PART_BITS);
}

#endif
