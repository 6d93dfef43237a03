/* A source is one kind of thing that jobprof measures. All that is particular to it lies in its
 * folder of sources/. The machinery loops over the list, and names no source. */
#ifndef MODEL_SOURCE_H
#define MODEL_SOURCE_H

#include "model/declaration.h"

/* Each part is NULL if the source has no need of it. */
struct source {
    const struct table_declaration *tables;
    size_t table_count;
    const struct gap *gaps;                 /* model/gaps.h; it ends with {0} */
    const struct source_merging *merging;   /* model/merging.h */
    const struct source_sealing *sealing;   /* seal/source.h */
    const struct source_analysis *analysis; /* analysis/source.h */
    const struct source_views *views;       /* view/source.h */
};

#define SOURCE_TABLES(array) .tables = (array), .table_count = sizeof(array) / sizeof *(array)

enum {
    MOST_SOURCES = 16
};

/* In sources/list.c. */
extern const struct source *const all_sources[];
extern const size_t source_count;

/* Returns its place in the list. */
size_t source_index(const struct source *source);

/* Returns the first of the profile's tables of that source, which lie in the order of their
 * declarations. */
struct table *source_tables(const struct profile *profile, const struct source *source);

#endif
