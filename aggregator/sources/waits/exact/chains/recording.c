#include "sources/waits/exact/chains/recording.h"

#include "sources/waits/exact/chains/activity.h"
#include "store/trace/exchanges.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    BLOCK = 256,
    STRETCHES_BETWEEN_TOTALS = 128, /* at the least */
    PROBES_FOR_THREAD = 63,
    CALLS_BETWEEN_CHECKS = 1 << 17,
};

struct writer {
    struct recording *recording;
    const struct labels *labels;
    const struct table *communicators;
    struct activity *activity;
    struct history *history;
    int64_t tid, known_until_ns;

    struct matched block[BLOCK];
    size_t taken, read;
    int64_t exchanges_read, own_exchanges;

    bool has_begun, has_exchanged, saw_init, saw_finalize;
    int64_t now_ns, work_ns, waited_ns, unmatched_ns;
    struct stretch stretch; /* the latest, which may still grow */
    int64_t stretch_from_ns;
    struct sums totals;
};

static void write_stretch(struct writer *w, struct stretch stretch)
{
    struct recording *recording = w->recording;
    *(struct stretch *)pages_change(recording->histories.stretches, w->history->file,
                                    recording->stretches++) = stretch;
}

static void end_stretch(struct writer *w)
{
    struct stretch *stretch = &w->stretch;
    if (stretch->until_work_ns == w->stretch_from_ns)
        return;
    write_stretch(w, *stretch);
    sums_row(&w->totals, (struct sum_key){.place = stretch->place, .function = stretch->function})
        ->ns[0] += stretch->until_work_ns - w->stretch_from_ns;
    w->stretch_from_ns = stretch->until_work_ns;
    if (w->recording->stretches - stretch->totals <
        STRETCHES_BETWEEN_TOTALS + 5 * (int64_t)w->totals.count)
        return;
    stretch->totals = w->recording->stretches;
    for (const struct sum *sum = w->totals.rows; sum < w->totals.rows + w->totals.count; sum++)
        write_stretch(w, (struct stretch){stretch->until_work_ns, sum->key.place, sum->key.function,
                                          sum->ns[0], stretch->totals});
}

static void write_call(struct writer *w, struct past_call call)
{
    struct recording *recording = w->recording;
    call.work_ns = w->work_ns;
    call.waited_ns = w->waited_ns += call.wait_ns;
    *(struct past_call *)pages_change(recording->histories.calls, w->history->file,
                                      recording->calls++) = call;
    w->now_ns = call.end_ns;
    if (recording->calls % CALLS_BETWEEN_CHECKS == 0 &&
        !recording->conference->goes_on(recording->conference))
        w->known_until_ns = 0;
}

static struct past_call lone_call(int64_t begin_ns, int64_t end_ns, int32_t node)
{
    return (struct past_call){begin_ns, end_ns, .partner = NOT_KNOWN, .node = node};
}

static void begin_window(struct writer *w, int64_t time_ns)
{
    w->history->first_call = w->recording->calls;
    w->history->begin_ns = time_ns;
    w->has_begun = true;
    write_call(w, lone_call(time_ns, time_ns, NOT_KNOWN));
}

static void work_until(struct writer *w, int64_t time_ns)
{
    if (!w->has_begun)
        begin_window(w, time_ns);
    while (w->now_ns < time_ns) {
        struct doing doing = activity_at(w->activity, w->now_ns);
        int64_t until_ns = doing.until_ns < time_ns ? doing.until_ns : time_ns;
        if (doing.place != w->stretch.place || doing.function != w->stretch.function) {
            end_stretch(w);
            w->stretch.place = doing.place;
            w->stretch.function = doing.function;
        }
        w->history->is_sampled |= doing.function != NO_FUNCTION;
        w->stretch.until_work_ns = w->work_ns += until_ns - w->now_ns;
        w->now_ns = until_ns;
    }
}

/* Returns the thread's next exchange, or NULL. */
static const struct matched *peek_exchange(struct writer *w)
{
    for (;; w->taken++) {
        if (w->taken == w->read) {
            w->taken = 0;
            w->read = matching_read(w->recording->matching, w->history->rank, w->exchanges_read,
                                    BLOCK, w->block);
            w->exchanges_read += (int64_t)w->read;
        }
        if (!w->read)
            return NULL;
        const struct matched *exchange = &w->block[w->taken];
        if (exchange->flags & MATCHED_IS_UNFINISHED)
            w->own_exchanges += exchange->thread == w->tid;
        else if (exchange->thread == w->tid)
            return exchange;
    }
}

/* A send that did not wait may have been buffered, so only one that waited needs its receiver. */
static struct past_call call_with(const struct writer *w, struct past_call call,
                                  const struct matched *exchange)
{
    int64_t wait_ns = add_counts(exchange->wait_ns, exchange->polled_wait_ns);
    bool needs_partner = exchange->partner >= 0 && exchange->wait_kind != WAIT_NONE &&
                         (exchange->wait_kind != WAIT_LATE_RECEIVER || wait_ns > 0);
    call.posted_ns = ns_within(exchange->posted_ns, 0, call.begin_ns);
    if (needs_partner) {
        call.partner = exchange->partner;
        call.partner_posted_ns = ns_within(exchange->partner_posted_ns, 0, call.end_ns);
    }
    /* Whom a rank waited for longest is not known if one of its partners is missing. */
    if (needs_partner && !(exchange->flags & MATCHED_WAIT_IS_PARTIAL))
        call.wait_ns = ns_within(wait_ns, 0, call.end_ns - w->history->begin_ns - w->waited_ns);
    if (call.wait_ns && (uint64_t)exchange->site < w->labels->site_count)
        call.site = w->labels->sites[exchange->site];
    if (exchange->kind == MATCHED_COLLECTIVE &&
        (uint64_t)exchange->communicator < w->communicators->count) {
        const struct traced_communicator *row =
            table_row(w->communicators, (size_t)exchange->communicator);
        call.communicator = (uint64_t)row->id;
        call.number = exchange->tag;
        call.flags = CALL_JOINS;
        if (exchange->flags & MATCHED_MEETS_ALL)
            call.flags |= CALL_NEEDS_ALL | CALL_MEETS_ALL;
        else if (exchange->flags & MATCHED_NEEDS_ALL)
            call.flags |= CALL_NEEDS_ALL;
    }
    return call;
}

static void add_exchanges_of_call(struct writer *w)
{
    const struct matched *exchange = peek_exchange(w);
    work_until(w, ns_within(exchange->begin_ns, 0, LATEST_NS));
    const struct past_call lone =
        lone_call(w->now_ns, ns_within(exchange->end_ns, w->now_ns, LATEST_NS), exchange->node);
    struct past_call last = lone;
    int64_t first = w->recording->calls;
    int64_t undecided_ns = ns_within(exchange->undecided_ns, 0, LATEST_NS);
    bool lacks_partner = false;
    do {
        struct past_call call = call_with(w, lone, exchange);
        if (call.wait_ns)
            last = call;
        else if (call.partner != NOT_KNOWN || call.flags)
            write_call(w, call);
        lacks_partner |= exchange->flags & MATCHED_LACKS_PARTNER;
        w->has_exchanged = true;
        w->own_exchanges++;
        w->taken++;
    } while ((exchange = peek_exchange(w)) && !(exchange->flags & MATCHED_STARTS_CALL));
    if (lacks_partner)
        w->unmatched_ns = add_counts(w->unmatched_ns, undecided_ns);
    if (last.wait_ns || w->recording->calls == first)
        write_call(w, last);
}

static void add_event(struct writer *w, struct visit visit)
{
    struct node_label label =
        visit.node < w->labels->node_count ? w->labels->nodes[visit.node] : (struct node_label){0};
    bool is_call = place_part(label.place) == SPLIT_COMMUNICATION;
    /* A call with exchanges has come already. */
    bool is_new = !w->has_begun || (visit.begin_ns >= w->now_ns && visit.end_ns > w->now_ns);
    if (visit.end_ns > visit.begin_ns || label.class == CALL_INIT || label.class == CALL_FINALIZE)
        work_until(w, visit.begin_ns);
    activity_take(w->activity, !is_call);
    if (label.class == CALL_INIT && !w->saw_init && !w->has_exchanged) {
        w->saw_init = true;
        begin_window(w, ns_within(visit.end_ns, w->now_ns, LATEST_NS));
    } else if (label.class == CALL_FINALIZE) {
        w->saw_finalize = true;
    } else if (is_call && is_new && visit.end_ns > visit.begin_ns) {
        write_call(w, lone_call(visit.begin_ns, visit.end_ns, (int32_t)visit.node));
    }
}

/* Returns whether it came to the end of both with nothing missing. */
static bool add_events_and_exchanges(struct writer *w)
{
    while (!w->saw_finalize) {
        const struct visit *visit = activity_peek(w->activity);
        const struct matched *exchange = peek_exchange(w);
        int64_t known_until_ns = activity_known_until(w->activity);
        known_until_ns = w->known_until_ns < known_until_ns ? w->known_until_ns : known_until_ns;
        if (!visit && !exchange)
            return known_until_ns == LATEST_NS;
        bool is_exchange = exchange && (!visit || exchange->begin_ns <= visit->begin_ns);
        if ((is_exchange ? exchange->begin_ns : visit->begin_ns) >= known_until_ns)
            return false;
        if (is_exchange)
            add_exchanges_of_call(w);
        else
            add_event(w, *visit);
    }
    return true;
}

/* A pause, a stop or a full buffer makes a history longer or shorter than the window. */
static bool covers_window(const struct writer *w, const struct rank_row *rank)
{
    int64_t window_ns = whole_ns(rank->window_s), span_ns = w->now_ns - w->history->begin_ns;
    return llabs(span_ns - window_ns) <= window_ns / 100 && w->unmatched_ns <= window_ns / 50 &&
           w->own_exchanges >= w->exchanges_read - w->exchanges_read / 10;
}

static void write_history(struct writer *w, const struct rank_row *rank)
{
    struct history *history = w->history;
    w->stretch.totals = history->first_stretch = w->recording->stretches;
    bool is_complete = add_events_and_exchanges(w);
    /* A rank that was killed has worked on since its last event. */
    if (is_complete && w->saw_init && !w->saw_finalize && !(rank->paused_s > 0))
        work_until(w, history->begin_ns +
                          ns_within(whole_ns(rank->window_s), 0, LATEST_NS - history->begin_ns));
    work_until(w, w->now_ns);
    end_stretch(w);
    write_call(w, lone_call(w->now_ns, w->now_ns, NOT_KNOWN));
    history->end_call = w->recording->calls;
    history->end_stretch = w->recording->stretches;
    history->end_ns = w->now_ns;
    history->is_whole = covers_window(w, rank);
}

/* The one that completed most of some exchanges from all over the run, or NOT_KNOWN. */
static int64_t communicating_thread(struct matching *matching, const struct matched_rank *rank,
                                    const struct table *tracks)
{
    int64_t threads = 0, tids[PROBES_FOR_THREAD], best = NOT_KNOWN, most = 0;
    FOR_EACH_ROW (const struct track_row, track, tracks)
        if (track->kind == TRACK_THREAD && !threads++)
            best = track->tid;
    int64_t probes = threads > 1 ? ns_within(rank->exchanges, 0, PROBES_FOR_THREAD) : 0;
    for (int64_t i = 0; i < probes; i++) {
        struct matched exchange = {0};
        matching_read(matching, rank->rank, i * rank->exchanges / probes, 1, &exchange);
        tids[i] = exchange.thread;
        int64_t count = 0;
        for (int64_t j = 0; j <= i; j++)
            count += tids[j] == tids[i];
        if (count > most)
            most = count, best = tids[i];
    }
    return best;
}

bool record_history(struct recording *recording, const struct profile *rank, const char *path,
                    struct history *history)
{
    const struct rank_row *row = rank->ranks.rows;
    const struct matched_rank *matched = matching_rank(recording->matching, row->rank);
    struct table tracks = {.schema = &track_schema};
    struct trace_reader *reader =
        matched && path ? trace_open(path, row->rank, &tracks, &(struct error){{0}}) : NULL;
    struct exchange_reader *exchanges =
        reader ? exchanges_open(path, row->rank, &(struct error){{0}}) : NULL;
    if (!exchanges || !exchanges_tables(exchanges)) {
        exchanges_close(exchanges);
        trace_close(reader);
        table_clear(&tracks);
        return false;
    }
    struct labels labels;
    labels_init(&labels, rank);
    struct writer *w = xcalloc(1, sizeof *w);
    *history = (struct history){row->rank, recording->conference->crew->member};
    w->recording = recording;
    w->labels = &labels;
    w->communicators = &exchanges_tables(exchanges)->communicators;
    w->history = history;
    w->known_until_ns = ns_within(matched->full_since_ns, 0, LATEST_NS);
    w->tid = communicating_thread(recording->matching, matched, &tracks);
    w->activity = activity_open(reader, &tracks, w->tid, &labels,
                                clocks_map(matching_clocks(recording->matching), matched->clock));
    bool has_thread = w->activity;
    if (has_thread)
        write_history(w, row);
    activity_close(w->activity);
    sums_destroy(&w->totals);
    free(w);
    labels_destroy(&labels);
    exchanges_close(exchanges);
    trace_close(reader);
    table_clear(&tracks);
    return has_thread;
}
