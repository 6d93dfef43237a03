#include "sources/openmp/tables.h"

#include "model/columns.h"

#include <math.h>

/* clang-format off */
#define ROW struct team_row
static const struct column team_columns[] = {
    NODE(node), INTEGER(thread), INTEGER(ranks), INTEGER(calls),
    SECONDS(busy_s), SECONDS(least_busy_s), SECONDS(most_busy_s),
};
const struct schema team_schema = SCHEMA_OF(ROW, team_columns);
#undef ROW
/* clang-format on */

static int compare_threads(const void *first, const void *second)
{
    const struct team_row *a = first, *b = second;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->thread, b->thread);
}

static __int128 busy_ns(const struct team_row *row)
{
    return row->busy_ns ? row->busy_ns : whole_ns(row->busy_s);
}

static bool fold_thread(void *kept, const void *next)
{
    if (compare_threads(kept, next) != 0)
        return false;
    struct team_row *sum = kept;
    const struct team_row *more = next;
    sum->ranks = add_counts(sum->ranks, more->ranks);
    sum->calls = add_counts(sum->calls, more->calls);
    sum->busy_ns = busy_ns(sum) + busy_ns(more);
    sum->busy_s = (double)sum->busy_ns / 1e9;
    sum->least_busy_s = fmin(sum->least_busy_s, more->least_busy_s);
    sum->most_busy_s = fmax(sum->most_busy_s, more->most_busy_s);
    return true;
}

void teams_fold(struct table *teams)
{
    table_fold(teams, compare_threads, fold_thread);
}

void teams_fold_in_rank(struct profile *rank)
{
    struct table *teams = teams_table(rank);
    teams_fold(teams);
    FOR_EACH_ROW (struct team_row, row, teams) {
        row->ranks = 1;
        row->least_busy_s = row->most_busy_s = row->busy_s;
    }
}

bool teams_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct team_row, row, rows)
        if (row->thread < 0 || row->ranks < 1)
            return false;
    return true;
}
