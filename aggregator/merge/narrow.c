#include "merge/narrow.h"

#include "analysis/efficiency.h"
#include "journal/filters.h"
#include "merge/digest.h"
#include "merge/excerpt.h"
#include "merge/partial.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where one of the whole tree's rows is in the tree of the rank being read. */
struct place {
    int64_t rank, row;
};

struct region_time {
    double time_s, mpi_s;
};

struct narrower {
    struct profile *whole;
    const bool *inside;   /* or NULL */
    bool *is_wanted;      /* inside, or on the way there */
    struct place *places; /* these three are for each row of the whole tree */
    int64_t *new_rows;
    int64_t *inner_rows;    /* as `new_rows`, without those that are only on the way */
    struct table rank_rows; /* of the selected ranks that are not missing */
    struct rank_set ranks;  /* their numbers */
    size_t *tree_rows;      /* these two are for each of them */
    struct region_time *region_times;
    size_t merged_ranks;
    struct profile rank; /* the next to be merged */
    bool is_disordered;
    struct partial partial;
    struct narrowing narrowing;
};

static const struct tree_key *key_of(const struct narrower *n, int64_t row)
{
    return table_row(&n->whole->tree, (size_t)row);
}

static void append_row(const void *row, void *table)
{
    table_append(table, row);
}

static int find_ranks(struct narrower *n, const char *list, int64_t *count, struct error *error)
{
    struct rank_set asked = {0};
    for (int64_t rank = 0; rank < profile_launch(n->whole)->ranks; rank++)
        if (!list || ranges_contain(list, rank))
            rank_set_add(&asked, rank);
    *count = (int64_t)asked.count;
    int result =
        step_scan_ranks(n->whole, &n->whole->ranks, &asked, append_row, &n->rank_rows, error);
    FOR_EACH_ROW (const struct rank_row, row, &n->rank_rows)
        rank_set_add(&n->ranks, row->rank);
    free(asked.ranks);
    return result;
}

static void mark_wanted(struct narrower *n)
{
    for (size_t i = n->whole->tree.count; i--;) { /* children before their parents */
        n->places[i].rank = n->new_rows[i] = n->inner_rows[i] = NOT_KNOWN;
        n->is_wanted[i] |= !n->inside || n->inside[i];
        if (n->is_wanted[i] && key_of(n, (int64_t)i)->parent != NOT_KNOWN)
            n->is_wanted[key_of(n, (int64_t)i)->parent] = true;
    }
}

/* Merges the rank whose tree has been read, and any before `next_rank` that have none. */
static void merge_until(struct narrower *n, int64_t next_rank)
{
    for (; n->merged_ranks < n->ranks.count && n->ranks.ranks[n->merged_ranks] < next_rank;
         n->merged_ranks++) {
        n->tree_rows[n->merged_ranks] = n->rank.tree.count;
        table_append(&n->rank.ranks, table_row(&n->rank_rows, n->merged_ranks));
        partial_add_rank(&n->partial, &n->rank);
        table_clear(&n->partial.step.rank_trees); /* the excerpt has them */
        table_clear(&n->rank.tree);
    }
}

static void read_tree_row(const void *data, void *context)
{
    const struct rank_tree_row *row = data;
    struct narrower *n = context;
    merge_until(n, row->rank);
    struct tree_key key = *key_of(n, row->node);
    if (!n->is_wanted[row->node]) {
        n->partial.step.selection.kinds_outside |= 1U << key.kind;
        return;
    }
    if (key.parent != NOT_KNOWN && n->places[key.parent].rank != row->rank) {
        n->is_disordered = true;
        return;
    }
    if (n->inside && n->inside[row->node] && (key.parent == NOT_KNOWN || !n->inside[key.parent])) {
        n->region_times[n->merged_ranks].time_s += row->time_s;
        n->region_times[n->merged_ranks].mpi_s += row->mpi_s;
    }
    key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : n->places[key.parent].row;
    n->places[row->node] = (struct place){row->rank, (int64_t)n->rank.tree.count};
    table_append(&n->rank.tree, &(struct tree_row){key, row->totals, row->time_s, row->self_s,
                                                   row->mpi_s, row->gpu_s});
}

/* Returns whether any rank was inside the regions. */
static bool find_new_rows(struct narrower *n)
{
    struct profile *step = &n->partial.step;
    struct tree_index index = {.tree = &step->tree};
    bool was_inside = !n->inside;
    if (n->inside)
        step->selection.is_above = xcalloc(step->tree.count, sizeof(bool));
    for (size_t i = 0; i < n->whole->tree.count; i++) {
        if (n->places[i].rank == NOT_KNOWN)
            continue;
        struct tree_key key = *key_of(n, (int64_t)i);
        key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : n->new_rows[key.parent];
        int64_t at = n->new_rows[i] = tree_index_row(&index, key);
        if (!n->inside || n->inside[i]) {
            was_inside = true;
            n->inner_rows[i] = at;
            continue;
        }
        step->selection.is_above[at] = true;
        /* The MPI calls that would be taken off it are gone. */
        ((struct merged_row *)table_row(&step->tree, (size_t)at))->compute =
            (struct spread){NAN, NAN, NAN, NAN, NOT_KNOWN};
    }
    tree_index_destroy(&index);
    return was_inside;
}

static int merge_trees(struct narrower *n, struct error *error)
{
    const struct profile *whole = n->whole;
    const char *step_id = profile_launch(whole)->step_id;
    n->tree_rows = xcalloc(n->ranks.count, sizeof *n->tree_rows);
    n->region_times = xcalloc(n->ranks.count, sizeof *n->region_times);
    if (step_scan_ranks(whole, &whole->rank_trees, &n->ranks, read_tree_row, n, error) < 0)
        return -1;
    if (n->is_disordered)
        return fail(
            error,
            "step %s is damaged: a rank's call tree is no tree; `jobprof merge` rebuilds it "
            "from the rank files",
            step_id);
    merge_until(n, INT64_MAX);
    partial_finish(&n->partial);
    return 0;
}

struct destination {
    const struct narrowing *narrowing;
    struct table *rows;
};

static void copy_selected(const void *row, void *context)
{
    const struct destination *to = context;
    excerpt_copy_row(to->narrowing, row, to->rows);
}

/* For the tables that stay in memory. */
static int filter_table(const struct narrowing *n, struct profile_table from, struct error *error)
{
    struct table *rows = same_table_in(n->step, from);
    if (from.declared->class == TABLE_OF_RANKS)
        return step_scan_ranks(n->whole, from.table, n->ranks, copy_selected,
                               &(struct destination){n, rows}, error);
    rows->is_withheld = n->step->selection.lacks_sums && from.table->count;
    for (size_t i = 0; !rows->is_withheld && i < from.table->count; i++)
        excerpt_copy_row(n, table_row(from.table, i), rows);
    from.declared->fold(rows);
    return 0;
}

static int copy_other_tables(struct narrower *n, struct error *error)
{
    struct profile *step = &n->partial.step, *whole = n->whole;
    table_copy(&step->launch, &whole->launch);
    table_copy(&step->settings, &whole->settings);
    table_copy(&step->metadata, &whole->metadata);
    table_copy(&step->merge, &whole->merge);
    struct rank_set no_rank = {&(int64_t){NOT_KNOWN}, 1};
    if (step_scan_ranks(whole, &whole->warnings, &no_rank, append_row, &step->warnings, error) <
            0 ||
        step_scan_ranks(whole, &whole->warnings, &n->ranks, append_row, &step->warnings, error) <
            0 ||
        step_scan_ranks(whole, &whole->threads, &n->ranks, append_row, &step->threads, error) < 0)
        return -1;
    profile_renumber(step, n->new_rows);
    FOR_EACH_TABLE (at, whole)
        if ((at.declared->class == TABLE_OF_STEP || at.declared->class == TABLE_OF_RANKS) &&
            !at.declared->is_filtered_apart && filter_table(&n->narrowing, at, error) < 0)
            return -1;
    for (size_t i = 0; i < source_count; i++)
        if (SOURCE_HOOK(i, merging, filter) &&
            all_sources[i]->merging->filter(&n->narrowing, error) < 0)
            return -1;
    return 0;
}

/* The time in the regions takes the place of each rank's window. */
static struct efficiency efficiency_inside(struct narrower *n)
{
    for (size_t i = 0; i < n->rank_rows.count; i++) {
        struct rank_row *rank = table_row(&n->rank_rows, i);
        rank->window_s = n->region_times[i].time_s;
        if (!isnan(rank->mpi_s))
            rank->mpi_s = fmin(n->region_times[i].mpi_s, rank->window_s);
    }
    struct efficiency result = efficiency_of(&n->rank_rows);
    FOR_EACH_ROW (const struct rank_row, rank, &n->partial.step.ranks)
        if (rank->rank == result.slowest_rank)
            result.slowest_node = rank->node; /* which outlasts `rank_rows` */
    return result;
}

static void compute_digest(struct narrower *n)
{
    struct profile *step = &n->partial.step;
    digest_compute(step);
    /* On a part of a step, the rules would miss a cause and blame its effects. */
    table_clear(&step->digest.findings);
    table_copy(&step->digest.findings, &n->whole->digest.findings);
    struct digest_row *digest = step->digest.overview.rows;
    free((char *)digest->verdict);
    digest->verdict = xstrdup(step_digest(n->whole)->verdict);
    digest->healthy = step_digest(n->whole)->healthy;

    SOURCES_CALL(merging, correct_digest, &n->narrowing);
    if (n->inside)
        step->selection.efficiency = efficiency_inside(n);
}

static enum narrowed narrow(struct narrower *n, struct error *error)
{
    struct profile *step = &n->partial.step;
    struct selection *selection = &step->selection;
    if (find_ranks(n, selection->ranks, &selection->rank_count, error) < 0)
        return NARROWING_FAILED;
    if (!n->ranks.count)
        return NARROWED_TO_NO_RANK;
    selection->lacks_sums = (int64_t)n->ranks.count < step_digest(n->whole)->ranks;
    mark_wanted(n);
    if (merge_trees(n, error) < 0)
        return NARROWING_FAILED;
    if (!find_new_rows(n))
        return NARROWED_TO_NO_REGION;
    if (copy_other_tables(n, error) < 0)
        return NARROWING_FAILED;
    compute_digest(n);
    if (excerpt_attach(&n->narrowing, n->new_rows, n->tree_rows, error) < 0)
        return NARROWING_FAILED;
    *n->whole = *step;
    profile_init(step, LEVEL_STEP);
    return NARROWED;
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

enum narrowed step_narrow(struct profile *step, const char *ranks, const char *regions,
                          const bool *inside, struct error *error)
{
    struct narrower n = {.whole = step,
                         .inside = inside,
                         .is_wanted = xcalloc(step->tree.count, sizeof *n.is_wanted),
                         .places = xcalloc(step->tree.count, sizeof *n.places),
                         .new_rows = xcalloc(step->tree.count, sizeof *n.new_rows),
                         .inner_rows = xcalloc(step->tree.count, sizeof *n.inner_rows),
                         .rank_rows.schema = &rank_schema};
    profile_init(&n.rank, LEVEL_RANK);
    partial_init(&n.partial);
    n.narrowing = (struct narrowing){step, &n.partial.step, &n.ranks, n.inner_rows, !inside};
    n.partial.step.selection = (struct selection){copy_or_null(step->selection.steps),
                                                  copy_or_null(ranks), copy_or_null(regions)};
    enum narrowed result = narrow(&n, error);
    partial_destroy(&n.partial);
    profile_destroy(&n.rank);
    table_clear(&n.rank_rows);
    free(n.inner_rows);
    free(n.ranks.ranks);
    free(n.region_times);
    free(n.tree_rows);
    free(n.new_rows);
    free(n.places);
    free(n.is_wanted);
    return result;
}
