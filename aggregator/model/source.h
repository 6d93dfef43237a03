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

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */

/* For a source's tables.h, after model/profile.h: declares the source and its parts, of which it
 * defines those that it has. */
#define DECLARE_SOURCE(name)                           \
    extern const struct source name##_source;          \
    extern const struct gap name##_gaps[];             \
    extern const struct source_merging name##_merging; \
    extern const struct source_sealing name##_sealing; \
    extern const struct source_views name##_views

/* A member of a part of the source at `index`; NULL if it lacks the part. */
#define SOURCE_HOOK(index, part, hook) \
    (all_sources[index]->part ? all_sources[index]->part->hook : NULL)

/* Calls a hook of each source that has it, in the order of the list. */
#define SOURCES_CALL(part, hook, ...)                                     \
    do {                                                                  \
        for (size_t source_at = 0; source_at < source_count; source_at++) \
            if (SOURCE_HOOK(source_at, part, hook))                       \
                all_sources[source_at]->part->hook(__VA_ARGS__);          \
    } while (0)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
