#include "sources/waits/summary.h"

#include "analysis/efficiency.h"
#include "analysis/rank_figures.h"
#include "model/columns.h"
#include "model/spread.h"
#include "sources/waits/gaps.h"
#include "sources/waits/totals.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Ranks are never quite level, so a cause is listed only from this share of their time on. That
 * also bounds the list. */
#define LEAST_CAUSE_SHARE 0.002
/* A rank is one of a cause's if it has this much of what the typical one of them has. */
#define LEAST_PART_OF_TYPICAL 0.25

/* clang-format off */
#define ROW struct waits_digest
static const struct column digest_columns[] = {
    LABEL(method, wait_method_labels), INTEGER(ranks), SECONDS(window_s),
    SPREAD_COLUMNS_OF("wait", wait), SPREAD_COLUMNS_OF("transfer", transfer),
    SPREAD_COLUMNS_OF("undecided", undecided), SPREAD_COLUMNS_OF("caused", caused),
    SECONDS(error_s), SPREAD_COLUMNS_OF("late_receiver", late_receiver),
    SECONDS(passed_on_s), SECONDS(in_turn_s),
    SPREAD_COLUMNS_OF("sampled_wait", sampled_wait), SECONDS(ideal_s), SECONDS(path_s),
    SPREAD_COLUMNS_OF("on_path", on_path), INTEGER(causes),
};
const struct schema waits_digest_schema = SCHEMA_OF(ROW, digest_columns);
#undef ROW

#define ROW struct wait_cause
static const struct column cause_columns[] = {
    NODE_OR_NONE(region), TEXT(function), LABEL(doing, split_part_labels), SECONDS(caused_s),
    SECONDS(passed_on_s), SECONDS(in_turn_s), TEXT(ranks), INTEGER(rank_count), INTEGER(top_rank),
    SECONDS(top_rank_s), TEXT(call), TEXT(place), SECONDS(waited_there_s),
};
const struct schema wait_cause_schema = SCHEMA_OF(ROW, cause_columns);
#undef ROW
/* clang-format on */

const struct site_row *waits_top_site(const struct profile *step)
{
    const struct site_row *top = NULL;
    FOR_EACH_ROW (const struct site_row, site, sites_table(step))
        if (site->waits.wait.sum > (top ? top->waits.wait.sum : 0))
            top = site;
    return top;
}

char *waits_place_of(const struct site_key *site)
{
    return *site->file ? site_place_text(site)
                       : xstrdup(site->naming == NAMED_NOT_AT_ALL ? "" : site->function);
}

/* Of the ranks whose waiting was measured. */
static double all_windows_s(const struct profile *step)
{
    double sum_s = 0;
    FOR_EACH_ROW (const struct rank_waits_row, row, rank_waits_table(step)) {
        const struct rank_row *rank = step_find_rank(step, row->rank);
        sum_s += rank ? fmax(rank->window_s, 0) : 0;
    }
    return sum_s;
}

typedef const struct rank_cause_row *cause_part;

static int compare_places(cause_part a, cause_part b)
{
    int order = COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->doing, b->doing);
    return order ? order : strcmp(a->function, b->function);
}

static int compare_by_place_and_time(const void *first, const void *second)
{
    cause_part a = *(const cause_part *)first, b = *(const cause_part *)second;
    int order = compare_places(a, b);
    order = order ? order : COMPARE(whole_ns(b->caused_s), whole_ns(a->caused_s));
    return order ? order : COMPARE(a->rank, b->rank);
}

static int compare_by_site(const void *first, const void *second)
{
    cause_part a = *(const cause_part *)first, b = *(const cause_part *)second;
    return a->waited_at != b->waited_at ? COMPARE(a->waited_at, b->waited_at)
                                        : COMPARE(a->rank, b->rank);
}

static int compare_by_rank(const void *first, const void *second)
{
    return COMPARE((*(const cause_part *)first)->rank, (*(const cause_part *)second)->rank);
}

static double caused_by(const cause_part *parts, size_t count)
{
    double sum_s = 0;
    for (size_t i = 0; i < count; i++)
        sum_s += parts[i]->caused_s;
    return sum_s;
}

/* How many of the parts, which are by falling time, belong with the first. The typical part is the
 * one at which half of their time is reached. */
static size_t count_alike(const cause_part *parts, size_t count)
{
    size_t end = 0;
    for (double left_s = caused_by(parts, count) / 2; end < count && (!end || left_s > 0); end++)
        left_s -= parts[end]->caused_s;
    double least_s = parts[end - 1]->caused_s * LEAST_PART_OF_TYPICAL;
    while (end < count && parts[end]->caused_s >= least_s)
        end++;
    return end;
}

/* Returns the site at which those parts were felt most, or NULL. */
static const struct site_key *where_felt(const struct profile *step, cause_part *parts,
                                         size_t count, double *there_s)
{
    qsort(parts, count, sizeof(cause_part), compare_by_site);
    int64_t hash = 0;
    double sum_s = *there_s = 0;
    for (size_t i = 0; i < count; i++) {
        sum_s = (i && parts[i]->waited_at == parts[i - 1]->waited_at ? sum_s : 0) +
                parts[i]->waited_there_s;
        if (sum_s > *there_s) {
            *there_s = sum_s;
            hash = parts[i]->waited_at;
        }
    }
    FOR_EACH_ROW (const struct site_row, site, sites_table(step))
        if (hash && site->key.kind == SITE_OF_MPI && (int64_t)site_hash(&site->key) == hash)
            return &site->key;
    *there_s = NAN;
    return NULL;
}

/* Reorders the parts, of which the first is the largest. */
static void add_cause(const struct profile *step, cause_part *parts, size_t count,
                      struct table *causes)
{
    struct wait_cause cause = {parts[0]->region, parts[0]->function, parts[0]->doing,
                               .top_rank = parts[0]->rank, .top_rank_s = parts[0]->caused_s};
    const struct site_key *site = where_felt(step, parts, count, &cause.waited_there_s);
    qsort(parts, count, sizeof(cause_part), compare_by_rank);
    for (size_t i = 0; i < count; i++) {
        cause.caused_s += parts[i]->caused_s;
        cause.passed_on_s += parts[i]->passed_on_s;
        cause.in_turn_s += parts[i]->in_turn_s;
        rank_set_add(&cause.all_ranks, parts[i]->rank);
    }
    char *ranks = rank_set_text(&cause.all_ranks), *place = site ? waits_place_of(site) : NULL;
    cause.ranks = ranks;
    cause.rank_count = (int64_t)cause.all_ranks.count;
    cause.call = site ? site->call : NULL;
    cause.place = place;
    table_append(causes, &cause);
    free(place);
    free(ranks);
}

static int compare_causes(const void *first, const void *second)
{
    const struct wait_cause *a = first, *b = second;
    int order = COMPARE(b->caused_s, a->caused_s);
    order = order ? order : COMPARE(a->top_rank, b->top_rank);
    order = order ? order : COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->doing, b->doing);
    return order ? order : strcmp(a->function, b->function);
}

static void find_causes(const struct profile *step, struct table *causes)
{
    const struct table *rows = rank_causes_table(step);
    cause_part *parts = xcalloc(rows->count, sizeof(cause_part));
    size_t count = 0;
    FOR_EACH_ROW (const struct rank_cause_row, row, rows)
        if (whole_ns(row->caused_s) > 0)
            parts[count++] = row;
    double least_s = LEAST_CAUSE_SHARE * all_windows_s(step);
    qsort(parts, count, sizeof(cause_part), compare_by_place_and_time);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_places(parts[first], parts[end]) == 0)
            end++;
        for (size_t at = first, alike; at < end; at += alike) {
            alike = count_alike(parts + at, end - at);
            if (caused_by(parts + at, alike) >= least_s && least_s > 0)
                add_cause(step, parts + at, alike, causes);
        }
    }
    table_sort(causes, compare_causes);
    free(parts);
}

static void warn_of_unmeasured_ranks(const struct profile *step, struct gaps *gaps)
{
    if (!rank_waits_table(step)->count)
        return;
    struct rank_set unmeasured = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (rank->uses_mpi && !waits_of_rank(step, rank->rank))
            rank_set_add(&unmeasured, rank->rank);
    if (unmeasured.count) {
        char *ranks = rank_set_text(&unmeasured);
        gaps_add(gaps, &waits_gaps[GAP_WAITS_PARTIAL], ranks);
        free(ranks);
    }
    free(unmeasured.ranks);
}

void *waits_summarise_ranks(const struct profile *step, struct gaps *gaps)
{
    warn_of_unmeasured_ranks(step, gaps);
    struct table *causes = xcalloc(1, sizeof *causes);
    causes->schema = &wait_cause_schema;
    find_causes(step, causes);
    return causes;
}

void waits_release_ranks(void *summary)
{
    struct table *causes = summary;
    FOR_EACH_ROW (struct wait_cause, cause, causes)
        free(cause->all_ranks.ranks);
    table_clear(causes);
}

static struct spread spread_over_ranks(const struct table *rows, size_t offset)
{
    struct spread spread = {0};
    FOR_EACH_ROW (const struct rank_waits_row, row, rows) {
        double seconds = *(const double *)((const char *)row + offset);
        if (isnan(seconds))
            return (struct spread){NAN, NAN, NAN, NAN, NOT_KNOWN};
        spread_add_ns(&spread, whole_ns(seconds), row->rank, row == rows->rows);
    }
    spread_finish(&spread, (int64_t)rows->count, (int64_t)rows->count);
    return spread;
}

#define SPREAD_OF(rows, field) spread_over_ranks(rows, offsetof(struct rank_waits_row, field))

void waits_fill_digest(struct profile *step, const struct rank_analysis *ranks)
{
    const struct table *rows = rank_waits_table(step), *causes = all_wait_causes(ranks);
    if (!rows->count)
        return;
    struct waits_digest all = {WAITS_EXACT,
                               (int64_t)rows->count,
                               all_windows_s(step),
                               SPREAD_OF(rows, waits.wait_s),
                               SPREAD_OF(rows, transfer_s),
                               SPREAD_OF(rows, waits.undecided_s),
                               SPREAD_OF(rows, caused_s),
                               .late_receiver = SPREAD_OF(rows, waits.late_receiver_s),
                               .sampled_wait = SPREAD_OF(rows, sampled_wait_s),
                               .on_path = SPREAD_OF(rows, path_s),
                               .ideal_s = NAN,
                               .causes = (int64_t)causes->count};
    struct use_waits sum = {0};
    FOR_EACH_ROW (const struct rank_waits_row, row, rows) {
        all.method = row->method == WAITS_EXACT ? all.method : WAITS_SAMPLED;
        use_waits_add(&sum, &row->waits);
        all.passed_on_s += row->passed_on_s;
        all.in_turn_s += row->in_turn_s;
        all.ideal_s = fmax(all.ideal_s, row->ideal_s);
        all.path_s += row->path_s;
    }
    all.error_s = hypot(sum.own_error_s, sum.shared_error_s);
    if (!(all.path_s > 0) || step->selection.lacks_sums)
        all.path_s = NAN;
    if (step->selection.lacks_sums) /* it was worked out with the other ranks */
        all.ideal_s = NAN;
    table_append(waits_digest_table(step), &all);
    for (size_t i = 0; i < causes->count && i < MOST_DIGEST_CAUSES; i++) {
        struct wait_cause *kept = table_append(causes_digest_table(step), table_row(causes, i));
        kept->all_ranks = (struct rank_set){0};
    }
    struct digest_row *overview = step->digest.overview.rows;
    efficiency_split_communication(&overview->efficiency, all.ideal_s);
}
