#include "sources/roofline/tables.h"

#include "model/columns.h"

#include <math.h>
#include <string.h>

const char *const code_labels[] = {"loop", "function", "other", NULL};
const char *const roof_labels[] = {"L1",
                                   "L2",
                                   "L3",
                                   "DRAM",
                                   "SP scalar add",
                                   "SP vector add",
                                   "SP vector FMA",
                                   "DP scalar add",
                                   "DP vector add",
                                   "DP vector FMA",
                                   NULL};

/* clang-format off */
#define AMOUNT(field, unit) NESTED(#field, COLUMN_REAL, field.value, unit) /* NOLINT(bugprone-macro-parentheses): a member */
#define FIGURE(field, unit) NESTED(#field, COLUMN_REAL, figures.field.value, unit)

#define ROW struct work_row
static const struct column work_columns[] = {
    NODE_OR_NONE(node), LABEL(kind, code_labels), TEXT(module), TEXT(symbol), TEXT(function), TEXT(file),
    INTEGER(line), INTEGER(offset), AMOUNT(threads, NULL),
    FIGURE(cpu_s, "s"), FIGURE(uncounted_s, "s"), FIGURE(added_s, "s"),
    FIGURE(single_flops, NULL), FIGURE(double_flops, NULL), FIGURE(vector_flops, NULL),
    FIGURE(bytes, "B"), FIGURE(instructions, NULL),
};
const struct schema work_schema =
    {work_columns, sizeof work_columns / sizeof *work_columns, sizeof(ROW), .is_compressed = true};
#undef ROW

#define ROW struct declared_row
static const struct column declared_columns[] = {
    NODE(node), INTEGER(ranks), AMOUNT(time_s, "s"), AMOUNT(flops, NULL), AMOUNT(bytes, "B"),
};
const struct schema declared_schema = SCHEMA_OF(ROW, declared_columns);
#undef ROW

#define ROW struct roof_row
static const struct column roof_columns[] = {
    LABEL(roof, roof_labels), TEXT(cpu), TEXT(instructions), AMOUNT(cores, NULL), AMOUNT(rate, "1/s"),
};
const struct schema roof_schema = SCHEMA_OF(ROW, roof_columns);
#undef ROW
/* clang-format on */

/* Any real job stays below this, and a million such do not overflow. */
#define MOST_AMOUNT 1e23

static __int128 billionths_of(const struct amount *amount)
{
    return amount->billionths ? amount->billionths
                              : (__int128)round(fmin(fmax(amount->value, 0), MOST_AMOUNT) * 1e9);
}

void amount_add(struct amount *sum, const struct amount *more)
{
    const __int128 most = (__int128)1 << 125;
    __int128 both = billionths_of(sum) + billionths_of(more);
    sum->billionths = both < most ? both : most;
    __int128 whole = sum->billionths / 1000000000; /* apart, so that counts stay whole */
    sum->value = (double)whole + (double)(sum->billionths % 1000000000) / 1e9;
}

void work_figures_add(struct work_figures *sum, const struct work_figures *more)
{
    amount_add(&sum->cpu_s, &more->cpu_s);
    amount_add(&sum->uncounted_s, &more->uncounted_s);
    amount_add(&sum->added_s, &more->added_s);
    amount_add(&sum->single_flops, &more->single_flops);
    amount_add(&sum->double_flops, &more->double_flops);
    amount_add(&sum->vector_flops, &more->vector_flops);
    amount_add(&sum->bytes, &more->bytes);
    amount_add(&sum->instructions, &more->instructions);
}

int work_compare_code(const void *first, const void *second)
{
    const struct work_row *a = first, *b = second;
    int order = COMPARE(a->kind, b->kind);
    order = order ? order : COMPARE(a->line, b->line);
    order = order ? order : COMPARE(a->offset, b->offset);
    order = order ? order : strcmp(a->symbol, b->symbol);
    order = order ? order : strcmp(a->function, b->function);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : strcmp(a->module, b->module);
}

static int compare_work(const void *first, const void *second)
{
    const struct work_row *a = first, *b = second;
    int order = work_compare_code(a, b);
    return order ? order : COMPARE(a->node, b->node);
}

static bool fold_work_in_rank(void *kept, const void *next)
{
    struct work_row *sum = kept;
    const struct work_row *more = next;
    if (compare_work(sum, more) != 0)
        return false;
    sum->threads.value = fmax(sum->threads.value, more->threads.value);
    work_figures_add(&sum->figures, &more->figures);
    return true;
}

static bool fold_work(void *kept, const void *next)
{
    struct work_row *sum = kept;
    const struct work_row *more = next;
    if (compare_work(sum, more) != 0)
        return false;
    amount_add(&sum->threads, &more->threads);
    work_figures_add(&sum->figures, &more->figures);
    return true;
}

void work_fold_in_rank(struct profile *rank)
{
    table_fold(work_table(rank), compare_work, fold_work_in_rank);
}

void work_fold(struct table *work)
{
    table_fold(work, compare_work, fold_work);
}

static bool fold_declared(void *kept, const void *next)
{
    struct declared_row *sum = kept;
    const struct declared_row *more = next;
    if (sum->node != more->node)
        return false;
    sum->ranks = add_counts(sum->ranks, more->ranks);
    amount_add(&sum->time_s, &more->time_s);
    amount_add(&sum->flops, &more->flops);
    amount_add(&sum->bytes, &more->bytes);
    return true;
}

void declared_fold(struct table *declared)
{
    table_fold(declared, compare_integers, fold_declared);
}

void declared_fold_in_rank(struct profile *rank)
{
    struct table *declared = declared_table(rank);
    declared_fold(declared);
    FOR_EACH_ROW (struct declared_row, row, declared)
        row->ranks = 1;
}

static int compare_roofs(const void *first, const void *second)
{
    const struct roof_row *a = first, *b = second;
    int order = COMPARE(a->roof, b->roof);
    order = order ? order : strcmp(a->cpu, b->cpu);
    return order ? order : strcmp(a->instructions, b->instructions);
}

static bool fold_roof(void *kept, const void *next)
{
    struct roof_row *sum = kept;
    const struct roof_row *more = next;
    if (compare_roofs(sum, more) != 0)
        return false;
    amount_add(&sum->cores, &more->cores);
    amount_add(&sum->rate, &more->rate);
    return true;
}

void roofs_fold(struct table *roofs)
{
    table_fold(roofs, compare_roofs, fold_roof);
}
