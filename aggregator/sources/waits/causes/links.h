/* The waits of a step that are followed to their causes: a sample of bounded size, which has all
 * that is needed of both ranks. Each is a link of a chain. */
#ifndef SOURCES_WAITS_CAUSES_LINKS_H
#define SOURCES_WAITS_CAUSES_LINKS_H

#include "crew/pack.h"
#include "model/tree.h"
#include "mpi/waits/activity/records.h"
#include "sources/waits/causes/delay.h"
#include "sources/waits/sampled/sampled_wait.h"

/* A rank's account, with activities that mean the same in all ranks. Times are still packed. */
struct link_side {
    int64_t until_ns; /* when the account ends */
    uint32_t work, in_calls;
    uint16_t call, run;
    int32_t call_node;
    uint32_t activities[ACCOUNT_ITEMS];
    uint16_t times[ACCOUNT_ITEMS];
    uint8_t recent_parts[ACCOUNT_ITEMS];
    uint8_t count;
    bool lacks_functions;
};

struct link {
    int32_t waiter, late;
    int32_t node; /* the waiter's call, in its own tree */
    uint32_t row; /* in the waiter's sample */
    int64_t entry_ns, end_ns, wait_ns, call_ns;
    int64_t stands_for_ns;
    uint64_t waited_at;
    struct link_side of_waiter, of_late;
};

/* An activity is a row of `activities`, whose `parent` is the region's hash, whose `kind` is the
 * part of the time split, and whose `name` is the function. */
struct links {
    struct table rows, activities;
    struct tree_index index;
    int64_t sample_period_ns; /* the longest of any rank, or 0 */
    size_t most_of_a_rank;
    struct table pending; /* of the latest waiter */
};

void links_init(struct links *links, int64_t ranks);
void links_destroy(struct links *links);

/* Appends what links_add needs of a rank. */
void links_note(const struct profile *rank, struct bytes *notes);

/* All waits of one waiter come in a row. */
void links_add(struct links *links, const struct sampled_wait *wait);

/* For a reduction whose context is the links. Packing empties the links. */
void links_pack(struct bytes *bytes, void *context);
void links_absorb(const char *data, void *context);

/* Puts the rows in the order of their ends, and the activities in that of their keys, so that
 * nothing shows how they were gathered. Nothing can be added afterwards. */
void links_settle(struct links *links);

static inline const struct tree_key *links_activity(const struct links *links, uint32_t number)
{
    return table_row(&links->activities, number);
}

static inline int64_t side_item_ns(const struct link_side *side, size_t item)
{
    return account_unpack(side->times[item], SHORT_DIGITS);
}

static inline int64_t side_run_ns(const struct link_side *side)
{
    return account_unpack(side->run, SHORT_DIGITS);
}

static inline int64_t side_call_ns(const struct link_side *side)
{
    return account_unpack(side->call, SHORT_DIGITS);
}

static inline int64_t side_work_ns(const struct link_side *side)
{
    return account_unpack(side->work, LONG_DIGITS);
}

static inline int64_t side_in_calls_ns(const struct link_side *side)
{
    return account_unpack(side->in_calls, LONG_DIGITS);
}

static inline int64_t side_since_ns(const struct link_side *side)
{
    return side->until_ns - side_work_ns(side) - side_in_calls_ns(side);
}

/* Its spells lie in `spells`. It has not waited. */
struct conduct side_conduct(const struct links *links, const struct link_side *side,
                            struct spell spells[ACCOUNT_ITEMS]);

/* Likewise, for its work since its last message in the other direction with the same peer. */
struct conduct side_recent_conduct(const struct links *links, const struct link_side *side,
                                   struct spell spells[ACCOUNT_ITEMS]);

#endif
