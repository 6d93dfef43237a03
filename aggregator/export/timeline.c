#include "export/timeline.h"

#include "config/features.h"
#include "export/coverage.h"
#include "journal/filters.h"
#include "store/file.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* Lanes are numbered after processes, and an id must fit in 31 bits. */
    MOST_PROCESS_ID = 1 << 30,
    MOST_STEPS_NAMED = 8,
};

/* Nanoseconds since 1970 fit in 63 bits until then. */
#define LAST_UNIX_S 9e9

struct timeline {
    const struct export_request *request;
    struct canvas canvas;
    struct step_messages messages; /* of the step that is being written */
    bool names_steps;
    double span_s;
    struct names untraced_steps;
    /* Over the steps that were asked for, and traced. */
    int64_t steps, most_ranks, files, written_steps;
    int64_t wanted, found, traced, lost, damaged, written, full, events;
};

static bool is_traced(const struct profile *step)
{
    return features_added(profile_launch(step)->features) & FEATURE_TRACE;
}

/* The timeline starts with the first rank of any traced step, whatever the filters are. */
static void find_span(struct timeline *timeline, const struct job *job)
{
    double start_s = INFINITY, end_s = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        if (!is_traced(&job->steps[i]))
            continue;
        FOR_EACH_ROW (const struct rank_row, row, &job->steps[i].ranks) {
            if (row->start_unix_s > 0 && row->start_unix_s < LAST_UNIX_S)
                start_s = fmin(start_s, row->start_unix_s);
            end_s = fmax(end_s, row->end_unix_s);
        }
    }
    /* Rounded down by more than the error of a double, so that no event comes before it. */
    int64_t start_ms = start_s < LAST_UNIX_S ? (int64_t)(start_s * 1e3 - 0.01) : 0;
    timeline->canvas.range.origin_unix_ns = start_ms * 1000000;
    timeline->span_s = end_s - start_s;
}

/* Returns the process id of a step's rank 0, and moves `*next` past its last rank. Viewers show
 * ids, so each ends in its rank: 1000, 1001, and in the next step 2000. */
static int64_t take_process_ids(int64_t *next, const struct profile *step)
{
    int64_t ranks = profile_launch(step)->ranks, round = 1000;
    while (round < ranks)
        round *= 10;
    int64_t first = (*next + round - 1) / round * round;
    *next = first + ranks;
    return first;
}

static char *process_name(const struct timeline *timeline, const char *step_id,
                          const struct rank_row *row)
{
    const char *node = *row->node ? row->node : row->host;
    char *name = timeline->names_steps
                     ? xformat("step %s, rank %" PRId64 " on %s", step_id, row->rank, node)
                     : xformat("rank %" PRId64 " on %s", row->rank, node);
    char *valid = text_valid_utf8(name);
    free(name);
    return valid;
}

/* Merging may have named the file already. */
static void tell_damage(const struct timeline *timeline, const struct error *error)
{
    if (!names_contain(&timeline->request->input->gather.told, error->text))
        tell_user("%s", error->text);
}

static int compare_ranks(const void *first, const void *second)
{
    const struct rank_row *a = ((const struct profile *)first)->ranks.rows;
    const struct rank_row *b = ((const struct profile *)second)->ranks.rows;
    return COMPARE(a->rank, b->rank);
}

static void export_file(struct timeline *timeline, const struct launch_row *step, int64_t first_id,
                        const char *path, struct coverage *coverage)
{
    struct job ranks;
    struct error error;
    if (store_read(path, LEVEL_RANK, &ranks.steps, &ranks.step_count, &error) != STORE_OK) {
        tell_damage(timeline, &error);
        return;
    }
    qsort(ranks.steps, ranks.step_count, sizeof *ranks.steps, compare_ranks);
    for (size_t i = 0; i < ranks.step_count && !timeline->canvas.output->cause; i++) {
        const struct launch_row *launch = profile_launch(&ranks.steps[i]);
        const struct rank_row *row = ranks.steps[i].ranks.rows;
        if (strcmp(launch->launch_id, step->launch_id) != 0 || row->rank >= coverage->ranks) {
            error_set(&error, "%s: belongs to another run (job %s, step %s)", path, launch->job_id,
                      launch->step_id);
            tell_damage(timeline, &error);
            break;
        }
        if (coverage->fates[row->rank] != FATE_WANTED) /* or it is in a copy of its file */
            continue;
        char *name = process_name(timeline, step->step_id, row);
        struct process process = {(uint32_t)(first_id + row->rank), name};
        struct rank_outcome outcome;
        int result = rank_export(&timeline->canvas, &timeline->messages, &process, path,
                                 &ranks.steps[i], &outcome, &error);
        if (result < 0)
            tell_damage(timeline, &error);
        coverage_add(coverage, row->rank, &outcome, result < 0);
        free(name);
    }
    job_destroy(&ranks);
}

static void export_files(struct timeline *timeline, const struct profile *step, int64_t first_id,
                         const struct names *paths, struct coverage *coverage)
{
    struct canvas *canvas = &timeline->canvas;
    struct step_matches matches;
    step_matches_open(&matches, timeline->request, step);
    step_messages_init(&timeline->messages, &matches, timeline->request->ranks, canvas);
    /* Each step has an aligned clock of its own. */
    int64_t origin_unix_ns = canvas->range.origin_unix_ns;
    canvas->range.origin_unix_ns =
        origin_unix_ns > matches.anchor_ns ? origin_unix_ns - matches.anchor_ns : 0;
    for (size_t i = 0; i < paths->count && !canvas->output->cause; i++)
        export_file(timeline, profile_launch(step), first_id, paths->items[i], coverage);
    canvas->range.origin_unix_ns = origin_unix_ns;
    if (coverage->total.events && !canvas->output->cause) {
        step_matches_tell(&matches);
        step_messages_tell(&timeline->messages);
    }
    step_matches_close(&matches);
}

static void export_step(struct timeline *timeline, const struct profile *step, int64_t first_id)
{
    const struct export_request *request = timeline->request;
    const struct launch_row *launch = profile_launch(step);
    struct coverage coverage;
    coverage_init(&coverage, launch->ranks, request->ranks);
    if (request->input->is_rank_file)
        coverage_want_only_own(&coverage, step);
    int64_t wanted = coverage_count(&coverage, FATE_WANTED);
    struct names paths = {0};
    if (wanted)
        timeline->files +=
            (int64_t)export_input_files(request->input, step, request->ranks, &paths);
    if (paths.count)
        export_files(timeline, step, first_id, &paths, &coverage);
    if (!timeline->canvas.output->cause)
        coverage_tell(&coverage, step);

    timeline->steps++;
    timeline->most_ranks =
        launch->ranks > timeline->most_ranks ? launch->ranks : timeline->most_ranks;
    timeline->written_steps += coverage.total.events > 0;
    timeline->wanted += wanted;
    timeline->found += coverage_count(&coverage, FATE_FOUND);
    timeline->traced += coverage_count(&coverage, FATE_TRACED);
    timeline->lost += coverage_count(&coverage, FATE_LOST);
    timeline->damaged += coverage_count(&coverage, FATE_DAMAGED) + (coverage.total.invalid > 0);
    timeline->written += coverage_count(&coverage, FATE_WRITTEN);
    timeline->events += coverage.total.events;
    timeline->full += coverage_count(&coverage, FATE_FULL);
    names_destroy(&paths);
    coverage_destroy(&coverage);
}

static int explain_nothing(const struct timeline *timeline, struct error *error)
{
    const struct export_request *request = timeline->request;
    const char *path = request->input->path;
    if (!timeline->steps)
        return fail(error, "%s: no trace was recorded%s%s; run the job again with --profile=trace",
                    path, request->step_id ? " in step " : "",
                    request->step_id ? request->step_id : "");
    if (!timeline->wanted)
        return export_explain_no_rank(request, timeline->most_ranks, error);
    if (!timeline->files)
        return fail(error,
                    "%s: the rank files are gone, and only they hold the trace; keep "
                    "step-*/rank-*.h5 or node-*.h5 with the profile",
                    path);
    if (!timeline->found || timeline->damaged)
        return fail(error, "%s: no event of these ranks can be read", path);
    if (!timeline->traced && timeline->lost)
        return fail(error, "%s: these ranks were traced, but their files hold no trace", path);
    if (!timeline->traced)
        return fail(error,
                    "%s: these ranks recorded no trace; a rank does if it is in costly_ranks and "
                    "makes a call or enters a region",
                    path);
    if (request->from_ns == 0 && request->to_ns == INT64_MAX)
        return fail(error, "%s: the trace is empty: no call, region or GPU operation was recorded",
                    path);
    if (timeline->full)
        return fail(error, "%s: no event lies in that range of time, as buffers had filled", path);
    return fail(error,
                "%s: no event lies in that range of time; --from and --to count from the "
                "start of the timeline, which lasts %s",
                path, figure_seconds(timeline->span_s).text);
}

static void tell_untraced_steps(const struct names *steps)
{
    struct names first = *steps;
    first.count = first.count < MOST_STEPS_NAMED ? first.count : MOST_STEPS_NAMED;
    char *list = names_join(&first, ", ");
    if (steps->count)
        tell_user("step%s %s%s: not traced", plural((int64_t)steps->count), list,
                  first.count < steps->count ? ", ..." : "");
    free(list);
}

static char *describe(const struct timeline *timeline)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fprintf(out, "%s event%s of %s rank%s", figure_count(timeline->events).text,
            plural(timeline->events), figure_count(timeline->written).text,
            plural(timeline->written));
    if (timeline->written_steps > 1)
        fprintf(out, " in %s steps", figure_count(timeline->written_steps).text);
    return buffer_close(&buffer);
}

int timeline_check(const struct export_request *request, const char *path, struct error *error)
{
    (void)path;
    return request->wants_mean ? fail(error, "--mean is for hatchet; a timeline shows single ranks")
                               : 0;
}

int timeline_export(const struct export_request *request, const struct timeline_writer *writer,
                    struct output *output, char **contents, struct error *error)
{
    const struct job *job = &request->input->gather.job;
    struct timeline timeline = {
        .request = request,
        .canvas = {writer, output, {.from_ns = request->from_ns, .to_ns = request->to_ns}},
        .names_steps = job->step_count > 1,
    };
    find_span(&timeline, job);
    int64_t next_id = 1;
    for (size_t i = 0; i < job->step_count; i++)
        if (is_traced(&job->steps[i]) && export_wants_step(request, &job->steps[i]))
            take_process_ids(&next_id, &job->steps[i]);
    if (next_id > MOST_PROCESS_ID)
        return fail(error, "%s: too many ranks for one timeline; choose a step with --step",
                    request->input->path);
    /* Far enough on not to be read as a rank. */
    timeline.canvas.last_lane_id = (uint32_t)(next_id + 999) / 1000 * 1000;

    writer->start(output);
    next_id = 1;
    for (size_t i = 0; i < job->step_count && !output->cause; i++) {
        const struct profile *step = &job->steps[i];
        if (export_wants_step(request, step) && is_traced(step))
            export_step(&timeline, step, take_process_ids(&next_id, step));
        else if (export_wants_step(request, step))
            names_add(&timeline.untraced_steps, xstrdup(profile_launch(step)->step_id));
    }
    if (writer->finish)
        writer->finish(output);
    int result = timeline.events || output->cause ? 0 : explain_nothing(&timeline, error);
    if (result == 0) {
        tell_untraced_steps(&timeline.untraced_steps);
        *contents = describe(&timeline);
    }
    names_destroy(&timeline.untraced_steps);
    return result;
}
