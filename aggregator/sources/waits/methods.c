/* Runs both methods, and gives each rank the better one's figures. */
#include "model/merging.h"
#include "model/trace.h"
#include "model/warnings.h"
#include "sources/waits/exact/agreement.h"
#include "sources/waits/exact/chains/parts.h"
#include "sources/waits/exact/exact.h"
#include "sources/waits/sampled/sampled.h"
#include "sources/waits/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

struct outcomes {
    struct sampled *sampled;
    struct exact *exact;
    int64_t trace_gaps; /* over all ranks */
};

static void count_trace_gaps(struct profile *rank, const char *path, void *context)
{
    (void)path;
    for (size_t i = 0; i < TRACE_GAP_COUNT; i++)
        *(int64_t *)context += (int64_t)warnings_count(&rank->warnings, trace_gaps[i]);
}

static bool compare(struct conference *conference, void **outcome)
{
    struct outcomes *outcomes = *outcome = xcalloc(1, sizeof *outcomes);
    if (!sampled_compare(conference, &outcomes->sampled) ||
        !exact_compare(conference, &outcomes->exact))
        return false;
    return !conference->may_have_traces ||
           (conference->read(conference, (const char *const[]){"warnings", NULL}, count_trace_gaps,
                             &outcomes->trace_gaps) &&
            agree_on_sums(conference->crew, &outcomes->trace_gaps, 1));
}

static int64_t total_wait_ns(const struct found *found)
{
    int64_t total = 0;
    FOR_EACH_ROW (const struct found_wait, row, &found->waits)
        total = add_counts(total, row->wait_ns);
    return total;
}

static int64_t total_caused_ns(const struct found *found)
{
    int64_t total = 0;
    FOR_EACH_ROW (const struct found_cause, row, &found->causes)
        total = add_counts(total, row->caused_ns);
    return total;
}

/* Polls can fill a trace with events while it still has room for messages. It then knows every
 * wait, but no longer what the two ranks were doing. */
static void complete_causes(const struct outcomes *outcomes, struct found *exact,
                            const struct found *sampled, const struct profile *rank)
{
    if (outcomes->trace_gaps && total_caused_ns(sampled) > total_caused_ns(exact)) {
        table_clear(&exact->causes);
        table_copy(&exact->causes, &sampled->causes);
    } else {
        chains_divide_parts(exact, sampled, rank);
    }
}

static void amend(void *outcome, struct profile *rank)
{
    const struct outcomes *outcomes = outcome;
    struct found sampled, exact;
    found_init(&sampled);
    found_init(&exact);
    bool is_sampled = outcomes->sampled && sampled_find(outcomes->sampled, rank, &sampled);
    bool is_exact = outcomes->exact && exact_find(outcomes->exact, rank, &exact);
    const struct rank_row *own = rank->ranks.rows;
    if (!is_exact && sampled_lacks_room(outcomes->sampled))
        profile_warn(rank, own->rank, &gap_wait_samples_no_room, NULL, own->uses_mpi > 0);
    if (is_exact && is_sampled)
        exact.sampled_wait_ns = total_wait_ns(&sampled);
    exact.is_ideal_sampled = exact.ideal_ns == NOT_KNOWN;
    if (exact.is_ideal_sampled)
        exact.ideal_ns = sampled.ideal_ns;
    complete_causes(outcomes, &exact, &sampled, rank);
    waits_store(rank, is_exact ? &exact : &sampled);
    found_destroy(&sampled);
    found_destroy(&exact);
}

static void destroy(void *outcome)
{
    struct outcomes *outcomes = outcome;
    sampled_destroy(outcomes->sampled);
    exact_destroy(outcomes->exact);
    free(outcomes);
}

const struct comparison waits_comparison = {compare, amend, destroy};
