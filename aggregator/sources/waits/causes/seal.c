#include "sources/waits/causes/seal.h"

#include "sources/samples/seal/tables.h"
#include "sources/sites/naming.h"
#include "sources/split/tables.h"
#include "sources/waits/causes/activities.h"
#include "sources/waits/causes/folded.h"
#include "sources/waits/sampled/sample.h"
#include "symbols/function_name.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static const enum split_part parts[DOING_KINDS] = {
    [DOING_PROGRAM] = SPLIT_PROGRAM,   [DOING_KERNEL] = SPLIT_KERNEL,
    [DOING_HELPERS] = SPLIT_HELPERS,   [DOING_FILES] = SPLIT_FILE_IO,
    [DOING_MPI] = SPLIT_COMMUNICATION, [DOING_GPU_WAIT] = SPLIT_GPU_WAIT,
    [DOING_CPU_WAIT] = SPLIT_CPU_WAIT, [DOING_BLOCKED] = SPLIT_BLOCKED};

/* The frame stands for all samples in its function, so what is inlined at its address is no name
 * for them. */
static char *name_sampled(const struct sealed_process *process, uint32_t offset)
{
    const struct journal_frame *frame = journal_frame_at(process->journal, offset);
    if (!frame)
        return NULL;
    const struct frame_key *key = &frame->key;
    if (key->kind == FRAME_PYTHON) {
        const struct journal_code *code =
            journal_record_at(process->journal, key->owner, RECORD_CODE);
        return code ? xstrdup((const char *)(code + 1)) : NULL;
    }
    const struct journal_module *module = frame_module(process->journal, key);
    struct resolver *resolver = process->rank->input->resolver;
    if (!module || !resolver)
        return NULL;
    const struct binary *binary = resolver_binary(resolver, module);
    const struct code_place *known = binary ? binary_place(binary, key->place) : NULL;
    const char *name = known ? known->frames[0].function : "";
    return *name ? xstrdup(name + (strcmp(name, OPENMP_BODY) == 0))
                 : function_name_by_offset(basename((const char *)(module + 1)), key->entry,
                                           key->place);
}

static char *name_caller(const struct sealed_process *process, uint32_t frame)
{
    struct table rows = {&rank_site_schema};
    struct site_index sites = {&rows};
    struct timed_call call = {.kind = PATH_OF_FILE, .name = "", .frame = frame};
    int64_t row = site_of_call(process, &call, &sites);
    const char *function = site_at(&rows, row)->key.function;
    char *name = strcmp(function, OTHER_SITES) == 0 ? NULL : xstrdup(function);
    site_index_destroy(&sites);
    table_clear(&rows);
    return name;
}

static void mark_used(const struct profile *rank, bool is_used[ACTIVITIES])
{
    FOR_EACH_ROW (const struct sampled_exchange, exchange, sampled_exchanges_table(rank)) {
        struct journal_account account;
        memcpy(&account, exchange->account, sizeof account);
        is_used[account.call_activity % ACTIVITIES] = true;
        for (size_t i = 0; i < ACCOUNT_ITEMS; i++)
            is_used[item_number(account.activities[i]) % ACTIVITIES] = true;
    }
}

static void add_activity(const struct sealed_process *process, int64_t number,
                         union journal_activity activity, const int64_t *regions)
{
    enum doing doing = activity.node_and_doing % DOING_KINDS;
    uint32_t offset = activity.node_and_doing - doing;
    int64_t node =
        doing == DOING_MPI ? sealed_row(process, offset) : folded_own_row(process, offset);
    char *function = !activity.frame          ? NULL
                     : doing == DOING_PROGRAM ? name_sampled(process, activity.frame)
                                              : name_caller(process, activity.frame);
    if (!activity.frame || (function && *function))
        table_append(activities_table(process->rank->profile),
                     &(struct activity_row){number, node, node == NOT_KNOWN ? 0 : regions[node],
                                            parts[doing], function});
    free(function);
}

static void read_activities(const struct journal_copy *journal, union journal_activity *all)
{
    const struct journal_activities *record;
    for (uint32_t at = 0, next = 1; (record = journal_next(journal, &at, RECORD_ACTIVITIES)) &&
                                    record->first_number == next && next < ACTIVITIES;
         next += ACTIVITIES_IN_RECORD)
        memcpy(all + next, record->activities, sizeof record->activities);
}

void activities_seal(const struct sealed_process *process)
{
    struct profile *rank = process->rank->profile;
    if (activities_table(rank)->count)
        return;
    union journal_activity all[ACTIVITIES] = {0};
    read_activities(process->journal, all);
    folded_renumber(process, all);
    bool is_used[ACTIVITIES] = {0};
    mark_used(rank, is_used);
    int64_t *regions = region_hashes(&rank->tree);
    for (int64_t number = 1; number < ACTIVITIES; number++)
        if (all[number].word && is_used[number])
            add_activity(process, number, all[number], regions);
    free(regions);
}

/* The seconds of each activity, over accounts that do not overlap: no more than it truly had. */
static void add_up_accounts(const struct profile *rank, double seen_s[ACTIVITIES])
{
    int64_t counted_ns = 0;
    FOR_EACH_ROW (const struct sampled_exchange, exchange, sampled_exchanges_table(rank)) {
        struct journal_account account;
        memcpy(&account, exchange->account, sizeof account);
        int64_t until_ns = end_of_account(exchange);
        if (until_ns - account_unpack(account.work, LONG_DIGITS) -
                account_unpack(account.in_calls, LONG_DIGITS) <
            counted_ns)
            continue;
        counted_ns = until_ns;
        for (size_t i = 0; i < ACCOUNT_ITEMS; i++)
            seen_s[item_number(account.activities[i]) % ACTIVITIES] +=
                (double)account_unpack(account.times[i], SHORT_DIGITS) / 1e9;
    }
}

/* Outside regions, the whole rank's has to do. */
static struct time_split split_of(const struct profile *rank, int64_t node,
                                  const struct time_split *whole)
{
    struct time_split split = {{0}};
    bool is_found = false;
    FOR_EACH_ROW (const struct region_split_row, row, region_split_table(rank)) {
        for (size_t part = 0; row->node == node && part < SPLIT_PARTS; part++)
            split.s[part] += (double)row->us[part] / 1e6;
        is_found |= row->node == node;
    }
    return is_found ? split : *whole;
}

void activities_follow_split(struct profile *rank, const struct time_split *split)
{
    const double least_s = 0.001;
    struct table *activities = activities_table(rank);
    double *seen_s = xcalloc(ACTIVITIES, sizeof *seen_s);
    add_up_accounts(rank, seen_s);
    FOR_EACH_ROW (struct activity_row, blocked, activities) {
        double blocked_s = seen_s[blocked->number];
        if (blocked->doing != SPLIT_BLOCKED || *blocked->function || blocked_s < least_s)
            continue;
        struct time_split found = split_of(rank, blocked->node, split);
        if (!(found.s[SPLIT_BLOCKED] < blocked_s / 2))
            continue;
        FOR_EACH_ROW (const struct activity_row, row, activities)
            if (row->node == blocked->node && !*row->function)
                found.s[row->doing] -= seen_s[row->number];
        enum split_part part =
            found.s[SPLIT_CPU_WAIT] > found.s[SPLIT_HELPERS] ? SPLIT_CPU_WAIT : SPLIT_HELPERS;
        if (found.s[part] > blocked_s / 4)
            blocked->doing = part;
    }
    free(seen_s);
}
