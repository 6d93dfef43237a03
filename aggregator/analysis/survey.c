#include "analysis/survey.h"

#include "config/features.h"
#include "config/settings.h"
#include "journal/call_classes.h"
#include "model/tree.h"
#include "util/cpu_list.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    NAME_COLUMNS = 32,
    PATH_DEPTH_SHOWN = 3,
    LEAST_RANKS_WITH_MASTER = 3,
};

/* Shares of the window, or of the others' mean compute time. */
#define STUCK_SHARE 0.1
#define PAUSE_DIFFERENCE_SHARE 0.05
#define MASTER_SHARE 0.1
/* Of their run time. Most MPIs keep a waiting rank on its CPU. */
#define USUAL_CPU_SHARE 0.75

static struct call_totals *totals_of(struct survey *s, const struct tree_key *call)
{
    switch (call->kind == KIND_MPI ? call_meaning(call->name).family : FAMILY_OTHER) {
    case FAMILY_MESSAGES:
    case FAMILY_ONE_SIDED:
        return &s->point_to_point;
    case FAMILY_COLLECTIVE:
        return &s->collectives;
    case FAMILY_FILE:
        return &s->file_io;
    default:
        return NULL;
    }
}

static void total_calls(struct survey *s)
{
    FOR_EACH_ROW (const struct merged_row, call, &s->step->calls) {
        struct call_totals *family = totals_of(s, &call->key);
        if (!family)
            continue;
        family->min_s += call->time.min;
        family->mean_s += call->time.mean;
        family->max_s += call->time.max;
        family->calls = add_counts(family->calls, call->totals.calls);
        family->bytes = add_counts(
            family->bytes, add_counts(call->totals.bytes_sent, call->totals.bytes_received));
        if (!family->top || call->time.mean > family->top->time.mean)
            family->top = call;
    }
    FOR_EACH_ROW (const struct size_row, size, &s->step->sizes) {
        struct call_totals *family = totals_of(s, table_row(&s->step->tree, (size_t)size->node));
        if (family)
            family->messages = add_counts(family->messages, size->messages);
        if (family && size->from_bytes < TINY_BYTES)
            family->tiny_messages = add_counts(family->tiny_messages, size->messages);
    }
}

static void find_gaps(struct survey *s)
{
    const struct profile *step = s->step;
    double window_s = s->digest->efficiency.window_s, least_paused_s = INFINITY;
    s->lacks_ranks = s->ranks->gaps.missing.count > 0;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks) {
        s->lacks_ranks |= !rank->instrumented;
        least_paused_s = fmin(least_paused_s, rank->paused_s);
    }
    s->pauses_differ = s->digest->paused_s - least_paused_s > PAUSE_DIFFERENCE_SHARE * window_s;
    s->is_filtered = s->digest->uses_mpi && (*settings_text(&step->settings, KEY_MPI_INCLUDE) ||
                                             *settings_text(&step->settings, KEY_MPI_EXCLUDE));
    for (size_t i = 0; i < s->ranks->gaps.ending_count && !s->digest->complete; i++) {
        const struct ending *ending = &s->ranks->gaps.endings[i];
        if (ending->inside == NOT_KNOWN || ending->inside_s < STUCK_SHARE * window_s)
            continue;
        const struct tree_key *inside = table_row(&step->tree, (size_t)ending->inside);
        s->is_stuck |= inside->kind == KIND_MPI || inside->kind == KIND_PMIX;
    }
}

static void find_master(struct survey *s)
{
    const struct rank_row *first = s->step->ranks.rows;
    double others = 0, others_s = 0, least_s = INFINITY;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        double compute_s = survey_compute_s(s, rank);
        if (rank == first || isnan(compute_s))
            continue;
        others++;
        others_s += compute_s;
        least_s = fmin(least_s, compute_s);
    }
    if (others + 1 < LEAST_RANKS_WITH_MASTER || first->rank != 0 || !first->uses_mpi)
        return;
    double little_s = MASTER_SHARE * others_s / others;
    if (survey_compute_s(s, first) < little_s && least_s >= little_s)
        s->master = first;
}

static void find_crowding(struct survey *s)
{
    s->crowding = 1;
    for (size_t i = 0; i < s->nodes->count; i++) {
        const struct node_usage *node = &s->nodes->all[i];
        int64_t cpus = node_bound_cpus(node);
        if (node->allocation.cpus > 0 && node->allocation.cpus < cpus)
            cpus = node->allocation.cpus;
        if (cpus)
            s->crowding = fmax(s->crowding, (double)node->count / (double)cpus);
    }
}

/* The busiest rank waits for no slower one, unless that one is waiting for a CPU. */
static void split_mpi_time(struct survey *s)
{
    const struct efficiency *e = &s->digest->efficiency;
    if (isnan(e->communication))
        return;
    double mpi_s = fmax(e->window_s - e->max_compute_s, 0);
    double for_cpu_s = fmin((s->crowding - 1) * s->digest->efficiency.max_compute_s, mpi_s);
    s->mpi_left_s = mpi_s - for_cpu_s;
    s->waiting_s = e->max_compute_s - e->mean_compute_s + for_cpu_s;
}

void survey_create(struct survey *survey, const struct profile *step,
                   const struct rank_analysis *ranks, const struct node_usages *nodes)
{
    const struct digest_row *digest = step_digest(step);
    *survey = (struct survey){step,
                              digest,
                              ranks,
                              nodes,
                              .recorded_s = digest->elapsed_s - digest->paused_s,
                              .uses_devices = step_has_kinds(step, KIND_KERNEL, KIND_MEMSET),
                              .unbooked_s = digest->elapsed_s};
    total_calls(survey);
    find_gaps(survey);
    find_master(survey);
    find_crowding(survey);
    split_mpi_time(survey);
}

void survey_destroy(struct survey *survey)
{
    names_destroy(&survey->texts);
}

bool survey_knows_compute(const struct survey *s)
{
    return s->digest->efficiency.slowest_rank != NOT_KNOWN && s->digest->ranks > 1 &&
           !s->is_filtered && !s->is_stuck && !s->pauses_differ && !s->is_pinned;
}

bool survey_had(const struct survey *s, unsigned feature)
{
    return features_added(profile_launch(s->step)->features) & feature;
}

double survey_compute_s(const struct survey *s, const struct rank_row *rank)
{
    bool counts = rank != s->master && (rank->uses_mpi || !s->digest->uses_mpi);
    return counts ? rank->window_s - rank->mpi_s : NAN;
}

static const char *keep(struct survey *s, char *text)
{
    names_add(&s->texts, text);
    return text;
}

const char *say(struct survey *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return keep(s, text);
}

const char *say_name(struct survey *s, const char *name)
{
    char *cell = text_cell(name, NAME_COLUMNS);
    keep(s, cell);
    return text_trim(cell);
}

const char *say_ranks(struct survey *s, const struct rank_set *set)
{
    return keep(s, rank_set_text(set));
}

const char *say_region(struct survey *s, int64_t row)
{
    const char *names[MOST_TREE_DEPTH], *path = "";
    size_t depth = tree_path(&s->step->tree, row, names);
    size_t first = depth > PATH_DEPTH_SHOWN ? depth - PATH_DEPTH_SHOWN : 0;
    for (size_t i = first; i < depth; i++)
        path = say(s, "%s%s%s", path, i ? " > " : "", say_name(s, names[i]));
    return say(s, "\"%s%s\"", first ? "..." : "", path);
}

/* NaN unless every rank's CPU time is whole. */
static double cpu_share(const struct survey *s)
{
    double run_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        run_s += rank->elapsed_s;
    return s->digest->complete && !s->lacks_ranks ? s->digest->cpu_s / run_s : NAN;
}

const char *say_crowding(struct survey *s)
{
    if (s->crowding > 1)
        return say(s, " A node has %.3g ranks to a CPU, which adds to this.", s->crowding);
    /* Ranks may sleep while their GPUs work, and tasks with no MPI have nobody to spin for. */
    if (!s->digest->uses_mpi || s->uses_devices || !(cpu_share(s) < USUAL_CPU_SHARE))
        return "";
    return say(s,
               " The ranks were on a CPU for only %s of the run: they sleep, wait for files, or "
               "share their CPUs with other work.",
               PERCENT(cpu_share(s)));
}
