#include "merge/conference.h"

#include "config/features.h"
#include "model/merging.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static const struct crew alone = {.size = 1, .fan = 1};

static bool tell_watcher(struct held_conference *held, struct merge_progress progress)
{
    const struct merge_means *means = held->means;
    progress.files = held->files;
    progress.is_comparing = true;
    held->gave_up =
        held->gave_up || (means->watch && !means->watch(&progress, means->context) && !means->crew);
    return !held->gave_up;
}

static bool goes_on(struct conference *conference)
{
    struct held_conference *held = (struct held_conference *)conference;
    double elapsed_s = (double)(clock_ns(CLOCK_MONOTONIC) - held->start_ns) / 1e9;
    return tell_watcher(held, (struct merge_progress){.elapsed_s = elapsed_s});
}

static void visit_file(struct rank_reader *reader, conference_visitor *visit, void *context)
{
    struct job ranks;
    rank_reader_next(reader, &ranks, &(struct error){{0}}); /* the merge will tell of a failure */
    const struct rank_files *files = reader->files;
    char *path = xformat("%s/%s", files->step_folder, files->names.items[reader->next]);
    for (size_t i = 0; i < ranks.step_count; i++) {
        visit(&ranks.steps[i], i + reader->from_bundle < ranks.step_count ? path : NULL, context);
        profile_destroy(&ranks.steps[i]); /* while it is in the cache */
    }
    free(path);
    job_destroy(&ranks);
}

static bool read_ranks(struct conference *conference, const char *const *tables,
                       conference_visitor *visit, void *context)
{
    struct held_conference *held = (struct held_conference *)conference;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct rank_reader reader;
    rank_reader_init(&reader, held->files, conference->crew, tables);
    while (!rank_reader_is_done(&reader) && !held->gave_up) {
        size_t before = reader.done;
        visit_file(&reader, visit, context);
        tell_watcher(held, merge_progress_of(&reader, before, start_ns));
    }
    rank_reader_destroy(&reader);
    return !held->gave_up;
}

static const char *scratch_folder(struct conference *conference)
{
    struct held_conference *held = (struct held_conference *)conference;
    const struct crew *crew = conference->crew;
    if (held->has_sought_scratch)
        return held->scratch;
    held->has_sought_scratch = true;
    if (!crew->member && held->may_write)
        scratch_create(&held->made, held->files->step_folder);
    /* A launcher's processes may lie on several nodes. */
    if (!crew->member && !held->made.path && (crew->forked || crew->size == 1))
        scratch_create(&held->made, scratch_path());
    struct bytes name = {0};
    if (held->made.path)
        bytes_add(&name, held->made.path, strlen(held->made.path));
    if (crew_broadcast(crew, &name) && name.size)
        held->scratch = xstrndup(name.data, name.size);
    bytes_clear(&name);
    return held->scratch;
}

/* By the first rank that can be read. */
static bool was_traced(const struct rank_files *files)
{
    struct rank_reader reader;
    struct job ranks = {0};
    rank_reader_init(&reader, files, &alone, (const char *const[]){NULL});
    while (!ranks.step_count && !rank_reader_is_done(&reader))
        rank_reader_next(&reader, &ranks, &(struct error){{0}});
    bool is_traced =
        ranks.step_count && features_added(profile_launch(ranks.steps)->features) & FEATURE_TRACE;
    job_destroy(&ranks);
    rank_reader_destroy(&reader);
    return is_traced;
}

static bool agree_on_traces(struct held_conference *held)
{
    struct bytes verdict = {0};
    if (!held->conference.crew->member && was_traced(held->files))
        bytes_add(&verdict, "", 1);
    bool agreed = crew_broadcast(held->conference.crew, &verdict);
    held->conference.may_have_traces = verdict.size;
    bytes_clear(&verdict);
    return agreed;
}

void conference_init(struct held_conference *held, const struct crew *crew,
                     const struct rank_files *files, const struct merge_means *means,
                     bool may_write)
{
    *held = (struct held_conference){{crew, false, read_ranks, goes_on, scratch_folder},
                                     files,
                                     means,
                                     clock_ns(CLOCK_MONOTONIC),
                                     may_write};
}

void conference_alone(struct held_conference *held, const struct rank_files *files)
{
    static const struct merge_means unlimited;
    conference_init(held, &alone, files, &unlimited, false);
    agree_on_traces(held);
}

bool conference_compare(struct held_conference *held)
{
    if (!agree_on_traces(held))
        return false;
    for (size_t i = 0; i < source_count; i++) {
        const struct comparison *comparison = SOURCE_HOOK(i, merging, comparison);
        if (comparison && !comparison->compare(&held->conference, &held->outcomes[i]))
            return false;
    }
    return !held->gave_up;
}

void conference_amend(const struct held_conference *held, struct profile *rank)
{
    for (size_t i = 0; i < source_count; i++)
        if (held->outcomes[i])
            all_sources[i]->merging->comparison->amend(held->outcomes[i], rank);
}

void conference_destroy(struct held_conference *held)
{
    for (size_t i = 0; i < source_count; i++)
        if (held->outcomes[i])
            all_sources[i]->merging->comparison->destroy(held->outcomes[i]);
    scratch_destroy(&held->made);
    free(held->scratch);
    *held = (struct held_conference){0};
}
