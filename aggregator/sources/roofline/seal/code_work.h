/* Turns a journal's tallies of blocks into what each loop and each function did. */
#ifndef SOURCES_ROOFLINE_SEAL_CODE_WORK_H
#define SOURCES_ROOFLINE_SEAL_CODE_WORK_H

#include "sampling/flops/records.h"
#include "sampling/records.h"
#include "seal/journal/reader.h"
#include "sources/roofline/tables.h"

enum work_figure {
    WORK_NS,
    WORK_MISSED_NS,
    /* These are counted, and so only in windows. */
    WORK_ADDED,
    WORK_SINGLE_FLOPS,
    WORK_DOUBLE_FLOPS,
    WORK_VECTOR_FLOPS,
    WORK_BYTES,
    WORK_INSTRUCTIONS,
    WORK_FIGURE_COUNT
};

/* Of one loop or function, in one region. Records are named by their offsets. */
struct code_work {
    uint32_t region, module, entry;
    uint32_t head;  /* the address that tells it from the function's other loops */
    uint32_t place; /* one that has its line */
    enum code_kind kind;
    double threads, processes; /* that ran it side by side, in any region */
    double figures[WORK_FIGURE_COUNT];
};

/* Counts those that share some time, so that one with a small share counts for little. */
struct shares {
    double sum, squares;
};

static inline void shares_add(struct shares *shares, double share)
{
    shares->sum += share;
    shares->squares += share * share;
}

/* At least 1. Shares that are nearly equal give a whole number. */
double shares_count(const struct shares *shares);

/* Returns a table of them. Only the few hundred that matter most stay apart from CODE_OTHER. */
struct table code_work_find(const struct journal_copy *journal);

#endif
