/* A sheet is one step while its views are written: its analysis, and what their rows look up. */
#ifndef VIEW_SHEET_H
#define VIEW_SHEET_H

#include "analysis/analysis.h"
#include "util/error.h"

#include <math.h>

enum {
    ALL_ROWS = INT32_MAX
};

/* How much of a step the page has room for. */
struct page_limits {
    size_t rows;       /* of a table */
    size_t tree_rows;  /* regions, and the calls and kernels in them */
    size_t spreads;    /* those among them that are drawn over the ranks */
    size_t charts;     /* rows of a table that has a chart for each */
    size_t name_bytes; /* a sentence or a kernel's full name may have four times as many */
    size_t bytes;      /* how many all of the step may take */
};

/* Rows of the tree, with siblings by falling time. Row 0 is nobody's child, so 0 is none. */
struct tree_links {
    int64_t first_child, next_sibling;
};

struct sheet {
    const struct analysis *a;
    size_t top;               /* that --top gave, or 0 */
    const char **names;       /* for each of the tree's rows, with kernels' demangled */
    struct tree_links *links; /* likewise */
    bool has_gpu_calls;
    bool is_summary;                   /* at the end of a step */
    const struct rank_analysis *ranks; /* with NEEDS_RANK_ANALYSIS, and in the JSON report */
    const struct page_limits *limits;  /* in the page */
    bool is_damaged;                   /* a table could not be read, as `error` says */
    struct error error;
};

void sheet_create(const struct analysis *a, size_t top, struct sheet *sheet);
void sheet_destroy(struct sheet *sheet);

/* Destroys it, and fails if it is damaged. */
int sheet_finish(struct sheet *sheet, struct error *error);

static inline size_t sheet_top(const struct sheet *sheet, size_t usual)
{
    return sheet->top ? sheet->top : usual;
}

/* With no GPU call seen, the program may have used a runtime that has no back end. */
static inline double sheet_gpu_call_s(const struct sheet *sheet, double seconds)
{
    return sheet->has_gpu_calls ? seconds : NAN;
}

#endif
