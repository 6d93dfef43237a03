#include "sources/waits/exact/chains/parts.h"

#include "sources/split/tables.h"
#include "sources/waits/causes/delay.h"
#include "sources/waits/exact/chains/sums.h"
#include "util/alloc.h"

enum {
    TELLING = 4, /* sampled causes are trusted if they come to this part of the exact ones */
};

static const enum split_part hidden_parts[] = {SPLIT_PROGRAM,  SPLIT_KERNEL,  SPLIT_HELPERS,
                                               SPLIT_CPU_WAIT, SPLIT_BLOCKED, SPLIT_SUSPENDED};

/* The kinds of sums. */
enum {
    SAMPLED,
    EXACT,
    SPENT
};

/* A cause counts at its site, and at any site. */
static struct sum_key key_of(int64_t region, int64_t part, bool is_at_site, uint64_t site)
{
    return (struct sum_key){is_at_site, (uint64_t)region, is_at_site ? site : 0, (uint64_t)part};
}

static void add_causes(struct sums *sums, const struct table *causes, int kind)
{
    FOR_EACH_ROW (const struct found_cause, cause, causes) {
        for (int is_at_site = 0; is_at_site <= 1; is_at_site++) {
            struct sum *sum =
                sums_row(sums, key_of(cause->region, cause->doing, is_at_site, cause->waited_at));
            sum->ns[kind] = add_counts(sum->ns[kind], cause->caused_ns);
        }
    }
}

/* In microseconds. What the regions lack of the rank's time lies outside them. */
static void add_splits(struct sums *sums, const struct profile *rank)
{
    const struct rank_row *own = rank->ranks.rows;
    for (int part = 0; part < SPLIT_PARTS; part++) {
        int64_t outside_us = whole_ns(own->split.s[part]) / 1000;
        FOR_EACH_ROW (const struct region_split_row, row, region_split_table(rank)) {
            if (row->us[part] <= 0)
                continue;
            sums_row(sums, key_of(row->node, part, false, 0))->ns[SPENT] = row->us[part];
            outside_us -= row->us[part] < outside_us ? row->us[part] : outside_us;
        }
        sums_row(sums, key_of(NOT_KNOWN, part, false, 0))->ns[SPENT] = outside_us;
    }
}

/* Returns the sum of the weights. */
static int64_t find_weights(const struct sums *sums, const struct found_cause *cause,
                            bool is_at_site, int kind, int64_t *weights)
{
    int64_t total = 0;
    for (size_t i = 0; i < LENGTH_OF(hidden_parts); i++) {
        const struct sum *sum =
            sums_find(sums, key_of(cause->region, hidden_parts[i], is_at_site, cause->waited_at));
        total = add_counts(total, weights[i] = sum && sum->ns[kind] > 0 ? sum->ns[kind] : 0);
    }
    return total;
}

static int64_t best_weights(const struct sums *sums, const struct found_cause *cause,
                            int64_t *weights)
{
    for (int is_at_site = 1; is_at_site >= 0; is_at_site--) {
        int64_t exact_ns = find_weights(sums, cause, is_at_site, EXACT, weights);
        int64_t sampled_ns = find_weights(sums, cause, is_at_site, SAMPLED, weights);
        if (sampled_ns > exact_ns / TELLING)
            return sampled_ns;
    }
    return find_weights(sums, cause, false, SPENT, weights);
}

static void divide(const struct sums *sums, struct found_cause left, struct table *causes)
{
    int64_t weights[LENGTH_OF(hidden_parts)];
    int64_t whole = left.doing == SPLIT_PROGRAM ? best_weights(sums, &left, weights) : 0;
    for (size_t i = 0; whole > 0 && i < LENGTH_OF(hidden_parts); whole -= weights[i++]) {
        struct found_cause cause = left;
        cause.doing = hidden_parts[i];
        if (cause.doing == SPLIT_BLOCKED || cause.doing == SPLIT_SUSPENDED)
            cause.function = ""; /* samples are of CPU time */
        left.caused_ns -= cause.caused_ns = delay_share(left.caused_ns, weights[i], whole);
        left.passed_on_ns -= cause.passed_on_ns = delay_share(left.passed_on_ns, weights[i], whole);
        left.in_turn_ns -= cause.in_turn_ns = delay_share(left.in_turn_ns, weights[i], whole);
        if (cause.caused_ns)
            table_append(causes, &cause);
    }
    if (left.caused_ns)
        table_append(causes, &left);
}

void chains_divide_parts(struct found *exact, const struct found *sampled,
                         const struct profile *rank)
{
    if (!exact->causes.count)
        return;
    struct sums sums = {0};
    struct table causes = {.schema = exact->causes.schema};
    add_causes(&sums, &sampled->causes, SAMPLED);
    add_causes(&sums, &exact->causes, EXACT);
    add_splits(&sums, rank);
    FOR_EACH_ROW (const struct found_cause, cause, &exact->causes)
        divide(&sums, *cause, &causes);
    table_clear(&exact->causes);
    exact->causes = causes;
    sums_destroy(&sums);
}
