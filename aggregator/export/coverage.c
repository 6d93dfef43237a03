#include "export/coverage.h"

#include "export/lanes.h"
#include "journal/filters.h"
#include "util/text.h"
#include "util/units.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_RUNS = 8
};

void coverage_init(struct coverage *coverage, int64_t ranks, const char *wanted)
{
    *coverage =
        (struct coverage){.ranks = ranks, .fates = xcalloc((size_t)ranks, sizeof *coverage->fates)};
    for (int64_t rank = 0; rank < ranks; rank++)
        if (ranges_contain(wanted, rank))
            coverage->fates[rank] = FATE_WANTED;
}

void coverage_destroy(struct coverage *coverage)
{
    free(coverage->fates);
}

void coverage_want_only_own(struct coverage *coverage, const struct profile *step)
{
    const struct rank_row *own = step->ranks.rows, *end = END_OF(own, step->ranks.count);
    for (int64_t rank = 0; rank < coverage->ranks; rank++) {
        if (own < end && own->rank == rank)
            own++;
        else
            coverage->fates[rank] = 0;
    }
}

void coverage_add(struct coverage *coverage, int64_t rank, const struct rank_outcome *outcome,
                  bool is_damaged)
{
    coverage->fates[rank] |=
        FATE_FOUND | (outcome->was_traced ? FATE_TRACED : 0) | (is_damaged ? FATE_DAMAGED : 0) |
        (outcome->events ? FATE_WRITTEN : 0) | (outcome->dropped ? FATE_FULL : 0) |
        (outcome->cut ? FATE_CUT : 0) |
        (outcome->events && outcome->clock_is_adrift ? FATE_ADRIFT : 0) | outcome->gaps * FATE_GAP;
    struct rank_outcome *total = &coverage->total;
    total->events += outcome->events;
    total->cut += outcome->cut;
    total->dropped = add_counts(total->dropped, outcome->dropped);
    total->invalid += outcome->invalid;
    total->crowded_out += outcome->crowded_out;
    if (outcome->arrow_trouble)
        total->arrow_trouble = outcome->arrow_trouble;
}

int64_t coverage_count(const struct coverage *coverage, enum rank_fate fate)
{
    int64_t count = 0;
    for (int64_t rank = 0; rank < coverage->ranks; rank++)
        count += (coverage->fates[rank] & fate) != 0;
    return count;
}

/* Names the ranks, if any, that have the fate `with` and none of `without`. Takes over `what`. */
static void tell_ranks(const struct coverage *coverage, const char *step_id, unsigned with,
                       unsigned without, char *what)
{
    int64_t *ranks = xreallocarray(NULL, (size_t)coverage->ranks, sizeof *ranks), count = 0;
    for (int64_t rank = 0; rank < coverage->ranks; rank++)
        if ((coverage->fates[rank] & (with | without)) == with)
            ranks[count++] = rank;
    char *list = text_ranges(ranks, (size_t)count, MOST_RUNS);
    if (count)
        tell_user("step %s, rank%s %s: %s", step_id, plural(count), list, what);
    free(list);
    free(ranks);
    free(what);
}

static bool spans_hosts(const struct coverage *coverage, const struct profile *step)
{
    const char *host = NULL;
    FOR_EACH_ROW (const struct rank_row, row, &step->ranks) {
        if (!(coverage->fates[row->rank] & FATE_WRITTEN))
            continue;
        if (host && strcmp(host, row->host) != 0)
            return true;
        host = row->host;
    }
    return false;
}

/* A higher limit is the cure only where nothing else was in the way. */
static void tell_losses(const struct coverage *coverage, const char *step_id)
{
    int64_t dropped = coverage->total.dropped;
    bool has_other_cause =
        coverage_count(coverage, FATE_GAP << TRACE_WITHOUT_ROOM | FATE_GAP << TRACE_UNSEALED);
    tell_ranks(coverage, step_id, FATE_FULL, 0,
               has_other_cause
                   ? xformat("%s event%s dropped", figure_count(dropped).text, plural(dropped))
                   : xformat("full buffers dropped %s event%s; raise limits.trace, or record less",
                             figure_count(dropped).text, plural(dropped)));
    for (enum trace_gap gap = 0; gap < TRACE_GAP_COUNT; gap++)
        if (gap != TRACE_OVER_LIMIT || has_other_cause)
            tell_ranks(coverage, step_id, FATE_GAP << gap, 0, gap_text(trace_gaps[gap], NULL));
}

void coverage_tell(const struct coverage *coverage, const struct profile *step)
{
    const char *step_id = profile_launch(step)->step_id;
    const struct rank_outcome *total = &coverage->total;
    tell_ranks(coverage, step_id, FATE_WANTED, FATE_FOUND,
               xstrdup("left out, with no rank file that can be read"));
    tell_ranks(coverage, step_id, FATE_FOUND, FATE_TRACED | FATE_DAMAGED | FATE_LOST,
               xstrdup("not traced"));
    tell_ranks(coverage, step_id, FATE_DAMAGED, 0, xstrdup("left out from the damage on"));
    tell_losses(coverage, step_id);
    tell_ranks(coverage, step_id, FATE_CUT, 0,
               xformat("%s event%s had not ended when the process did",
                       figure_count(total->cut).text, plural(total->cut)));
    if (spans_hosts(coverage, step))
        tell_ranks(coverage, step_id, FATE_ADRIFT, 0,
                   xstrdup("the node's clock was not synchronized, so may be off from the others"));
    if (total->invalid)
        tell_user("step %s: left out %s event%s with an impossible time or name", step_id,
                  figure_count(total->invalid).text, plural(total->invalid));
    if (total->crowded_out)
        tell_user("step %s: left out %s event%s that overlapped %d others on one track", step_id,
                  figure_count(total->crowded_out).text, plural(total->crowded_out), MOST_LANES);
    if (total->arrow_trouble == EOVERFLOW)
        tell_user("step %s: some arrows are missing, as a rank has too many launches; use --from "
                  "and --to",
                  step_id);
    else if (total->arrow_trouble)
        tell_user("step %s: some arrows are missing, as a temporary file failed (%s); set TMPDIR",
                  step_id, strerror(total->arrow_trouble));
}
