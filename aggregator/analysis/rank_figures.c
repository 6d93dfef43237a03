#include "analysis/rank_figures.h"

#include "analysis/source.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Which kinds of time were measured. The zeros of any other mean nothing. */
struct measured_kinds {
    bool host, mpi, device;
};

const struct rank_row *step_find_rank(const struct profile *step, int64_t rank)
{
    return bsearch(&rank, step->ranks.rows, step->ranks.count, sizeof(struct rank_row),
                   compare_integers);
}

bool rank_measured_mpi(const struct rank_row *rank)
{
    return rank && !isnan(rank->mpi_s);
}

/* With no operation in the whole step, the program may have used a runtime that has no back end. */
bool rank_measured_gpu(const struct analysis *a, const struct rank_row *rank)
{
    return rank && a->has_device_work && !isnan(rank->gpu_call_s);
}

const char **tree_shown_names(const struct analysis *a)
{
    const struct merged_row *rows = a->step->tree.rows;
    const char **names = xcalloc(a->step->tree.count, sizeof *names);
    for (size_t i = 0; i < a->step->tree.count; i++)
        names[i] = rows[i].key.name;
    SOURCES_CALL(analysis, name_rows, a, names);
    return names;
}

static double mean_count(int64_t count, double ranks)
{
    return count < 0 ? NAN : (double)count / ranks;
}

/* Until `nest`, the time measured stands in for the exclusive time. */
static struct nested_figures measured(int64_t kind, const struct tree_totals *totals, double ranks,
                                      double time_s)
{
    struct nested_figures figures = {.calls = mean_count(totals->calls, ranks),
                                     .bytes_sent = mean_count(totals->bytes_sent, ranks),
                                     .bytes_received = mean_count(totals->bytes_received, ranks)};
    (kind_runs_on_device(kind) ? &figures.device : &figures.host)->exclusive_ns = whole_ns(time_s);
    return figures;
}

void nested_add_row(const struct profile *step, const struct rank_tree_row *row,
                    struct nested_figures *figures)
{
    const struct tree_key *key = table_row(&step->tree, (size_t)row->node);
    figures[row->node] = measured(key->kind, &row->totals, 1, row->time_s);
}

/* So far, the inclusive time is the children's. */
static void settle(struct nested_time *time, struct nested_time *parent)
{
    int64_t children_ns = time->inclusive_ns;
    time->inclusive_ns = time->exclusive_ns > children_ns ? time->exclusive_ns : children_ns;
    time->exclusive_ns = time->inclusive_ns - children_ns;
    parent->inclusive_ns = add_counts(parent->inclusive_ns, time->inclusive_ns);
}

static void nest(const struct table *tree, double run_s, struct measured_kinds seen,
                 struct nested_figures *figures)
{
    struct nested_figures *run = &figures[tree->count], above = {0};
    *run = (struct nested_figures){.host.exclusive_ns = whole_ns(run_s), .calls = 1};
    for (size_t i = tree->count; i--;) { /* children before their parents */
        const struct tree_key *key = table_row(tree, i);
        struct nested_figures *parent = key->parent == NOT_KNOWN ? run : &figures[key->parent];
        settle(&figures[i].host, &parent->host);
        settle(&figures[i].device, &parent->device);
        seen.mpi |= key->kind == KIND_MPI && figures[i].calls > 0;
    }
    settle(&run->host, &above.host);
    settle(&run->device, &above.device);
    seen.device |= run->device.inclusive_ns > 0;

    const struct nested_time unknown = {NOT_KNOWN, NOT_KNOWN};
    for (struct nested_figures *each = figures; each <= run; each++) {
        if (!seen.host)
            *each = (struct nested_figures){unknown, unknown, NAN, NAN, NAN};
        if (!seen.mpi)
            each->bytes_sent = each->bytes_received = NAN;
        if (!seen.device)
            each->device = unknown;
    }
}

static double recorded_s(const struct rank_row *rank)
{
    return rank->elapsed_s - fmax(rank->paused_s, 0);
}

void nested_finish_rank(const struct analysis *a, const struct rank_row *rank,
                        struct nested_figures *figures)
{
    struct measured_kinds seen = {rank && rank->instrumented, rank_measured_mpi(rank),
                                  rank_measured_gpu(a, rank)};
    nest(&a->step->tree, rank ? recorded_s(rank) : 0, seen, figures);
}

void nested_means(const struct analysis *a, struct nested_figures *figures)
{
    double ranks = 0, all_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &a->step->ranks) {
        ranks += rank->instrumented != 0;
        all_s += rank->instrumented ? recorded_s(rank) : 0;
    }
    for (size_t i = 0; i < a->step->tree.count; i++) {
        const struct merged_row *row = table_row(&a->step->tree, i);
        figures[i] = measured(row->key.kind, &row->totals, ranks, row->time.mean);
    }
    nest(&a->step->tree, all_s / ranks,
         (struct measured_kinds){ranks > 0, a->digest->measured_mpi, a->has_device_work}, figures);
}
