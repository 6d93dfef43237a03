/* The OTF2 export: one traced step, for Vampir and Scalasca. The ranks' files are read twice: first
 * to learn which ranks and which messages the archive will have, and then to write them. */
#include "config/features.h"
#include "export/coverage.h"
#include "export/matches.h"
#include "export/otf2/folder.h"
#include "export/otf2/locations.h"
#include "store/trace/exchanges.h"
#include "util/module.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK_EXCHANGES = 512
};

struct exporting {
    const struct export_request *request;
    const struct profile *step;
    struct names paths, hosts;
    struct coverage coverage;
    struct step_matches matches;
    struct archive_writing writing;
    /* For each rank of the step: its place in the archive, and its file; or NOT_KNOWN. */
    int64_t *places, *files;
    size_t rank_count;
    bool uses_mpi, has_exchanges;
};

typedef void rank_visitor(struct exporting *e, size_t file, const struct profile *rank);

static int check(const struct export_request *request, const char *path, struct error *error)
{
    if (request->wants_mean)
        return fail(error, "--mean is for hatchet; an OTF2 archive shows single ranks");
    if (request->has_time_range)
        return fail(error, "--from and --to are for perfetto and chrome; an OTF2 archive has the "
                           "whole run, so that each message has both its ends");
    return archive_folder_check(path, error);
}

static const struct archive_library *load_library(struct error *error)
{
    const char *reason;
    const struct archive_library *library = module_symbol(
        ARCHIVE_MODULE, ARCHIVE_SYMBOL, "this jobprof was built without libotf2", &reason);
    if (!library)
        error_set(error, "cannot write OTF2: %s; --format perfetto has the same timeline", reason);
    return library;
}

static const struct profile *choose_step(const struct export_request *request, struct error *error)
{
    const struct job *job = &request->input->gather.job;
    const struct profile *chosen = NULL;
    for (const struct profile *step = job->steps; step < END_OF(job->steps, job->step_count);
         step++) {
        if (!export_wants_step(request, step) ||
            !(features_added(profile_launch(step)->features) & FEATURE_TRACE))
            continue;
        if (chosen) {
            error_set(error,
                      "%s: several steps were traced, and an OTF2 archive holds one; choose it, as "
                      "with --step %s",
                      request->input->path, profile_launch(chosen)->step_id);
            return NULL;
        }
        chosen = step;
    }
    if (!chosen)
        error_set(error, "%s: no trace was recorded%s%s; run the job again with --profile=trace",
                  request->input->path, request->step_id ? " in step " : "",
                  request->step_id ? request->step_id : "");
    return chosen;
}

/* Merging may have named the file already. */
static void tell_damage(const struct exporting *e, const struct error *error)
{
    if (!names_contain(&e->request->input->gather.told, error->text))
        tell_user("%s", error->text);
}

static const struct rank_row *row_of(const struct profile *rank)
{
    return rank->ranks.rows;
}

/* Visits the wanted ranks of the step. With `tells`, it names the files that it cannot use. */
static void visit_ranks(struct exporting *e, rank_visitor *visit, bool tells)
{
    const char *launch_id = profile_launch(e->step)->launch_id;
    for (size_t i = 0; i < e->paths.count && !archive_folder_is_interrupted(); i++) {
        struct job ranks = {0};
        struct error error;
        if (store_read(e->paths.items[i], LEVEL_RANK, &ranks.steps, &ranks.step_count, &error) !=
            STORE_OK) {
            if (tells)
                tell_damage(e, &error);
            continue;
        }
        for (const struct profile *rank = ranks.steps; rank < END_OF(ranks.steps, ranks.step_count);
             rank++)
            if (strcmp(profile_launch(rank)->launch_id, launch_id) == 0 &&
                row_of(rank)->rank < e->coverage.ranks &&
                e->coverage.fates[row_of(rank)->rank] & FATE_WANTED)
                visit(e, i, rank);
        job_destroy(&ranks);
    }
}

/* A failure is told when the rank is written. */
static void add_partners(struct exporting *e, const char *path, int64_t rank)
{
    struct error error;
    struct exchange_reader *reader = exchanges_open(path, rank, &error);
    if (reader && exchanges_tables(reader)) {
        struct exchange *block = xcalloc(BLOCK_EXCHANGES, sizeof *block);
        e->has_exchanges = true;
        partners_add_rank(e->writing.partners, rank, exchanges_tables(reader));
        for (int64_t count; (count = exchanges_read(reader, block, BLOCK_EXCHANGES, &error)) > 0;)
            for (int64_t i = 0; i < count; i++)
                partners_add(e->writing.partners, &block[i]);
        free(block);
    }
    exchanges_close(reader);
}

static void survey_rank(struct exporting *e, size_t file, const struct profile *rank)
{
    int64_t number = row_of(rank)->rank;
    if (e->coverage.fates[number] != FATE_WANTED) /* it is in a copy of its file */
        return;
    struct table tracks = {.schema = &track_schema};
    struct error error;
    struct trace_reader *reader = trace_open(e->paths.items[file], number, &tracks, &error);
    if (!reader)
        tell_damage(e, &error);
    coverage_add(&e->coverage, number, &(struct rank_outcome){.gaps = rank_trace_gaps(rank)},
                 !reader);
    trace_close(reader);
    if (tracks.count) {
        e->files[number] = (int64_t)file;
        e->uses_mpi |= row_of(rank)->uses_mpi > 0;
        add_partners(e, e->paths.items[file], number);
    }
    table_clear(&tracks);
}

static uint32_t host_of(struct exporting *e, const struct rank_row *row)
{
    char *name = text_printable(*row->node ? row->node : row->host);
    size_t place = e->hosts.count;
    while (place && strcmp(e->hosts.items[place - 1], name) != 0)
        place--;
    if (place) {
        free(name);
        return (uint32_t)place - 1;
    }
    names_add(&e->hosts, name);
    return (uint32_t)e->hosts.count - 1;
}

/* The archive's ranks count from 0, whichever of the step's they are. */
static void place_ranks(struct exporting *e)
{
    for (int64_t rank = 0; rank < e->coverage.ranks; rank++) {
        if (e->files[rank] == NOT_KNOWN)
            continue;
        char *name = xformat("MPI Rank %" PRId64, rank);
        e->places[rank] = (int64_t)e->rank_count++;
        table_append(&e->writing.processes,
                     &(struct archive_process){e->uses_mpi ? name : name + strlen("MPI "), 0,
                                               (uint32_t)e->places[rank]});
        free(name);
    }
    partners_settle(e->writing.partners, e->places);
}

static void write_rank(struct exporting *e, size_t file, const struct profile *rank)
{
    const struct rank_row *row = row_of(rank);
    if (e->files[row->rank] != (int64_t)file || e->writing.library->failure())
        return;
    e->files[row->rank] = NOT_KNOWN;
    size_t place = (size_t)e->places[row->rank];
    ((struct archive_process *)table_row(&e->writing.processes, place))->host = host_of(e, row);
    struct archive_rank archived = {e->paths.items[file], rank, (uint32_t)place,
                                    step_matches_map(&e->matches, row), e->matches.anchor_ns};
    struct rank_outcome outcome;
    struct error error;
    int result = locations_write(&e->writing, &archived, &outcome, &error);
    if (result < 0)
        tell_damage(e, &error);
    outcome.clock_is_adrift &= !step_matches_align(&e->matches, row);
    coverage_add(&e->coverage, row->rank, &outcome, result < 0);
}

static void define(struct exporting *e)
{
    const struct launch_row *launch = profile_launch(e->step);
    const struct archive_writing *w = &e->writing;
    char *plain =
        xformat("%s, job %s, step %s", launch->executable, launch->job_id, launch->step_id);
    char *description = text_printable(plain);
    struct archive_definitions all = {
        .machine = "cluster",
        .description = description,
        .begin_ns = w->begin_ns,
        .end_ns = w->end_ns,
        .has_all_messages = (e->has_exchanges || !e->uses_mpi) && !w->counts.outside &&
                            !w->counts.lacking && !w->counts.unrecorded_ranks,
        .host_count = e->hosts.count,
        .rank_count = e->rank_count,
        .process_count = w->processes.count,
        .location_count = w->locations.count,
        .region_count = w->regions.count,
        .hosts = (const char *const *)e->hosts.items,
        .processes = w->processes.rows,
        .locations = w->locations.rows,
        .regions = w->regions.rows,
    };
    all.communicators = partners_communicators(w->partners, &all.communicator_count);
    w->library->close(w->archive, &all);
    free(description);
    free(plain);
}

static int explain_no_rank(const struct exporting *e, size_t files, struct error *error)
{
    const char *path = e->request->input->path;
    if (!coverage_count(&e->coverage, FATE_WANTED))
        return export_explain_no_rank(e->request, e->coverage.ranks, error);
    if (!files)
        return fail(error,
                    "%s: the rank files are gone, and only they hold the trace; keep "
                    "step-*/rank-*.h5 or node-*.h5 with the profile",
                    path);
    coverage_tell(&e->coverage, e->step);
    return fail(error, "%s: these ranks have no trace that can be read", path);
}

static void tell_omissions(const struct exporting *e)
{
    const char *step_id = profile_launch(e->step)->step_id;
    const struct point_counts *counts = &e->writing.counts;
    coverage_tell(&e->coverage, e->step);
    step_matches_tell_clocks(&e->matches);
    if (e->uses_mpi && !e->has_exchanges)
        tell_user("step %s: the archive has MPI's calls but no messages, as the traces have no "
                  "record of them; run the job again to get them",
                  step_id);
    else if (e->uses_mpi && !e->matches.matching)
        tell_user("step %s: the nodes' clocks are not aligned, so messages may seem to run "
                  "backwards; set TMPDIR to a folder with room to match them",
                  step_id);
    if (counts->outside)
        tell_user("step %s: messages and collectives with ranks that are not in the archive (%s): "
                  "only their calls are shown",
                  step_id, figure_count(counts->outside).text);
    if (counts->lacking)
        tell_user(
            "step %s: sends, receives and collectives that did not end, or whose partners the "
            "traces lack (%s): only their calls are shown",
            step_id, figure_count(counts->lacking).text);
}

static int write_archive(struct exporting *e, const char *path, int64_t *bytes, struct error *error)
{
    const struct archive_library *library = e->writing.library;
    struct archive_folder folder;
    if (archive_folder_open(&folder, path, error) < 0)
        return -1;
    e->writing.archive = library->open(folder.temporary, e->rank_count);
    visit_ranks(e, write_rank, false);
    bool is_whole = e->coverage.total.events > 0 && !archive_folder_is_interrupted();
    for (int64_t rank = 0; rank < e->coverage.ranks; rank++)
        is_whole &= e->files[rank] == NOT_KNOWN;
    if (is_whole)
        define(e);
    else
        library->close(e->writing.archive, NULL);
    if (is_whole && !library->failure())
        return archive_folder_commit(&folder, bytes, error);
    archive_folder_abandon(&folder);
    if (library->failure())
        return fail(error, "cannot write %s: %s; make room, or name another place", path,
                    library->failure());
    return fail(error, "%s: the events of these ranks cannot be read", e->request->input->path);
}

static char *describe(const struct exporting *e)
{
    int64_t events = e->coverage.total.events, messages = e->writing.counts.messages;
    return xformat("%s event%s and %s message%s of %s rank%s", figure_count(events).text,
                   plural(events), figure_count(messages).text, plural(messages),
                   figure_count((int64_t)e->rank_count).text, plural((int64_t)e->rank_count));
}

static int export_step(struct exporting *e, const char *path, char **contents, int64_t *bytes,
                       struct error *error)
{
    size_t files = export_input_files(e->request->input, e->step, e->request->ranks, &e->paths);
    visit_ranks(e, survey_rank, true);
    place_ranks(e);
    if (!e->rank_count)
        return explain_no_rank(e, files, error);
    step_matches_open(&e->matches, e->request, e->step);
    int result = write_archive(e, path, bytes, error);
    if (result == 0) {
        tell_omissions(e);
        *contents = describe(e);
    }
    step_matches_close(&e->matches);
    return result;
}

static int write_folder(const struct export_request *request, const char *path, char **contents,
                        int64_t *bytes, struct error *error)
{
    const struct archive_library *library = load_library(error);
    struct exporting e = {request, library ? choose_step(request, error) : NULL};
    if (!e.step || archive_folder_check(path, error) < 0)
        return -1;
    int64_t ranks = profile_launch(e.step)->ranks;
    coverage_init(&e.coverage, ranks, request->ranks);
    if (request->input->is_rank_file)
        coverage_want_only_own(&e.coverage, e.step);
    archive_writing_init(&e.writing, library);
    e.places = xcalloc((size_t)ranks, sizeof *e.places);
    e.files = xcalloc((size_t)ranks, sizeof *e.files);
    for (int64_t rank = 0; rank < ranks; rank++)
        e.places[rank] = e.files[rank] = NOT_KNOWN;
    int result = export_step(&e, path, contents, bytes, error);
    free(e.files);
    free(e.places);
    archive_writing_destroy(&e.writing);
    coverage_destroy(&e.coverage);
    names_destroy(&e.hosts);
    names_destroy(&e.paths);
    return result;
}

const struct export_format otf2_format = {
    .name = "otf2",
    .check = check,
    .write_folder = write_folder,
    .advice = "open " ARCHIVE_NAME ".otf2 in that folder with Vampir, Scalasca or otf2-print",
};
