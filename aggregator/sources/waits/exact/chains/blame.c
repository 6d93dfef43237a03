#include "sources/waits/exact/chains/blame.h"

#include "sources/waits/causes/delay.h"
#include "sources/waits/exact/chains/labels.h"

#include <stdlib.h>

enum {
    CHARGES_BETWEEN_CHECKS = 1 << 14,
    SAMPLED_ENOUGH =
        32,      /* functions are named if samples cover this part of the late rank's work */
    SLIGHT = 50, /* a function with less than this part of a cause may be chance */
};

enum {
    CAUSED,
    PASSED_ON,
    IN_TURN
};
enum {
    OF_LATE,
    OF_WAITERS
};

/* A rank's work in a range. Charges that follow each other often have the same. */
struct work {
    int64_t history;
    struct ns_range range;
    struct sums by_function, by_place;
    struct spell spells[MOST_SPELLS];
    struct conduct conduct;
};

static int longest_first(const void *first, const void *second)
{
    const struct sum *a = first, *b = second;
    return a->ns[0] != b->ns[0] ? COMPARE(b->ns[0], a->ns[0]) : COMPARE(a->key.place, b->key.place);
}

static void read_work(struct work *work, struct histories *histories, int64_t history,
                      struct ns_range range)
{
    if (work->history == history && work->range.from == range.from && work->range.to == range.to)
        return;
    work->history = history;
    work->range = range;
    sums_empty(&work->by_function);
    sums_empty(&work->by_place);
    history_add_work(histories, history, range.from, range.to, &work->by_function);
    for (size_t i = 0; i < work->by_function.count; i++) {
        const struct sum *sum = &work->by_function.rows[i];
        if (sum->ns[0])
            sums_row(&work->by_place, (struct sum_key){.place = sum->key.place})->ns[0] +=
                sum->ns[0];
    }
    struct sum *places = work->by_place.rows;
    work->conduct = (struct conduct){work->spells, work->by_place.count, range.to - range.from};
    if (work->conduct.count > MOST_SPELLS) {
        qsort(places, work->conduct.count, sizeof *places, longest_first);
        work->conduct.count = MOST_SPELLS;
        work->conduct.most_unlisted_ns = places[MOST_SPELLS].ns[0];
    }
    for (size_t i = 0; i < work->conduct.count; i++)
        work->spells[i] = (struct spell){place_region(places[i].key.place),
                                         place_part(places[i].key.place), places[i].ns[0]};
}

static void destroy_work(struct work *work)
{
    sums_destroy(&work->by_function);
    sums_destroy(&work->by_place);
}

static void add_ns(int64_t *sum, int64_t ns)
{
    *sum = add_counts(*sum, ns);
}

/* A step is often shorter than the time between samples. So the two ranks' functions are compared
 * only once all their waits are summed, each with the weight of what it `caused`. */
static void add_functions(struct blame *blame, struct sum_key key, const struct work *work,
                          int whose, int64_t caused_ns, int64_t late_ns)
{
    for (size_t i = 0; i < work->by_function.count; i++) {
        const struct sum *sum = &work->by_function.rows[i];
        key.function = sum->key.function;
        if (sum->key.place == key.place && sum->ns[0] > 0)
            add_ns(&sums_row(&blame->functions, key)->ns[whose],
                   delay_share(caused_ns, sum->ns[0], late_ns));
    }
}

static void add_cause(struct blame *blame, struct sum_key key, const struct charge *charge,
                      int64_t before_ns, int64_t ns)
{
    struct sum *sum = sums_row(&blame->causes, key);
    const int64_t wholes[] = {charge->caused_ns, charge->passed_on_ns, charge->in_turn_ns};
    for (int i = CAUSED; i <= IN_TURN; i++)
        if (wholes[i])
            add_ns(&sum->ns[i], delay_share(wholes[i], before_ns + ns, charge->caused_ns) -
                                    delay_share(wholes[i], before_ns, charge->caused_ns));
}

static void add_delay(struct blame *blame, const struct history *history,
                      const struct charge *charge, const struct work *late,
                      const struct work *waiter)
{
    uint64_t rank = (uint64_t)history->rank;
    int64_t shares[MOST_SPELLS], given_ns = 0;
    int64_t rest_ns = delay_divide(charge->caused_ns, &late->conduct, &waiter->conduct, shares);
    for (size_t i = 0; i < late->conduct.count; i++) {
        const struct spell *spell = &late->spells[i];
        struct sum_key key = {rank, spell->region | (uint64_t)spell->doing, charge->site};
        if (shares[i] <= 0)
            continue;
        add_cause(blame, key, charge, given_ns, shares[i]);
        given_ns += shares[i];
        if (history->is_sampled) {
            add_functions(blame, key, late, OF_LATE, shares[i], spell->ns);
            add_functions(blame, key, waiter, OF_WAITERS, shares[i], spell->ns);
        }
    }
    if (rest_ns > 0)
        add_cause(blame, (struct sum_key){rank, SPLIT_UNEXPLAINED, charge->site}, charge, given_ns,
                  rest_ns);
}

static void add_piece_of_path(struct blame *blame, struct histories *histories,
                              const struct charge *piece, struct work *work)
{
    uint64_t rank = (uint64_t)histories->all[piece->late].rank;
    struct ns_range times = piece->late_range;
    struct moment to = history_moment(histories, piece->late, times.to);
    struct moment from = history_moment(histories, piece->late, times.from);
    read_work(work, histories, piece->late, (struct ns_range){from.work_ns, to.work_ns});
    for (size_t i = 0; i < work->by_place.count; i++) {
        const struct sum *sum = &work->by_place.rows[i];
        add_ns(&sums_row(&blame->path_work, (struct sum_key){rank, place_region(sum->key.place)})
                    ->ns[0],
               sum->ns[0]);
    }
    for (int64_t at = from.call; at <= to.call; at++) {
        const struct past_call *call = history_call(histories, piece->late, at);
        int64_t begin_ns = call->begin_ns > times.from ? call->begin_ns : times.from;
        int64_t end_ns = call->end_ns < times.to ? call->end_ns : times.to;
        if (end_ns <= begin_ns)
            continue;
        add_ns(&sums_row(&blame->path_calls, (struct sum_key){rank, (uint64_t)call->node})->ns[0],
               end_ns - begin_ns);
        times.from = end_ns; /* a call may have several records */
    }
}

bool blame_add(struct blame *blame, struct conference *conference, struct histories *histories,
               struct pages *charges)
{
    struct work late = {NOT_KNOWN}, waiter = {NOT_KNOWN};
    bool goes_on = true;
    for (int64_t at = 0; goes_on; at++) {
        const struct charge *charge = pages_get(charges, conference->crew->member, at);
        if (charge->kind == CHARGE_END || pages_have_failed(histories->stretches))
            break;
        if (charge->kind == CHARGE_PATH) {
            add_piece_of_path(blame, histories, charge, &late);
        } else {
            read_work(&late, histories, charge->late, charge->late_range);
            read_work(&waiter, histories, charge->waiter, charge->waiter_range);
            add_delay(blame, &histories->all[charge->late], charge, &late, &waiter);
        }
        goes_on = (at + 1) % CHARGES_BETWEEN_CHECKS || conference->goes_on(conference);
    }
    destroy_work(&late);
    destroy_work(&waiter);
    return goes_on;
}

void blame_finish(struct blame *blame)
{
    sums_sort(&blame->causes);
    sums_sort(&blame->functions);
    sums_sort(&blame->path_work);
    sums_sort(&blame->path_calls);
}

/* From labels back to a rank's own rows and names. */
struct names_of_labels {
    struct labels labels;
    struct sums regions, functions; /* ns[0] is a row of the tree or the call paths */
};

static void find_names(struct names_of_labels *names, const struct profile *rank)
{
    struct labels *labels = &names->labels;
    labels_init(labels, rank);
    for (size_t i = 0; i < labels->node_count; i++)
        if (((const struct tree_key *)table_row(&rank->tree, i))->kind == KIND_REGION)
            sums_row(&names->regions,
                     (struct sum_key){.place = place_region(labels->nodes[i].place)})
                ->ns[0] = (int64_t)i;
    for (size_t i = 0; i < labels->path_count; i++)
        if (labels->functions[i] != NO_FUNCTION)
            sums_row(&names->functions, (struct sum_key){.function = labels->functions[i]})->ns[0] =
                (int64_t)i;
}

static int64_t region_of(const struct names_of_labels *names, uint64_t place)
{
    const struct sum *sum =
        sums_find(&names->regions, (struct sum_key){.place = place_region(place)});
    return sum ? sum->ns[0] : NOT_KNOWN;
}

static const char *function_of(const struct names_of_labels *names, uint64_t function)
{
    const struct sum *sum = sums_find(&names->functions, (struct sum_key){.function = function});
    return sum ? names->labels.function_names[sum->ns[0]] : "";
}

/* Rows that follow each other. */
struct rows {
    const struct sum *first;
    size_t count;
};

/* Returns those of the sorted sums whose keys are from `least` to `most`. */
static struct rows rows_between(const struct sums *sums, struct sum_key least, struct sum_key most)
{
    size_t low = 0, end;
    for (size_t high = sums->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sum_keys_compare(&sums->rows[middle], &least) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (end = low; end < sums->count && sum_keys_compare(&sums->rows[end], &most) <= 0;)
        end++;
    return end > low ? (struct rows){sums->rows + low, end - low} : (struct rows){0};
}

static struct rows rows_of_rank(const struct sums *sums, uint64_t rank)
{
    return rows_between(sums, (struct sum_key){rank},
                        (struct sum_key){rank, UINT64_MAX, UINT64_MAX, UINT64_MAX});
}

struct coverage {
    int64_t all_ns[2], sampled_ns[2];
};

/* Work without a sample is taken to be like that with one. */
static int64_t excess_of(const struct sum *function, const struct coverage *coverage)
{
    int64_t ns[2];
    for (int whose = OF_LATE; whose <= OF_WAITERS; whose++)
        ns[whose] =
            delay_share(coverage->all_ns[whose], function->ns[whose], coverage->sampled_ns[whose]);
    return function->key.function != NO_FUNCTION && ns[OF_LATE] > ns[OF_WAITERS]
               ? ns[OF_LATE] - ns[OF_WAITERS]
               : 0;
}

/* Takes `part` of `whole` of what is `left`, and adds it under a function. */
static void give(struct found *found, struct found_cause *left, const char *function, int64_t part,
                 int64_t whole)
{
    struct found_cause cause = *left;
    cause.function = function;
    left->caused_ns -= cause.caused_ns = delay_share(left->caused_ns, part, whole);
    left->passed_on_ns -= cause.passed_on_ns = delay_share(left->passed_on_ns, part, whole);
    left->in_turn_ns -= cause.in_turn_ns = delay_share(left->in_turn_ns, part, whole);
    if (cause.caused_ns)
        table_append(&found->causes, &cause);
}

static void find_cause(const struct blame *blame, const struct sum *cause,
                       const struct names_of_labels *names, struct found *found)
{
    struct sum_key most = cause->key;
    most.function = UINT64_MAX;
    struct rows functions = rows_between(&blame->functions, cause->key, most);
    struct coverage coverage = {0};
    for (size_t i = 0; i < functions.count; i++) {
        for (int whose = OF_LATE; whose <= OF_WAITERS; whose++) {
            add_ns(&coverage.all_ns[whose], functions.first[i].ns[whose]);
            if (functions.first[i].key.function != NO_FUNCTION)
                add_ns(&coverage.sampled_ns[whose], functions.first[i].ns[whose]);
        }
    }
    if (coverage.sampled_ns[OF_LATE] < coverage.all_ns[OF_LATE] / SAMPLED_ENOUGH)
        functions.count = 0;
    int64_t all_ns = 0;
    for (size_t i = 0; i < functions.count; i++)
        add_ns(&all_ns, excess_of(&functions.first[i], &coverage));
    struct found_cause left = {.region = region_of(names, cause->key.place),
                               .doing = place_part(cause->key.place),
                               .waited_at = cause->key.site,
                               .caused_ns = cause->ns[CAUSED],
                               .passed_on_ns = cause->ns[PASSED_ON],
                               .in_turn_ns = cause->ns[IN_TURN]};
    for (int64_t left_ns = all_ns; functions.count; functions.count--, functions.first++) {
        int64_t ns = excess_of(functions.first, &coverage);
        if (ns > all_ns / SLIGHT) {
            give(found, &left, function_of(names, functions.first->key.function), ns, left_ns);
            left_ns -= ns;
        }
    }
    give(found, &left, "", 1, 1);
}

void blame_find(const struct blame *blame, const struct profile *rank, struct found *found)
{
    uint64_t number = (uint64_t)row_rank(rank->ranks.rows);
    struct rows causes = rows_of_rank(&blame->causes, number);
    struct rows work = rows_of_rank(&blame->path_work, number);
    struct rows calls = rows_of_rank(&blame->path_calls, number);
    struct names_of_labels names = {0};
    if (causes.count || work.count)
        find_names(&names, rank);
    for (size_t i = 0; i < causes.count; i++)
        find_cause(blame, &causes.first[i], &names, found);
    for (size_t i = 0; i < work.count; i++)
        table_append(&found->path, &(struct found_path){region_of(&names, work.first[i].key.place),
                                                        work.first[i].ns[0]});
    for (size_t i = 0; i < calls.count; i++) {
        uint64_t node = calls.first[i].key.place;
        table_append(&found->path,
                     &(struct found_path){node < rank->tree.count ? (int64_t)node : NOT_KNOWN,
                                          calls.first[i].ns[0]});
    }
    labels_destroy(&names.labels);
    sums_destroy(&names.regions);
    sums_destroy(&names.functions);
}

void blame_destroy(struct blame *blame)
{
    sums_destroy(&blame->causes);
    sums_destroy(&blame->functions);
    sums_destroy(&blame->path_work);
    sums_destroy(&blame->path_calls);
}
