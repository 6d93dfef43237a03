/* The tables of rooflines. docs/file-format.md says what each column means. */
#ifndef SOURCES_ROOFLINE_TABLES_H
#define SOURCES_ROOFLINE_TABLES_H

#include "model/profile.h"

/* A sum that is the same in whatever order its parts come. */
struct amount {
    double value;
    __int128 billionths; /* not stored */
};

enum code_kind {
    CODE_LOOP,     /* without the loops inside it */
    CODE_FUNCTION, /* what lies in none of its loops */
    CODE_OTHER,
};

/* Over ranks and threads. Counts from windows are scaled up to the whole run. */
struct work_figures {
    struct amount cpu_s, uncounted_s, added_s;
    struct amount single_flops, double_flops, vector_flops, bytes, instructions;
};

/* What some code did in one of the tree's regions, or with NOT_KNOWN in none. */
struct work_row {
    int64_t node, kind;
    const char *module, *symbol; /* the function as the binary has it */
    const char *function, *file; /* which may have been inlined there */
    int64_t line, offset;        /* the second only without the first */
    struct amount threads;       /* that ran it, as far as they had cores */
    struct work_figures figures;
};

struct declared_row {
    int64_t node, ranks;
    struct amount time_s, flops, bytes;
};

enum roof {
    ROOF_L1,
    ROOF_L2,
    ROOF_L3,
    ROOF_DRAM,
    ROOF_SP_SCALAR,
    ROOF_SP_VECTOR,
    ROOF_SP_FMA,
    ROOF_DP_SCALAR,
    ROOF_DP_VECTOR,
    ROOF_DP_FMA,
    ROOF_COUNT,
    MEMORY_ROOFS = ROOF_SP_SCALAR,
    ROOFS_OF_PRECISION = ROOF_DP_SCALAR - ROOF_SP_SCALAR,
};

/* Each rank has its cores' part of its node's roofs. */
struct roof_row {
    int64_t roof;
    const char *cpu, *instructions;
    struct amount cores, rate; /* in bytes or FLOPs a second; 0 if it was not measured */
};

extern const char *const code_labels[], *const roof_labels[];
extern const struct schema work_schema, declared_schema, roof_schema;

void amount_add(struct amount *sum, const struct amount *more);
void work_figures_add(struct work_figures *sum, const struct work_figures *more);

static inline double work_flops(const struct work_figures *figures)
{
    return figures->single_flops.value + figures->double_flops.value;
}

/* Orders rows by their code, whatever their regions are. */
int work_compare_code(const void *first, const void *second);

/* Each sorts, and adds up the rows that are alike but for their figures. */
void work_fold(struct table *work);
void declared_fold(struct table *declared);
void roofs_fold(struct table *roofs);

/* For the rows of one rank, whose threads are the same. */
void work_fold_in_rank(struct profile *rank);
void declared_fold_in_rank(struct profile *rank);

DECLARE_SOURCE(roofline);

enum {
    WORK_TABLE,
    DECLARED_TABLE,
    ROOFS_TABLE
};

static inline struct table *work_table(const struct profile *profile)
{
    return source_tables(profile, &roofline_source) + WORK_TABLE;
}

static inline struct table *declared_table(const struct profile *profile)
{
    return source_tables(profile, &roofline_source) + DECLARED_TABLE;
}

static inline struct table *roofs_table(const struct profile *profile)
{
    return source_tables(profile, &roofline_source) + ROOFS_TABLE;
}

#endif
