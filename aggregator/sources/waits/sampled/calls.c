#include "sources/waits/sampled/calls.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A partner that came within this share of a call's length of the last is about as late. */
#define SHARE_OF_CALL 0.125
/* What is shown may fall this many standard errors short by chance, if that is no more than this
 * share of what it has to explain. */
#define MOST_ERRORS 3.0
#define MOST_LACKING 0.6
/* Receives and sends that show waiting this many standard errors apart do not show the same. */
#define TELLING_ERRORS 2.0

const struct schema sampled_call_schema = {.row_size = sizeof(struct sampled_call)};

static int compare_calls(const struct held_exchange *a, const struct held_exchange *b)
{
    return a->use != b->use             ? COMPARE(a->use, b->use)
           : a->entry_ns != b->entry_ns ? COMPARE(a->entry_ns, b->entry_ns)
                                        : COMPARE(a->exit_ns, b->exit_ns);
}

/* An exchange, and what its partner did. */
struct request {
    const struct held_exchange *exchange;
    struct lateness lateness;
};

static int compare_requests(const void *first, const void *second)
{
    const struct request *a = first, *b = second;
    int order = compare_calls(a->exchange, b->exchange);
    return order ? order : COMPARE(a->exchange->row, b->exchange->row);
}

/* Where one call posts a send and a receive, it is the send that was waited for. */
static bool is_later(const struct lateness *a, const struct lateness *b)
{
    return a->wait_ns != b->wait_ns ? a->wait_ns > b->wait_ns
                                    : b->is_late_receiver && !a->is_late_receiver;
}

/* Each exchange stands for an equal part of its call. Returns false if none tells anything. */
static bool join(const struct request *requests, size_t count, int64_t threshold_ns,
                 struct sampled_call *call)
{
    const struct held_exchange *first = requests->exchange;
    *call = (struct sampled_call){.time_ns = (double)first->call_ns, .is_certain = true};
    size_t told = 0, all = first->requests > count ? first->requests : count;
    if (count < all && first->call_ns > threshold_ns) { /* the others had no number */
        call->unsure_ns = call->time_ns;
        all = count;
    }
    for (const struct request *request = requests; request < requests + count; request++) {
        const struct lateness *lateness = &request->lateness;
        if (!lateness->chance)
            continue;
        if (!told++ || is_later(lateness, &call->last)) {
            call->exchange = request->exchange;
            call->last = *lateness;
        }
        call->stands_for += 1 / (lateness->chance * (double)all);
        bool sends = request->exchange->kind == SAMPLED_SEND;
        call->ways[sends].count += 1 / lateness->chance;
        call->ways[sends].wait_ns +=
            fmin(lateness->wait_ns / lateness->seen, call->time_ns) / lateness->chance;
        call->is_certain = call->is_certain && lateness->chance == 1;
        call->unsure_ns = fmax(call->unsure_ns, lateness->unsure_ns);
        call->unsure_stands_for += lateness->unsure_ns > 0 ? 1 / lateness->chance : 0;
    }
    if (!told)
        return false;
    call->is_partial = told < all;
    call->is_certain = call->is_certain && !call->is_partial;
    call->stands_for = call->is_certain ? 1 : call->stands_for;
    for (const struct request *request = requests; request < requests + count; request++) {
        const struct lateness *lateness = &request->lateness;
        if (lateness->chance && lateness->late_rank == call->last.late_rank &&
            lateness->wait_ns >= call->last.wait_ns - SHARE_OF_CALL * call->time_ns)
            call->last_stands_for[lateness->is_late_receiver] = 1 / lateness->chance;
    }

    call->is_late_receiver = call->last.is_late_receiver;
    call->wait_ns = fmin(call->last.wait_ns / call->last.seen, call->time_ns);
    call->error_ns = call->wait_ns * sqrt(1 - call->last.seen);
    call->undecided_ns = fmax(call->unsure_ns - call->wait_ns, 0);
    return true;
}

static double rest_ns(const struct sampled_call *call)
{
    return call->time_ns - call->wait_ns;
}

static int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* How long calls go on after their last partner has come. */
struct usual_transfer {
    double mean_ns, most_ns;
};

/* Of the calls that waited, at least one in as many as they have requests shows it, and those are
 * the ones that ended soonest after their known partner came. */
static struct usual_transfer usual_transfer_of(const struct sampled_call *calls, size_t count)
{
    double *rests = xcalloc(count, sizeof *rests), showing = 0, sum_ns = 0;
    size_t waited = 0, usual = 0;
    for (const struct sampled_call *call = calls; call < calls + count; call++) {
        if (call->last.wait_ns <= 0)
            continue;
        rests[waited++] = call->time_ns - call->last.wait_ns;
        showing += call->is_partial ? 1.0 / call->exchange->requests : 1;
    }
    qsort(rests, waited, sizeof *rests, compare_reals);
    double low_ns = rests[(size_t)(showing / 4)], high_ns = rests[(size_t)(3 * showing / 4)];
    double most_ns = high_ns + fmax(3 * (high_ns - low_ns), SHARE_OF_CALL * high_ns);
    for (; usual < waited && rests[usual] <= most_ns; usual++)
        sum_ns += rests[usual];
    free(rests);
    return (struct usual_transfer){usual ? sum_ns / (double)usual : 0, most_ns};
}

static bool shows_last_partner(const struct sampled_call *call, struct usual_transfer usual)
{
    return call->is_partial && call->last.wait_ns > 0 &&
           call->time_ns - call->last.wait_ns <=
               fmax(usual.most_ns, usual.mean_ns + SHARE_OF_CALL * call->last.wait_ns);
}

/* The time in which a partial call may have waited for a partner that is not in the sample. */
static double open_ns(const struct sampled_call *call, struct usual_transfer usual)
{
    return call->is_partial && rest_ns(call) > usual.most_ns ? rest_ns(call) - usual.mean_ns : 0;
}

/* The waiting that the receives and the sends with one partner stand for. */
struct shown {
    int64_t partner;
    double ns[2], variance[2], covariance;
    bool has[2]; /* any receives, and any sends */
};

static int compare_shown(const void *first, const void *second)
{
    const struct shown *a = first, *b = second;
    int order = COMPARE(a->partner, b->partner);
    order = order ? order : COMPARE(a->ns[0], b->ns[0]);
    order = order ? order : COMPARE(a->ns[1], b->ns[1]);
    order = order ? order : COMPARE(a->variance[0], b->variance[0]);
    return order ? order : COMPARE(a->variance[1], b->variance[1]);
}

static bool fold_shown(void *kept, const void *next)
{
    struct shown *sum = kept;
    const struct shown *more = next;
    if (sum->partner != more->partner)
        return false;
    for (int sends = 0; sends < 2; sends++) {
        sum->ns[sends] += more->ns[sends];
        sum->variance[sends] += more->variance[sends];
        sum->has[sends] = sum->has[sends] || more->has[sends];
    }
    sum->covariance += more->covariance;
    return true;
}

static bool goes_both_ways(const struct shown *shown)
{
    return shown->has[0] && shown->has[1];
}

static double variance_of(const struct shown *shown, double receives, double sends)
{
    return receives * receives * shown->variance[0] + sends * sends * shown->variance[1] +
           2 * receives * sends * shown->covariance;
}

/* How much the sends count, and the receives the rest, with partners that have both. A partner that
 * posts one long before the other is late only for the second, and then that way alone counts. */
static double share_of_sends(const struct table *partners)
{
    double more_ns = 0, variance = 0;
    FOR_EACH_ROW (const struct shown, shown, partners) {
        if (goes_both_ways(shown)) {
            more_ns += shown->ns[1] - shown->ns[0];
            variance += variance_of(shown, -1, 1);
        }
    }
    return fabs(more_ns) > TELLING_ERRORS * sqrt(fmax(variance, 0)) ? more_ns > 0 : 0.5;
}

/* A partner that is late for a send and for a receive must not count twice, and is taken as a late
 * sender. */
static double shown_ns_of(struct sampled_call *calls, size_t count, struct usual_transfer usual,
                          double *variance)
{
    static const struct schema schema = {.row_size = sizeof(struct shown)};
    struct table partners = {&schema};
    for (const struct sampled_call *call = calls; call < calls + count; call++) {
        double wait_ns = shows_last_partner(call, usual) ? call->wait_ns + open_ns(call, usual) : 0;
        bool sends = call->exchange->kind == SAMPLED_SEND;
        struct shown shown = {
            wait_ns > 0 ? call->last.late_rank : call->exchange->peer,
            {call->last_stands_for[0] * wait_ns, call->last_stands_for[1] * wait_ns},
            .has = {!sends || call->last_stands_for[0] > 0, sends || call->last_stands_for[1] > 0}};
        for (int way = 0; way < 2; way++)
            shown.variance[way] = shown.ns[way] * shown.ns[way] * (1 - call->last.chance);
        shown.covariance = shown.ns[0] * shown.ns[1] * (1 - call->last.chance);
        table_append(&partners, &shown);
    }
    table_fold(&partners, compare_shown, fold_shown);
    double shown_ns = *variance = 0, of_sends = share_of_sends(&partners);
    FOR_EACH_ROW (const struct shown, shown, &partners) {
        double receives = goes_both_ways(shown) ? 1 - of_sends : 1;
        double sends = goes_both_ways(shown) ? of_sends : 1;
        shown_ns += receives * shown->ns[0] + sends * shown->ns[1];
        *variance += variance_of(shown, receives, sends);
    }
    for (struct sampled_call *call = calls; partners.count && call < calls + count; call++) {
        const struct shown *shown = bsearch(&call->last.late_rank, partners.rows, partners.count,
                                            sizeof *shown, compare_integers);
        if (call->is_partial && shown && goes_both_ways(shown) && of_sends < 1)
            call->is_late_receiver = false;
    }
    table_clear(&partners);
    return shown_ns;
}

/* Whether the receives and the sends have waited for different shares of their calls' time. */
static bool ways_differ(const struct sampled_call *calls, size_t count, const double time_ns[2],
                        const double wait_ns[2])
{
    if (!time_ns[0] || !time_ns[1])
        return false;
    double shares[2] = {wait_ns[0] / time_ns[0], wait_ns[1] / time_ns[1]}, variance = 0;
    for (const struct sampled_call *call = calls; call < calls + count; call++) {
        for (int way = 0; way < 2 && !call->is_certain; way++) {
            double expected_ns = shares[way] * call->ways[way].count * call->time_ns;
            variance += pow((call->ways[way].wait_ns - expected_ns) / time_ns[way], 2);
        }
    }
    return fabs(shares[0] - shares[1]) > TELLING_ERRORS * sqrt(variance);
}

/* Calls wait at least as long as their average receive does, and their average send, however long
 * they go on afterwards. Returns how much more that is than the waiting known so far. */
static double more_by_one_way_ns(const struct sampled_call *calls, size_t count)
{
    double time_ns = 0, known_ns = 0, way_time_ns[2] = {0}, way_wait_ns[2] = {0};
    bool has_one_partner = true;
    for (const struct sampled_call *call = calls; call < calls + count; call++) {
        has_one_partner = has_one_partner && call->exchange->peer == calls->exchange->peer;
        if (call->is_certain)
            continue;
        time_ns += call->stands_for * call->time_ns;
        known_ns += call->stands_for * call->wait_ns;
        for (int sends = 0; sends < 2; sends++) {
            way_time_ns[sends] += call->ways[sends].count * call->time_ns;
            way_wait_ns[sends] += call->ways[sends].wait_ns;
        }
    }
    int way = way_wait_ns[1] > 2 * way_wait_ns[0]; /* not merely by chance */
    if (!way_time_ns[way] ||
        (has_one_partner && !ways_differ(calls, count, way_time_ns, way_wait_ns)))
        return 0;
    return time_ns * way_wait_ns[way] / way_time_ns[way] - known_ns;
}

/* The exchanges of partial calls are a fair sample of all such calls' exchanges. So those whose
 * partner came last tell how much of the open time was waiting, and for whom. */
static void fill_in_waiting(struct sampled_call *calls, size_t count)
{
    struct usual_transfer usual = usual_transfer_of(calls, count);
    double known_ns = 0, all_open_ns = 0, variance;
    double shown_ns = shown_ns_of(calls, count, usual, &variance);
    struct sampled_call *end = calls + count;
    for (const struct sampled_call *call = calls; call < end; call++) {
        known_ns += call->is_partial ? call->stands_for * call->wait_ns : 0;
        all_open_ns += call->stands_for * open_ns(call, usual);
    }
    double more_ns = more_by_one_way_ns(calls, count);
    bool any_wait_shows = more_ns > 0 && known_ns + more_ns > shown_ns;
    if (any_wait_shows) {
        shown_ns = known_ns + more_ns;
        variance = fmax(variance, more_ns * more_ns / 4);
    }
    if (!(all_open_ns > 0 && shown_ns > 0 && known_ns > 0))
        return;
    /* Several partners may be last at once, so what is shown can be more than all there is. */
    double lacking_ns = fmin(known_ns + all_open_ns - shown_ns, all_open_ns);
    bool is_all =
        lacking_ns <=
        (any_wait_shows ? 0 : fmin(MOST_ERRORS * sqrt(variance), MOST_LACKING * all_open_ns));
    double share = is_all ? 1 : 1 - lacking_ns / all_open_ns;
    double error_ns = is_all ? fmax(lacking_ns, 0) / 2 : fmin(sqrt(variance), all_open_ns / 2);

    double lent_ns = 0, showing_ns = 0;
    for (struct sampled_call *call = calls; call < end; call++) {
        if (!call->is_partial)
            continue;
        bool is_showing = any_wait_shows ? call->wait_ns > 0 : shows_last_partner(call, usual);
        double filled_ns = share * open_ns(call, usual);
        call->lent_ns = is_showing ? 0 : filled_ns + share * call->wait_ns;
        call->wait_ns += filled_ns;
        call->undecided_ns = fmin(call->undecided_ns, rest_ns(call));
        lent_ns += call->stands_for * call->lent_ns;
        showing_ns += is_showing ? call->stands_for * call->wait_ns : 0;
        call->borrowed_ns = is_showing ? call->wait_ns : 0;
    }
    for (struct sampled_call *call = calls; call < end; call++) {
        call->borrowed_ns *= lent_ns / showing_ns;
        call->guess_error_ns = call->borrowed_ns > 0 ? call->borrowed_ns * error_ns / lent_ns : 0;
    }
}

/* Likewise, those whose partner is unknown tell how much of the other calls' time is undecided. */
static void fill_in_undecided(struct sampled_call *calls, size_t count)
{
    double shown_ns = 0, rests_ns = 0;
    for (const struct sampled_call *call = calls; call < calls + count; call++) {
        if (!call->is_partial)
            continue;
        shown_ns += fmax(call->unsure_stands_for - call->stands_for, 0) * call->undecided_ns;
        rests_ns += call->stands_for * (rest_ns(call) - call->undecided_ns);
    }
    for (struct sampled_call *call = calls; shown_ns > 0 && rests_ns > 0 && call < calls + count;
         call++)
        if (call->is_partial)
            call->undecided_ns +=
                fmin(shown_ns / rests_ns, 1) * (rest_ns(call) - call->undecided_ns);
}

static void fill_in(struct table *calls)
{
    struct sampled_call *all = calls->rows;
    for (size_t first = 0, end = 0; first < calls->count; first = end) {
        bool any_is_partial = false;
        for (; end < calls->count && all[end].exchange->use == all[first].exchange->use; end++)
            any_is_partial = any_is_partial || all[end].is_partial;
        if (any_is_partial) {
            fill_in_waiting(all + first, end - first);
            fill_in_undecided(all + first, end - first);
        }
    }
}

void calls_gather(const struct step_sample *step, const struct held_rank *rank, struct table *calls)
{
    const struct held_header *header = rank->header;
    struct request *requests = xreallocarray(NULL, header->exchange_count + 1, sizeof *requests);
    size_t count = 0;
    /* In the order of their keys, which fetches each partner least often. */
    for (size_t i = 0; i < header->exchange_count; i++) {
        const struct held_exchange *exchange = &rank->exchanges[i];
        if (exchange->use != NOT_KNOWN && exchange->call_ns > 0)
            requests[count++] = (struct request){exchange, lateness_of(step, rank, exchange)};
    }
    qsort(requests, count, sizeof *requests, compare_requests);

    int64_t threshold_ns = instances_threshold_ns(step->instances, rank);
    if (header->sample.threshold_ns[SAMPLE_OF_MESSAGES] > threshold_ns)
        threshold_ns = header->sample.threshold_ns[SAMPLE_OF_MESSAGES];
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_calls(requests[first].exchange, requests[end].exchange) == 0)
            end++;
        struct sampled_call call;
        if (join(requests + first, end - first, threshold_ns, &call))
            table_append(calls, &call);
    }
    free(requests);
    fill_in(calls);
}
