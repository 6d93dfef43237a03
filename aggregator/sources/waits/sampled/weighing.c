#include "sources/waits/sampled/weighing.h"

#include "sources/waits/sampled/calls.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A sample speaks for at most this many times the time that it stands for, and this many standard
 * errors more. */
#define MOST_STRETCH 3.0
#define MOST_ERRORS 4.0
/* Calls that take this many thresholds in all escape the sample once in a thousand times. More time
 * than that without a sampled call was spent in some other way. */
#define MOST_UNSEEN_THRESHOLDS 7.0
/* The share of a use's time by which the sum of all its calls may fall short, from rounding. */
#define ROUNDING 0.002
/* The standard error of the share of waiting in time that has no sample of its own. */
#define ERROR_OF_GUESS 0.3

struct parts {
    double time_ns, wait_ns, late_receiver_ns, undecided_ns;
};

/* One use's time is that of its certain calls, a part that its other sampled calls speak for, a
 * part that goes by other uses of the same MPI call, and an undecided rest. */
struct use_sums {
    const struct sampled_call *calls;
    size_t count;
    struct parts certain, sampled; /* the second as much as it stands for */
    double time_variance;          /* of sampled.time_ns */
    size_t sampled_calls;
    double certain_scale, scale; /* to the first two parts */
    double borrowed_ns;
    struct parts pool; /* what all uses of its call have in `sampled` */
    double lending;    /* the further scale that gives the borrowed time of those uses */
};

static void add_parts(struct parts *sum, const struct parts *more, double scale)
{
    sum->time_ns += scale * more->time_ns;
    sum->wait_ns += scale * more->wait_ns;
    sum->late_receiver_ns += scale * more->late_receiver_ns;
    sum->undecided_ns += scale * more->undecided_ns;
}

/* The waiting that is put down to the call's last partner. */
static double partner_wait_ns(const struct sampled_call *call)
{
    return call->wait_ns - call->lent_ns + call->borrowed_ns;
}

static void add_call(struct use_sums *sums, const struct sampled_call *call)
{
    sums->calls = sums->count++ ? sums->calls : call;
    add_parts(call->is_certain ? &sums->certain : &sums->sampled,
              &(struct parts){call->time_ns, call->wait_ns,
                              call->is_late_receiver ? partner_wait_ns(call) : 0,
                              call->undecided_ns},
              call->stands_for);
    if (!call->is_certain) {
        sums->sampled_calls++;
        sums->time_variance += call->stands_for * call->stands_for * call->time_ns * call->time_ns;
    }
}

static void divide_time(struct use_sums *sums, double time_ns, double threshold_ns)
{
    double rest_ns = time_ns - sums->certain.time_ns, sampled_ns = sums->sampled.time_ns;
    sums->certain_scale = 1;
    if (sums->certain.time_ns > 0 && rest_ns <= (sampled_ns > 0 ? 0 : ROUNDING * time_ns)) {
        sums->certain_scale = time_ns / sums->certain.time_ns;
        return;
    }
    double own_ns = fmin(rest_ns, fmin(MOST_STRETCH * sampled_ns,
                                       sampled_ns + MOST_ERRORS * sqrt(sums->time_variance)));
    sums->scale = sampled_ns > 0 ? own_ns / sampled_ns : 0;
    sums->borrowed_ns = fmin(rest_ns - own_ns, MOST_UNSEEN_THRESHOLDS * threshold_ns);
}

struct use_order {
    uint64_t call;
    size_t use;
};

static int compare_orders(const void *first, const void *second)
{
    const struct use_order *a = first, *b = second;
    return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->use, b->use);
}

static void lend_within(struct use_sums *all, const struct use_order *order, size_t count)
{
    struct parts pool = {0};
    double own_ns = 0, asked_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct use_sums *sums = &all[order[i].use];
        add_parts(&pool, &sums->sampled, 1);
        own_ns += sums->scale * sums->sampled.time_ns;
        asked_ns += sums->borrowed_ns;
    }
    double lent_ns = fmin(asked_ns, fmax(2 * MOST_STRETCH * pool.time_ns - own_ns, 0));
    for (size_t i = 0; i < count; i++) {
        struct use_sums *sums = &all[order[i].use];
        sums->pool = pool;
        sums->borrowed_ns *= lent_ns > 0 ? lent_ns / asked_ns : 0;
        sums->lending = lent_ns > 0 ? lent_ns / pool.time_ns : 0;
    }
}

static void lend(const struct held_rank *rank, struct use_sums *all)
{
    size_t count = rank->header->use_count;
    struct use_order *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct use_order){(uint64_t)rank->uses[i].call, i};
    qsort(order, count, sizeof *order, compare_orders);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].call == order[first].call)
            end++;
        lend_within(all, order + first, end - first);
    }
    free(order);
}

static double scale_of(const struct use_sums *sums, const struct sampled_call *call)
{
    return call->is_certain ? sums->certain_scale : call->stands_for * sums->scale;
}

/* The groups of errors that no draw gives. Those of the clocks all go one way, and ranks that run
 * the same code lack a sample at the same sites. */
#define GROUP_OF_CLOCKS 0

static uint64_t group_of_use(const struct sampled_use *use)
{
    return (uint64_t)use->call + (uint64_t)use->node * 31 + (uint64_t)use->site;
}

static void add_errors(const struct use_sums *sums, const struct sampled_use *use,
                       struct figure_error *error)
{
    double calls = (double)sums->sampled_calls, own_ns = sums->scale * sums->sampled.time_ns;
    double share = calls ? sums->sampled.wait_ns / sums->sampled.time_ns : 0;
    double correction = calls > 1 ? sqrt(calls / (calls - 1)) : 1;
    for (size_t i = 0; i < sums->count; i++) {
        const struct sampled_call *call = &sums->calls[i];
        double scale = scale_of(sums, call);
        if (!call->is_certain)
            figure_error_add(error, call->exchange->draw,
                             correction * scale *
                                 sqrt(fmax(1 - 1 / call->stands_for, 1 - call->last.chance)) *
                                 (call->wait_ns - share * call->time_ns));
        if (call->error_ns > 0)
            figure_error_add(error, call->exchange->draw / ERROR_GROUPS,
                             call->error_ns * sqrt(scale * fmin(scale, 1)));
        if (call->guess_error_ns > 0)
            figure_error_add(error, group_of_use(use), scale * call->guess_error_ns);
        if (call->last.doubt_ns > 0)
            figure_error_add(error, GROUP_OF_CLOCKS, scale * call->last.doubt_ns);
    }
    /* A sample may have missed a kind of call, however well its own calls agree. */
    figure_error_add(error, group_of_use(use),
                     own_ns / (2 * (calls + 1)) + ERROR_OF_GUESS * sums->borrowed_ns);
}

static int64_t whole(double ns, int64_t most_ns)
{
    return ns > 0 ? (int64_t)fmin(ns + 0.5, (double)most_ns) : 0;
}

static struct found_wait found_wait_of(const struct use_sums *sums, const struct sampled_use *use)
{
    struct parts parts = {0};
    add_parts(&parts, &sums->certain, sums->certain_scale);
    add_parts(&parts, &sums->sampled, sums->scale);
    if (sums->borrowed_ns > 0)
        add_parts(&parts, &sums->pool, sums->borrowed_ns / sums->pool.time_ns);
    struct found_wait wait = {use->node, use->site, whole(parts.wait_ns, use->time_ns)};
    wait.late_receiver_ns = whole(parts.late_receiver_ns, wait.wait_ns);
    wait.undecided_ns = whole(parts.undecided_ns + ((double)use->time_ns - parts.time_ns),
                              use->time_ns - wait.wait_ns);
    return wait;
}

static struct sampled_side side_of(const struct clocks *clocks, const struct held_rank *rank,
                                   const struct held_exchange *exchange)
{
    const struct clock_map *map = clocks_map(clocks, (uint64_t)rank->header->sample.clock);
    bool has_call = exchange->entry_ns != NOT_KNOWN;
    return (struct sampled_side){rank->header->rank,
                                 exchange->row,
                                 aligned_ns(map, exchange->posted_ns),
                                 has_call ? aligned_ns(map, exchange->entry_ns) : NOT_KNOWN,
                                 has_call ? aligned_ns(map, exchange->exit_ns) : NOT_KNOWN,
                                 rank->notes,
                                 rank->header->notes_size};
}

static void hand_over(const struct weighing *weighing, const struct held_rank *rank,
                      const struct use_sums *sums, const struct sampled_call *call,
                      struct found *found)
{
    const struct sampled_use *use = &rank->uses[call->exchange->use];
    double scale = scale_of(sums, call) + (call->is_certain ? 0 : call->stands_for * sums->lending);
    int64_t stands_for_ns = whole(scale * partner_wait_ns(call), WEIGHT_OF_OPEN_CALL);
    struct held_rank late;
    if (!stands_for_ns || !held_fetch(weighing->step->shelf, call->last.late_rank, &late))
        return;
    table_append(&found->partners,
                 &(struct found_partner){use->node, call->last.late_rank, stands_for_ns});
    const struct clocks *clocks = weighing->step->clocks;
    weighing->visit(
        &(struct sampled_wait){
            .waiter = side_of(clocks, rank, call->exchange),
            .late = side_of(clocks, &late, &late.exchanges[call->last.late_exchange]),
            .wait_ns = whole(call->last.wait_ns, WEIGHT_OF_OPEN_CALL),
            .stands_for_ns = stands_for_ns,
            .waited_at = (uint64_t)use->site_hash,
            .draw = held_draw(call->exchange)},
        weighing->context);
}

static int compare_partners(const void *first, const void *second)
{
    const struct found_partner *a = first, *b = second;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->late_rank, b->late_rank);
}

static bool fold_partner(void *kept, const void *next)
{
    struct found_partner *sum = kept;
    if (compare_partners(kept, next) != 0)
        return false;
    sum->wait_ns = add_counts(sum->wait_ns, ((const struct found_partner *)next)->wait_ns);
    return true;
}

void weigh_rank(const struct weighing *weighing, const struct held_rank *rank, struct found *found)
{
    const struct held_header *header = rank->header;
    struct table calls = {&sampled_call_schema};
    calls_gather(weighing->step, rank, &calls);
    struct use_sums *all = xcalloc(header->use_count, sizeof *all);
    FOR_EACH_ROW (const struct sampled_call, call, &calls)
        add_call(&all[call->exchange->use], call);
    double threshold_ns = fmax((double)header->sample.threshold_ns[SAMPLE_OF_MESSAGES],
                               (double)instances_threshold_ns(weighing->step->instances, rank));
    for (size_t i = 0; i < header->use_count; i++)
        divide_time(&all[i], (double)rank->uses[i].time_ns, threshold_ns);
    lend(rank, all);

    struct figure_error error = {0};
    for (size_t i = 0; i < header->use_count; i++) {
        const struct sampled_use *use = &rank->uses[i];
        if (use->kind == USE_THAT_NEVER_WAITS)
            continue;
        struct found_wait wait = found_wait_of(&all[i], use);
        add_errors(&all[i], use, &error);
        wait.own_error_ns = figure_error_finish(&error, use->time_ns, weighing->errors);
        table_append(&found->waits, &wait);
        for (size_t c = 0; c < all[i].count; c++)
            hand_over(weighing, rank, &all[i], &all[i].calls[c], found);
    }
    table_fold(&found->partners, compare_partners, fold_partner);
    free(all);
    table_clear(&calls);
}
