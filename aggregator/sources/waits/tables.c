#include "sources/waits/tables.h"

#include "model/columns.h"

#include <string.h>

/* clang-format off */
const char *const wait_method_labels[] = {
    [WAITS_NOT_MEASURED] = "none", [WAITS_SAMPLED] = "sampled", [WAITS_EXACT] = "exact", NULL,
};

#define ROW struct rank_waits_row
#define OF_WAITS(field) NESTED(#field, COLUMN_REAL, waits.field, "s")
static const struct column rank_columns[] = {
    INTEGER(rank), LABEL(method, wait_method_labels), OF_WAITS(wait_s), SECONDS(transfer_s),
    OF_WAITS(undecided_s), OF_WAITS(late_receiver_s), OF_WAITS(own_error_s),
    OF_WAITS(shared_error_s), SECONDS(caused_s), SECONDS(passed_on_s), SECONDS(in_turn_s),
    SECONDS(ideal_s), SECONDS(sampled_wait_s), SECONDS(path_s),
};
const struct schema rank_waits_schema = SCHEMA_OF(ROW, rank_columns);
#undef ROW

#define ROW struct call_waits_row
#define MICROSECONDS(field) INTEGER_COLUMN(ROW, field, "us")
static const struct column call_columns[] = {
    NODE(node), MICROSECONDS(wait_us), MICROSECONDS(transfer_us), MICROSECONDS(undecided_us),
    MICROSECONDS(late_receiver_us), MICROSECONDS(shared_error_us), INTEGER(own_variance),
};
const struct schema call_waits_schema = SCHEMA_OF(ROW, call_columns);
#undef ROW

#define ROW struct wait_partner_row
#define NANOSECONDS(field) INTEGER_COLUMN(ROW, field, "ns")
static const struct column partner_columns[] = {
    KEY(rank, NULL), NODE_OR_NONE(region), KEY(late_rank, NULL), NANOSECONDS(wait_ns),
};
const struct schema wait_partner_schema = SCHEMA_OF(ROW, partner_columns);
#undef ROW

#define PART_LABEL(part, key) [part] = (key),
const char *const split_part_labels[] = {SPLIT_PART_LIST(PART_LABEL) NULL};

#define ROW struct rank_cause_row
static const struct column cause_columns[] = {
    INTEGER(rank), NODE_OR_NONE(region), TEXT(function), LABEL(doing, split_part_labels),
    SECONDS(caused_s), SECONDS(passed_on_s), SECONDS(in_turn_s), INTEGER(waited_at),
    SECONDS(waited_there_s),
};
const struct schema rank_cause_schema = SCHEMA_OF(ROW, cause_columns);
#undef ROW

#define ROW struct critical_path_row
static const struct column path_columns[] = {
    NODE_OR_NONE(region), NANOSECONDS(time_ns), NANOSECONDS(mpi_ns),
};
const struct schema critical_path_schema = SCHEMA_OF(ROW, path_columns);
#undef ROW
/* clang-format on */

bool waits_are_counts(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    for (size_t c = 0; c < rows->schema->column_count; c++) {
        const struct column *column = &rows->schema->columns[c];
        for (size_t r = 0; column->role == ROLE_FIGURE && r < rows->count; r++)
            if (*(const int64_t *)row_field(table_row(rows, r), column) < 0)
                return false;
    }
    return true;
}

bool wait_partners_are_sound(const struct profile *profile, const struct table *rows)
{
    FOR_EACH_ROW (const struct wait_partner_row, row, rows)
        if (row->late_rank < NOT_KNOWN || row->late_rank >= profile_launch(profile)->ranks)
            return false;
    return waits_are_counts(profile, rows);
}

static int compare_cause_keys(const struct rank_cause_row *a, const struct rank_cause_row *b)
{
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->doing, b->doing);
    return order ? order : strcmp(a->function, b->function);
}

/* Alike rows come by site, and reals are added in a fixed order. */
static int compare_causes(const void *first, const void *second)
{
    const struct rank_cause_row *a = first, *b = second;
    int order = compare_cause_keys(a, b);
    order = order ? order : COMPARE(a->waited_at, b->waited_at);
    order = order ? order : COMPARE(a->caused_s, b->caused_s);
    order = order ? order : COMPARE(a->passed_on_s, b->passed_on_s);
    return order ? order : COMPARE(a->in_turn_s, b->in_turn_s);
}

static bool fold_cause(void *kept, const void *next)
{
    struct rank_cause_row *sum = kept;
    const struct rank_cause_row *more = next;
    if (compare_cause_keys(sum, more) != 0)
        return false;
    sum->caused_s += more->caused_s;
    sum->passed_on_s += more->passed_on_s;
    sum->in_turn_s += more->in_turn_s;
    if (more->waited_at == sum->waited_at) {
        sum->waited_there_s += more->waited_there_s;
    } else if (more->waited_there_s > sum->waited_there_s) {
        sum->waited_at = more->waited_at;
        sum->waited_there_s = more->waited_there_s;
    }
    return true;
}

static bool fold_cause_at_one_site(void *kept, const void *next)
{
    const struct rank_cause_row *sum = kept, *more = next;
    return sum->waited_at == more->waited_at && fold_cause(kept, next);
}

void rank_causes_fold(struct table *causes)
{
    if (causes->count < 2)
        return;
    table_fold(causes, compare_causes, fold_cause_at_one_site);
    table_fold(causes, compare_causes, fold_cause);
}
