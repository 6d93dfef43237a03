#include "export/stacks.h"

#include "journal/filters.h"
#include "model/rank_tables.h"
#include "sources/samples/summary.h"
#include "sources/samples/tables.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>

enum {
    UNSAMPLED_HZ = 1000
};

int stacks_check(const struct export_request *request, const char *path, struct error *error)
{
    (void)path;
    if (request->has_time_range)
        return fail(error,
                    "--from and --to are for timelines; this format holds a whole run's totals");
    return request->wants_mean
               ? fail(error, "--mean is for hatchet; samples are added up over the ranks")
               : 0;
}

struct gathering {
    const char *ranks;
    struct table *sum;
    size_t folded_rows;
    int64_t last_rank, rank_count, samples;
    const struct call_paths *tables;
};

static void gather_rows(const struct table *rows, void *context)
{
    struct gathering *g = context;
    FOR_EACH_ROW (const struct sample_row, row, rows) {
        if (!ranges_contain(g->ranks, row->rank))
            continue;
        g->rank_count += row->rank != g->last_rank;
        g->last_rank = row->rank;
        g->samples = add_counts(g->samples, sample_is_on_device(g->tables, row) ? 0 : row->count);
        struct sample_row *copy = table_append(g->sum, row);
        copy->rank = copy->region = NOT_KNOWN;
    }
    if (g->sum->count > 2 * g->folded_rows) {
        samples_fold(g->sum);
        g->folded_rows = g->sum->count;
    }
}

static int explain_nothing(const struct export_request *request, int64_t sampled_steps,
                           int64_t launched, struct error *error)
{
    const char *path = request->input->path;
    if (!sampled_steps)
        return fail(error, "%s: nothing was sampled%s%s; run the job again with --profile=sample",
                    path, request->step_id ? " in step " : "",
                    request->step_id ? request->step_id : "");
    for (int64_t rank = 0; rank < launched; rank++)
        if (ranges_contain(request->ranks, rank))
            return fail(error,
                        "%s: these ranks took no sample; a rank does if it is in costly_ranks and "
                        "uses some CPU time",
                        path);
    return export_explain_no_rank(request, launched, error);
}

static bool has_paths(const struct export_request *request, const struct profile *step,
                      bool needs_samples)
{
    return export_wants_step(request, step) &&
           (needs_samples ? samples_digest(step)->ranks > 0 : call_paths_in(step)->paths.count > 0);
}

static int64_t count_steps(const struct export_request *request, bool needs_samples)
{
    const struct job *job = &request->input->gather.job;
    int64_t steps = 0;
    for (size_t i = 0; i < job->step_count; i++)
        steps += has_paths(request, &job->steps[i], needs_samples);
    return steps;
}

int stacks_visit(const struct export_request *request,
                 void (*visit)(const struct step_stacks *stacks, void *context), void *context,
                 char **contents, struct error *error)
{
    const struct job *job = &request->input->gather.job;
    struct gathering g = {request->ranks};
    bool is_sampled = count_steps(request, true) > 0;
    int64_t steps = count_steps(request, is_sampled), launched = 0;
    int result = 0;
    for (const struct profile *step = job->steps;
         result == 0 && step < END_OF(job->steps, job->step_count); step++) {
        if (!has_paths(request, step, is_sampled))
            continue;
        launched = profile_launch(step)->ranks > launched ? profile_launch(step)->ranks : launched;
        char *root = steps > 1 ? xformat("step %s", profile_launch(step)->step_id) : NULL;
        struct step_stacks stacks = {
            step, root, {&sample_schema}, is_sampled ? samples_digest(step)->hz : UNSAMPLED_HZ};
        g = (struct gathering){g.ranks,   &stacks.samples,    0, NOT_KNOWN, g.rank_count,
                               g.samples, call_paths_in(step)};
        result = step_scan(step, samples_table(step), 0, INT64_MAX, gather_rows, &g, error);
        samples_fold(&stacks.samples);
        if (result == 0)
            visit(&stacks, context);
        table_clear(&stacks.samples);
        free(root);
    }
    if (result == 0 && !g.rank_count)
        return explain_nothing(request, is_sampled ? steps : 0, launched, error);
    if (result == 0 && !is_sampled)
        *contents =
            xformat("the paths of the MPI, file and blocking calls of %s rank%s, with no samples",
                    figure_count(g.rank_count).text, plural(g.rank_count));
    else if (result == 0)
        *contents =
            xformat("%s sample%s of %s rank%s", figure_count(g.samples).text, plural(g.samples),
                    figure_count(g.rank_count).text, plural(g.rank_count));
    return result;
}
