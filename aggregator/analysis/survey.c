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
};

/* Shares of the window. */
#define STUCK_SHARE 0.1
#define PAUSE_DIFFERENCE_SHARE 0.05
/* Of their run time. Most MPIs keep a waiting rank on its CPU. */
#define USUAL_CPU_SHARE 0.75
/* About what the kernel gives a task before the next has its turn. */
#define TIME_SLICE_S 4e-3

struct call_totals *survey_family(struct survey *s, const char *call)
{
    switch (call_meaning(call).family) {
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

static struct call_totals *totals_of(struct survey *s, const struct tree_key *call)
{
    return call->kind == KIND_MPI ? survey_family(s, call->name) : NULL;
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

static void find_lives(struct survey *s)
{
    s->has_split = s->roles.workers > 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        s->has_split &= !is_worker(&s->roles, rank) || rank_has_split(rank);
        if (is_worker(&s->roles, rank))
            s->starved_share += rank_starved_share(rank) / s->roles.workers;
        s->ran_launcher |= rank->evidence.ran_launcher > 0;
        s->is_interactive |= rank->evidence.is_interactive > 0;
        s->run_s = fmax(s->run_s, rank->elapsed_s - rank_part_s(rank, SPLIT_SUSPENDED));
    }
    s->recorded_s = s->run_s - s->digest->paused_s;
    s->unbooked_s = s->run_s;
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

/* How much of `mpi_s` comes of lacking a CPU: all of it, once ranks lack one half the time. But a
 * rank that lacks one while it has nothing to do but wait loses nothing, so a call can be late only
 * by one turn, or by its peer's wait outside MPI. */
static double cpu_delay_s(const struct survey *s, double mpi_s)
{
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (is_worker(&s->roles, rank)) /* the split has that time as file I/O */
            mpi_s = fmax(mpi_s - fmax(rank->evidence.mpi_io_s, 0) / s->roles.workers, 0);
    double share = s->starved_share;
    double calls = fmax((double)s->collectives.calls, 0) + fmax((double)s->point_to_point.calls, 0);
    return fmin(fmin(share / (1 - share), 1) * mpi_s,
                TIME_SLICE_S * calls / (double)s->digest->ranks +
                    s->losses.of[LOSS_CPU_WAIT].own_s);
}

/* The busiest rank waits for no slower one, unless that one is waiting for a CPU. */
static void split_mpi_time(struct survey *s)
{
    const struct efficiency *e = &s->digest->efficiency;
    if (isnan(e->communication))
        return;
    double mpi_s = fmax(e->window_s - e->max_compute_s, 0);
    s->cpu_delay_s =
        s->has_split ? cpu_delay_s(s, mpi_s) : fmin((s->crowding - 1) * e->max_compute_s, mpi_s);
    s->mpi_left_s = mpi_s - s->cpu_delay_s;
    s->waiting_s = e->max_compute_s - e->mean_compute_s + s->cpu_delay_s;
}

void survey_create(struct survey *survey, const struct profile *step,
                   const struct rank_analysis *ranks, const struct node_usages *nodes)
{
    *survey = (struct survey){step, step_digest(step), ranks, nodes,
                              .uses_devices = step_has_kinds(step, KIND_KERNEL, KIND_MEMSET)};
    roles_create(step, &survey->roles);
    find_lives(survey);
    losses_create(step, &survey->roles, survey->recorded_s, &survey->losses);
    total_calls(survey);
    find_gaps(survey);
    find_crowding(survey);
    split_mpi_time(survey);
}

void survey_destroy(struct survey *survey)
{
    losses_destroy(&survey->losses);
    roles_destroy(&survey->roles);
    names_destroy(&survey->texts);
}

bool survey_knows_compute(const struct survey *s)
{
    return !isnan(s->digest->efficiency.communication) && s->digest->ranks > 1 && !s->is_filtered &&
           !s->is_stuck && !s->pauses_differ && !s->is_pinned;
}

double survey_imports_share(const struct survey *s)
{
    double whole_s = s->recorded_s - s->losses.of[LOSS_CPU_WAIT].own_s;
    return whole_s > 0 ? fmin(s->booked_s[OF_IMPORTS] / whole_s, 1) : 0;
}

bool survey_had(const struct survey *s, unsigned feature)
{
    return features_added(profile_launch(s->step)->features) & feature;
}

bool survey_uses_openmp(const struct survey *s)
{
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        if (rank->openmp.threads > 0)
            return true;
    return false;
}

double survey_compute_s(const struct survey *s, const struct rank_row *rank)
{
    return is_worker(&s->roles, rank) ? rank_work_s(&s->losses, rank) : NAN;
}

double loss_sum_s(const struct survey *s, enum loss_kind kind)
{
    double sum_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks)
        sum_s += rank_loss_s(&s->losses, rank, kind);
    return sum_s;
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

const char *say_servers(struct survey *s)
{
    const struct rank_set *servers = &s->roles.servers;
    if (!servers->count)
        return "";
    return say(s, ", without %s, which only serve%s the others", say_ranks(s, servers),
               servers->count == 1 ? "s" : "");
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
    /* A split tells these causes apart. Ranks may sleep while their GPUs work, and tasks with no
     * MPI have nobody to spin for. */
    if (s->has_split || !s->digest->uses_mpi || s->uses_devices ||
        !(cpu_share(s) < USUAL_CPU_SHARE))
        return "";
    return say(s,
               " The ranks were on a CPU for only %s of the run: they sleep, wait for files, or "
               "share their CPUs with other work.",
               PERCENT(cpu_share(s)));
}
