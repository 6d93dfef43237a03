/* Accounts of what a made-up rank did before its exchanges, as a rank and its sealing give them. */
#ifndef MADE_ACCOUNT_H
#define MADE_ACCOUNT_H

#include "sources/waits/causes/activities.h"
#include "sources/waits/sampled/sample.h"

#include <stdlib.h>
#include <string.h>

/* Time in one row of the rank's tree. It is a call if it is SPLIT_COMMUNICATION. */
struct made_stay {
    int64_t node, doing, ns;
};

/* Returns 0 once there are too many. */
static inline uint8_t made_activity(struct profile *rank, const struct made_stay *stay)
{
    struct table *activities = activities_table(rank);
    FOR_EACH_ROW (const struct activity_row, row, activities)
        if (row->node == stay->node && row->doing == stay->doing)
            return (uint8_t)row->number;
    if (activities->count == ACTIVITIES - 1)
        return 0;
    table_append(activities, &(struct activity_row){(int64_t)activities->count + 1, stay->node, 0,
                                                    stay->doing, ""});
    return (uint8_t)activities->count;
}

/* The stays are in their order. A call that comes first is no part of the account's time. */
static inline void made_account(struct profile *rank, const struct made_stay *stays, size_t count,
                                struct sampled_exchange *exchange)
{
    struct journal_account account = {.is_known = true};
    int64_t work_ns = 0, calls_ns = 0, run_ns = 0, call_ns = 0, longest_ns = 0,
            item_ns[ACCOUNT_ITEMS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint8_t activity = made_activity(rank, &stays[i]);
        if (stays[i].doing == SPLIT_COMMUNICATION) {
            calls_ns += i ? stays[i].ns : 0;
            if (!i || (4 * stays[i].ns >= longest_ns && 64 * stays[i].ns > work_ns)) {
                call_ns = stays[i].ns;
                run_ns = 0;
                account.call_activity = activity;
            }
            longest_ns = i && stays[i].ns > longest_ns ? stays[i].ns : longest_ns;
            continue;
        }
        work_ns += stays[i].ns;
        run_ns += stays[i].ns;
        size_t item = 0;
        while (item < ACCOUNT_ITEMS && account.activities[item] &&
               account.activities[item] != activity)
            item++;
        if (item < ACCOUNT_ITEMS && activity) {
            account.activities[item] = activity;
            item_ns[item] += stays[i].ns;
        }
    }
    for (size_t item = 0; item < ACCOUNT_ITEMS; item++)
        account.times[item] = (uint16_t)account_pack(item_ns[item], SHORT_DIGITS);
    account.work = account_pack(work_ns, LONG_DIGITS);
    account.in_calls = account_pack(calls_ns, LONG_DIGITS);
    account.call = (uint16_t)account_pack(call_ns, SHORT_DIGITS);
    account.run = (uint16_t)account_pack(run_ns, SHORT_DIGITS);
    memcpy(exchange->account, &account, sizeof account);
}

/* Once the tree is complete. */
static inline void made_activities_finish(struct profile *rank)
{
    int64_t *hashes = region_hashes(&rank->tree);
    FOR_EACH_ROW (struct activity_row, row, activities_table(rank))
        row->region = row->node == NOT_KNOWN ? 0 : hashes[row->node];
    free(hashes);
}

#endif
