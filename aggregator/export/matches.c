#include "export/matches.h"

#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A rank may wait for any other, so all are matched, unless that would take minutes. */
#define MOST_UNWANTED_BYTES (INT64_C(256) << 20)

static int64_t size_of_files(const struct rank_files *files)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < files->names.count; i++) {
        char *path = xformat("%s/%s", files->step_folder, files->names.items[i]);
        struct stat status;
        bytes = add_counts(bytes, stat(path, &status) == 0 ? status.st_size : 0);
        free(path);
    }
    return bytes;
}

static void choose_files(struct step_matches *matches, const struct export_request *request)
{
    export_input_rank_files(request->input, matches->step, "all", &matches->files);
    if (!export_chooses_ranks(request))
        return;
    struct rank_files wanted;
    export_input_rank_files(request->input, matches->step, request->ranks, &wanted);
    matches->is_narrowed =
        size_of_files(&matches->files) - size_of_files(&wanted) > MOST_UNWANTED_BYTES;
    rank_files_destroy(matches->is_narrowed ? &matches->files : &wanted);
    if (matches->is_narrowed)
        matches->files = wanted;
}

static int64_t start_of(const struct rank_row *rank)
{
    return whole_ns(rank->start_unix_s);
}

static int64_t find_anchor(const struct step_matches *matches)
{
    int64_t first_ns = INT64_MAX, first_aligned_ns = INT64_MAX;
    FOR_EACH_ROW (const struct rank_row, rank, &matches->step->ranks) {
        int64_t own_ns = start_of(rank);
        int64_t aligned_ns = clock_map_ns(step_matches_map(matches, rank), own_ns);
        if (own_ns && own_ns < first_ns)
            first_ns = own_ns;
        if (own_ns && aligned_ns < first_aligned_ns)
            first_aligned_ns = aligned_ns;
    }
    return first_ns - first_aligned_ns;
}

static bool uses_mpi(const struct profile *step)
{
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (rank->uses_mpi > 0)
            return true;
    return false;
}

void step_matches_open(struct step_matches *matches, const struct export_request *request,
                       const struct profile *step)
{
    *matches = (struct step_matches){.step = step};
    if (!uses_mpi(step))
        return;
    choose_files(matches, request);
    conference_alone(&matches->held, &matches->files);
    matching_create(&matches->held.conference, &matches->matching);
    matches->anchor_ns = find_anchor(matches);
}

void step_matches_close(struct step_matches *matches)
{
    matching_destroy(matches->matching);
    conference_destroy(&matches->held);
    rank_files_destroy(&matches->files);
}

const struct clock_map *step_matches_map(const struct step_matches *matches,
                                         const struct rank_row *rank)
{
    return matches->matching ? clocks_map(matching_clocks(matches->matching), clock_of_trace(rank))
                             : NULL;
}

static int64_t doubt_of(const struct step_matches *matches, const struct rank_row *rank)
{
    if (!matches->matching)
        return NOT_KNOWN;
    const struct matched_rank *first = matching_ranks(matches->matching)->rows;
    return clocks_doubt_ns(matching_clocks(matches->matching), first->clock, clock_of_trace(rank));
}

bool step_matches_align(const struct step_matches *matches, const struct rank_row *rank)
{
    return doubt_of(matches, rank) != NOT_KNOWN;
}

void step_matches_tell_clocks(const struct step_matches *matches)
{
    double most_moved_ns = 0, most_doubt_ns = 0;
    FOR_EACH_ROW (const struct rank_row, rank, &matches->step->ranks) {
        const struct clock_map *map = step_matches_map(matches, rank);
        int64_t ends[] = {start_of(rank), whole_ns(rank->end_unix_s)};
        for (size_t i = 0; i < LENGTH_OF(ends); i++)
            most_moved_ns =
                fmax(most_moved_ns, fabs((double)(clock_map_ns(map, ends[i]) - ends[i])));
        most_doubt_ns = fmax(most_doubt_ns, (double)doubt_of(matches, rank));
    }
    if (most_moved_ns > 0)
        tell_user("step %s: the nodes' clocks differed by up to %s, and are aligned to about %s",
                  profile_launch(matches->step)->step_id, figure_seconds(most_moved_ns / 1e9).text,
                  figure_seconds(most_doubt_ns / 1e9).text);
}

void step_matches_tell(const struct step_matches *matches)
{
    const char *step_id = profile_launch(matches->step)->step_id;
    step_matches_tell_clocks(matches);
    if (uses_mpi(matches->step) && !matches->matching)
        tell_user("step %s: messages and waiting are not shown; the traces have no record of them, "
                  "or TMPDIR has no room to match them",
                  step_id);
    else if (matches->matching && matches->is_narrowed)
        tell_user("step %s: waiting for ranks outside --ranks is not shown, as their traces are "
                  "too large to read for it",
                  step_id);
}
