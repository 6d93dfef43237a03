#include "merge/digest.h"

#include "analysis/efficiency.h"
#include "analysis/rank_figures.h"
#include "analysis/source.h"
#include "analysis/time_split.h"
#include "analysis/usage.h"
#include "findings/judge.h"
#include "model/rank_tables.h"
#include "model/warnings.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

static void total_ranks(const struct table *ranks, struct digest_row *all)
{
    double mpi_ranks = 0;
    all->start_unix_s = NAN;
    all->peak_memory_bytes = all->peak_memory_rank = NOT_KNOWN;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        all->start_unix_s = fmin(all->start_unix_s, rank->start_unix_s);
        all->elapsed_s = fmax(all->elapsed_s, rank->elapsed_s);
        all->paused_s = fmax(all->paused_s, rank->paused_s);
        all->checkpoint_ranks += rank->is_checkpoint > 0;
        all->measured_mpi |= !isnan(rank->mpi_s);
        all->cpu_s += rank->user_cpu_s + rank->system_cpu_s;
        all->read_bytes = add_counts(all->read_bytes, rank->read_bytes);
        all->written_bytes = add_counts(all->written_bytes, rank->written_bytes);
        if (rank->peak_memory_bytes > 0 && rank->peak_memory_bytes > all->peak_memory_bytes) {
            all->peak_memory_bytes = rank->peak_memory_bytes;
            all->peak_memory_rank = rank->rank;
        }
        if (!all->mpi_library && *rank->mpi_library)
            all->mpi_library = rank->mpi_library;
        if (rank->uses_mpi) {
            mpi_ranks++;
            all->init_s += rank->init_s;
            all->init_pmix_s += rank->init_pmix_s;
        }
    }
    all->uses_mpi = mpi_ranks > 0;
    double per_rank = all->uses_mpi ? 1 / mpi_ranks : NAN;
    all->init_s *= per_rank;

    /* An MPI that wires up through PMI made no PMIx call, which is not the same as a quick one. */
    all->init_pmix_s = all->init_pmix_s > 0 ? all->init_pmix_s * per_rank : NAN;
    all->init_rest_s = all->init_s - all->init_pmix_s;
}

static void add_overview(struct profile *step, const struct rank_analysis *ranks,
                         const struct node_usages *nodes)
{
    char *executable = usage_executable(step);
    struct digest_row all = {
        .ranks = (int64_t)step->ranks.count,
        .nodes = (int64_t)nodes->count,
        .complete = ranks->gaps.complete,
        .unsaved_traces = (int64_t)warnings_count(&step->warnings, &gap_trace_unsaved),
        .files_left_out = (int64_t)warnings_count(&step->warnings, &gap_file_left_out),
        .efficiency = efficiency_of(&step->ranks),
        .split = split_stats_of(&step->ranks),
        .endings = (int64_t)ranks->gaps.ending_count,
        .warnings = (int64_t)ranks->gaps.warnings.count,
        .executable = executable,
        .cores = usage_cores(step, nodes),
    };
    total_ranks(&step->ranks, &all);
    table_append(&step->digest.overview, &all);
    free(executable);
}

static void add_gaps(struct profile *step, const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->ending_count && i < MOST_DIGEST_GAPS; i++) {
        const struct ending *ending = &gaps->endings[i];
        bool names_node = step_digest(step)->nodes > 1 || ending->ranks.count == 1;
        const struct rank_row *first = step_find_rank(step, ending->ranks.ranks[0]);
        char *ranks = rank_set_text(&ending->ranks);
        table_append(&step->digest.endings,
                     &(struct ending_row){ending->how, ranks, names_node ? ending->node : NULL,
                                          ending->inside, ending->inside_s,
                                          !first->complete || first->exit_code != 0});
        free(ranks);
    }
    for (size_t i = 0; i < gaps->warnings.count && i < MOST_DIGEST_GAPS; i++)
        table_append(&step->digest.warnings, table_row(&gaps->warnings, i));
}

void digest_compute(struct profile *step)
{
    FOR_EACH_TABLE (at, step)
        if (at.declared->class == TABLE_OF_DIGEST)
            table_clear(at.table);
    struct rank_analysis ranks;
    rank_analysis_create(step, &ranks);
    struct node_usages nodes;
    node_usages_create(&step->ranks, &nodes);
    add_overview(step, &ranks, &nodes);
    add_gaps(step, &ranks.gaps);
    SOURCES_CALL(analysis, fill_digest, step, &ranks);
    judge_step(step, &ranks, &nodes);
    node_usages_destroy(&nodes);
    rank_analysis_destroy(&ranks);
}

int digest_complete_job(struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->step_count; i++) {
        if (step_digest(&job->steps[i]))
            continue;
        if (step_load_ranks(&job->steps[i], error) < 0)
            return -1;
        digest_compute(&job->steps[i]);
    }
    return 0;
}
