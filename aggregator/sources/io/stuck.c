#include "sources/io/stuck.h"

#include "analysis/gaps.h"
#include "model/rank_tables.h"
#include "sources/io/tables.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A call that has lasted less was only the one that the kill came upon. */
#define LEAST_STUCK_S 1.0

/* Free it. */
static char *file_in_words(const struct open_call_row *call)
{
    return *call->path    ? xstrdup(call->path)
           : *call->mount ? xformat("a file under %s", call->mount)
                          : xstrdup("a file");
}

/* Where it cannot be read, the views of the table show the damage. */
static void scan_calls(const struct profile *profile, rows_visitor *visit, void *context)
{
    const struct table *calls = io_table(profile, OPEN_CALLS_TABLE);
    if (profile_is_step(profile))
        step_scan(profile, calls, 0, INT64_MAX, visit, context, &(struct error){{0}});
    else
        visit(calls, context);
}

struct placing {
    struct waiter *waiters;
    size_t count;
    struct names *texts;
};

static const char *keep(struct names *texts, char *text)
{
    names_add(texts, text);
    return text;
}

/* A rank that is in a file within MPI waits for no other rank. One that is in MPI while another
 * thread is in a file stays there. */
static void place_batch(const struct table *calls, void *context)
{
    const struct placing *p = context;
    FOR_EACH_ROW (const struct open_call_row, call, calls) {
        struct waiter *waiter =
            bsearch(&call->rank, p->waiters, p->count, sizeof *p->waiters, compare_integers);
        if (!waiter || (*waiter->call && (!call->is_in_mpi || call->inside_s < LEAST_WAIT_S)))
            continue;
        waiter->call = "";
        waiter->place = keep(p->texts, xstrdup(call->call));
        waiter->file = keep(p->texts, file_in_words(call));
        waiter->inside_ms = llround(fmin(fmax(call->inside_s, 0), 1e9) * 1e3);
    }
}

void io_place_waiters(const struct profile *profile, struct waiter *waiters, size_t count,
                      struct names *texts)
{
    if (count)
        scan_calls(profile, place_batch, &(struct placing){waiters, count, texts});
}

struct stuck {
    struct table longest;
    struct rank_set ranks;
};

static void note_batch(const struct table *calls, void *context)
{
    struct stuck *stuck = context;
    FOR_EACH_ROW (const struct open_call_row, call, calls) {
        if (!(call->inside_s >= LEAST_STUCK_S))
            continue;
        rank_set_add(&stuck->ranks, call->rank);
        if (stuck->longest.count &&
            call->inside_s <= ((struct open_call_row *)stuck->longest.rows)->inside_s)
            continue;
        table_clear(&stuck->longest);
        table_append(&stuck->longest, call);
    }
}

char *io_tell_of_stuck_ranks(const struct profile *step)
{
    struct stuck stuck = {{&open_call_schema}};
    scan_calls(step, note_batch, &stuck);
    if (!stuck.longest.count)
        return NULL;
    const struct open_call_row *call = stuck.longest.rows;
    char *file = file_in_words(call), *ranks = rank_set_text(&stuck.ranks);
    char *longest = xformat("rank %" PRId64 " had been in %s on %s for %s", call->rank, call->call,
                            file, figure_seconds(call->inside_s).text);
    char *text = stuck.ranks.count == 1 ? xstrdup(longest)
                                        : xformat("%s were in calls on files; %s", ranks, longest);
    free(longest);
    free(ranks);
    free(file);
    free(stuck.ranks.ranks);
    table_clear(&stuck.longest);
    return text;
}
