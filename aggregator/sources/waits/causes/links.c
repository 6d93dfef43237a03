#include "sources/waits/causes/links.h"

#include "sources/waits/causes/activities.h"
#include "sources/waits/sampled/sample.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    LINKS_OF_A_STEP = 1 << 17,
    LEAST_OF_A_RANK = 2,
};

#define LONGEST_NS (INT64_C(1) << MOST_ACCOUNT_BITS)

/* A rank's notes are this, its rows, its activities and their functions' names. */
struct notes {
    int64_t sample_period_ns;
    uint32_t rows, activities;
};

struct noted_row {
    struct journal_account account;
    int32_t node;
    uint32_t is_receive;
};

struct noted_activity {
    int64_t number, region;
    int32_t node, doing;
    size_t function; /* from the start of the notes */
};

struct pending {
    struct link link;
    double draw;
    bool is_known;
};

static const struct schema link_schema = {.row_size = sizeof(struct link)},
                           pending_schema = {.row_size = sizeof(struct pending)};

static const struct column key_columns[] = {TEXT_COLUMN(struct tree_key, name)};
static const struct schema key_schema = SCHEMA_OF(struct tree_key, key_columns);

void links_init(struct links *links, int64_t ranks)
{
    int64_t most = LINKS_OF_A_STEP / (ranks > 0 ? ranks : 1);
    *links =
        (struct links){.rows = {&link_schema},
                       .activities = {&key_schema},
                       .index = {&links->activities},
                       .most_of_a_rank = most > LEAST_OF_A_RANK ? (size_t)most : LEAST_OF_A_RANK,
                       .pending = {&pending_schema}};
}

void links_destroy(struct links *links)
{
    tree_index_destroy(&links->index);
    table_clear(&links->rows);
    table_clear(&links->activities);
    table_clear(&links->pending);
}

void links_note(const struct profile *rank, struct bytes *notes)
{
    const struct table *rows = sampled_exchanges_table(rank), *activities = activities_table(rank);
    const struct rank_row *own = rank->ranks.count ? rank->ranks.rows : NULL;
    struct notes head = {own && own->sample_hz > 0 ? 1000000000 / own->sample_hz : 0,
                         (uint32_t)rows->count, (uint32_t)activities->count};

    bytes_add(notes, &head, sizeof head);
    FOR_EACH_ROW (const struct sampled_exchange, exchange, rows) {
        struct noted_row row = {.node = (int32_t)exchange->node,
                                .is_receive = exchange->kind == SAMPLED_RECEIVE ||
                                              exchange->kind == SAMPLED_PROBE};
        memcpy(&row.account, exchange->account, sizeof row.account);
        bytes_add(notes, &row, sizeof row);
    }
    size_t name = sizeof head + rows->count * sizeof(struct noted_row) +
                  activities->count * sizeof(struct noted_activity);
    FOR_EACH_ROW (const struct activity_row, activity, activities) {
        bytes_add(notes,
                  &(struct noted_activity){activity->number, activity->region,
                                           (int32_t)activity->node, (int32_t)activity->doing, name},
                  sizeof(struct noted_activity));
        name += strlen(activity->function) + 1;
    }
    FOR_EACH_ROW (const struct activity_row, activity, activities)
        bytes_add(notes, activity->function, strlen(activity->function) + 1);
}

static const struct noted_row *noted_row(const struct sampled_side *side)
{
    const struct notes *notes = side->notes;
    return side->notes_size >= sizeof *notes && side->row < notes->rows
               ? (const struct noted_row *)(notes + 1) + side->row
               : NULL;
}

static const struct noted_activity *noted_activity(const struct notes *notes, int64_t number)
{
    const struct noted_activity *all =
        (const void *)((const struct noted_row *)(notes + 1) + notes->rows);
    return number ? bsearch(&number, all, notes->activities, sizeof *all, compare_integers) : NULL;
}

/* Returns whether the rank knew what it had done. */
static bool read_side(struct links *links, const struct sampled_side *from, struct link_side *side)
{
    const struct notes *notes = from->notes;
    const struct noted_row *row = noted_row(from);
    if (!row || !row->account.is_known)
        return false;
    const struct journal_account *account = &row->account;
    const struct noted_activity *activity = noted_activity(notes, account->call_activity);
    *side = (struct link_side){row->is_receive && from->entry_ns != NOT_KNOWN ? from->entry_ns
                                                                              : from->posted_ns,
                               account->work,
                               account->in_calls,
                               account->call,
                               account->run,
                               activity ? activity->node : (int32_t)NOT_KNOWN,
                               .lacks_functions = account->lacks_functions != 0};
    for (size_t i = 0; i < ACCOUNT_ITEMS; i++) {
        activity = noted_activity(notes, item_number(account->activities[i]));
        if (!activity || activity->doing == SPLIT_COMMUNICATION)
            continue;
        struct tree_key key = {activity->region, activity->doing,
                               (const char *)notes + activity->function};
        side->activities[side->count] = (uint32_t)tree_index_row(&links->index, key);
        side->recent_parts[side->count] = (uint8_t)item_recent_parts(account->activities[i]);
        side->times[side->count++] = account->times[i];
    }
    if (notes->sample_period_ns > links->sample_period_ns)
        links->sample_period_ns = notes->sample_period_ns;
    return true;
}

/* Waits at one call for one rank, whose lengths are within a factor of four. */
static int compare_sorts(const struct link *a, const struct link *b)
{
    int order = COMPARE(a->node, b->node);
    order = order ? order : COMPARE(a->late, b->late);
    return order ? order
                 : COMPARE(__builtin_clzll((uint64_t)a->wait_ns) / 2,
                           __builtin_clzll((uint64_t)b->wait_ns) / 2);
}

static int compare_pending(const void *first, const void *second)
{
    const struct link *a = first, *b = second;
    int order = compare_sorts(a, b);
    return order ? order : COMPARE(a->row, b->row);
}

/* A rank that makes very many calls has accounts for only some exchanges, whichever they are. Those
 * stand for the others of their sort. */
static void drop_unknown(struct table *pending)
{
    table_sort(pending, compare_pending);
    struct pending *all = pending->rows;
    size_t kept = 0;
    for (size_t first = 0, end; first < pending->count; first = end) {
        int64_t known_ns = 0, unknown_ns = 0;
        for (end = first; end < pending->count && !compare_sorts(&all[first].link, &all[end].link);
             end++) {
            int64_t *sum = all[end].is_known ? &known_ns : &unknown_ns;
            *sum = add_counts(*sum, all[end].link.stands_for_ns);
        }
        for (size_t i = first; i < end; i++) {
            if (!all[i].is_known)
                continue;
            int64_t *ns = &all[i].link.stands_for_ns;
            *ns = add_counts(*ns, delay_share(unknown_ns, *ns, known_ns));
            all[kept++] = all[i];
        }
    }
    pending->count = kept;
}

struct candidate {
    double priority;
    const struct link *link;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    int order = COMPARE(b->priority, a->priority);
    return order ? order : COMPARE(a->link->row, b->link->row);
}

/* Priority sampling: a heavy wait stays as it is, and the light ones that are drawn share the rest.
 * The draw is the one that the ranks used, so those of a chain tend to keep the same steps, and the
 * ones that both classes of exchanges have. */
static void keep_heaviest(struct links *links)
{
    const struct table *pending = &links->pending;
    struct candidate *all = xcalloc(pending->count, sizeof *all), *next = all;
    int64_t rest_ns = 0, light = 0;
    FOR_EACH_ROW (const struct pending, row, pending) {
        *next++ = (struct candidate){(double)row->link.wait_ns / row->draw, &row->link};
        rest_ns = add_counts(rest_ns, row->link.stands_for_ns);
    }
    qsort(all, pending->count, sizeof *all, compare_candidates);
    size_t most = links->most_of_a_rank;
    double threshold = all[most].priority;
    for (size_t i = 0; i < most; i++) {
        if ((double)all[i].link->wait_ns < threshold)
            light++;
        else
            rest_ns -= all[i].link->stands_for_ns;
    }
    for (size_t i = 0; i < most; i++) {
        struct link *link = table_append(&links->rows, all[i].link);
        if ((double)link->wait_ns < threshold && light && rest_ns > 0)
            link->stands_for_ns = rest_ns / light;
    }
    free(all);
}

static void finish_waiter(struct links *links)
{
    bool are_known = true;
    FOR_EACH_ROW (const struct pending, row, &links->pending)
        are_known &= row->is_known;
    if (!are_known)
        drop_unknown(&links->pending);
    if (links->pending.count > links->most_of_a_rank)
        keep_heaviest(links);
    else
        FOR_EACH_ROW (const struct pending, row, &links->pending)
            table_append(&links->rows, &row->link);
    links->pending.count = 0;
}

static bool is_time(int64_t ns)
{
    return ns > -(INT64_C(1) << 62) && ns < INT64_C(1) << 62;
}

void links_add(struct links *links, const struct sampled_wait *wait)
{
    const struct sampled_side *waiter = &wait->waiter, *late = &wait->late;
    const struct noted_row *row = noted_row(waiter);
    if (!row || wait->wait_ns <= 0 || wait->wait_ns > LONGEST_NS || wait->stands_for_ns <= 0 ||
        !is_time(waiter->posted_ns) || !is_time(waiter->entry_ns) || !is_time(waiter->exit_ns) ||
        !is_time(late->posted_ns) || !is_time(late->entry_ns))
        return;
    if (links->pending.count && ((struct link *)links->pending.rows)->waiter != waiter->rank)
        finish_waiter(links);
    int64_t call_ns = waiter->exit_ns - waiter->entry_ns;
    struct pending pending = {
        {(int32_t)waiter->rank, (int32_t)late->rank, row->node, (uint32_t)waiter->row,
         waiter->entry_ns, late->posted_ns < waiter->exit_ns ? late->posted_ns : waiter->exit_ns,
         wait->wait_ns, call_ns < wait->wait_ns || call_ns > LONGEST_NS ? wait->wait_ns : call_ns,
         wait->stands_for_ns, wait->waited_at},
        wait->draw};
    pending.is_known = read_side(links, waiter, &pending.link.of_waiter) &&
                       read_side(links, late, &pending.link.of_late);
    table_append(&links->pending, &pending);
}

static void renumber(struct link *first, size_t count, const uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct link_side *sides[] = {&first[i].of_waiter, &first[i].of_late};
        for (size_t side = 0; side < 2; side++)
            for (size_t item = 0; item < sides[side]->count; item++)
                sides[side]->activities[item] = numbers[sides[side]->activities[item]];
    }
}

void links_pack(struct bytes *bytes, void *context)
{
    struct links *links = context;
    finish_waiter(links);
    bytes_add(bytes, &links->sample_period_ns, sizeof links->sample_period_ns);
    table_pack(&links->activities, bytes);
    table_pack(&links->rows, bytes);
    table_clear(&links->rows);
}

void links_absorb(const char *data, void *context)
{
    struct links *links = context;
    finish_waiter(links);
    int64_t period_ns;
    memcpy(&period_ns, data, sizeof period_ns);
    if (period_ns > links->sample_period_ns)
        links->sample_period_ns = period_ns;
    struct table activities = {&key_schema};
    size_t first = links->rows.count;
    table_unpack(table_unpack(data + sizeof period_ns, &activities), &links->rows);
    uint32_t *numbers = xcalloc(activities.count + 1, sizeof *numbers), *next = numbers;
    FOR_EACH_ROW (const struct tree_key, key, &activities)
        *next++ = (uint32_t)tree_index_row(&links->index, *key);
    if (links->rows.count > first)
        renumber(table_row(&links->rows, first), links->rows.count - first, numbers);
    free(numbers);
    table_clear(&activities);
}

static int compare_activities(const void *first, const void *second)
{
    const struct tree_key *a = first, *b = second;
    int order = COMPARE(a->parent, b->parent);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_ends(const void *first, const void *second)
{
    const struct link *a = first, *b = second;
    int order = COMPARE(a->end_ns, b->end_ns);
    order = order ? order : COMPARE(a->waiter, b->waiter);
    return order ? order : COMPARE(a->row, b->row);
}

void links_settle(struct links *links)
{
    finish_waiter(links);
    struct table sorted = {&key_schema};
    table_copy(&sorted, &links->activities);
    table_sort(&sorted, compare_activities);
    uint32_t *numbers = xcalloc(sorted.count + 1, sizeof *numbers), next = 0;
    FOR_EACH_ROW (const struct tree_key, key, &sorted)
        numbers[tree_index_row(&links->index, *key)] = next++;
    renumber(links->rows.rows, links->rows.count, numbers);
    free(numbers);
    table_clear(&links->activities);
    links->activities = sorted;
    table_sort(&links->rows, compare_ends);
}

static struct conduct conduct_of(const struct links *links, const struct link_side *side,
                                 bool is_recent, struct spell spells[ACCOUNT_ITEMS])
{
    struct conduct conduct = {spells, .work_ns = side_work_ns(side), .most_unlisted_ns = INT64_MAX};
    for (size_t item = 0; item < side->count; item++) {
        const struct tree_key *key = links_activity(links, side->activities[item]);
        int64_t ns = side_item_ns(side, item);
        if (*key->name)
            continue;
        if (is_recent) {
            int64_t recent_ns = delay_share(ns, side->recent_parts[item], RECENT_WHOLE);
            conduct.work_ns -= ns - recent_ns;
            ns = recent_ns;
        }
        size_t i = 0;
        while (i < conduct.count &&
               (spells[i].region != (uint64_t)key->parent || spells[i].doing != key->kind))
            i++;
        if (i == conduct.count)
            spells[conduct.count++] = (struct spell){(uint64_t)key->parent, key->kind};
        spells[i].ns += ns;
        conduct.most_unlisted_ns = ns < conduct.most_unlisted_ns ? ns : conduct.most_unlisted_ns;
    }
    return conduct;
}

struct conduct side_conduct(const struct links *links, const struct link_side *side,
                            struct spell spells[ACCOUNT_ITEMS])
{
    return conduct_of(links, side, false, spells);
}

struct conduct side_recent_conduct(const struct links *links, const struct link_side *side,
                                   struct spell spells[ACCOUNT_ITEMS])
{
    return conduct_of(links, side, true, spells);
}
