/* The journal's records of what a thread did before an exchange. */
#ifndef MPI_WAITS_ACTIVITY_RECORDS_H
#define MPI_WAITS_ACTIVITY_RECORDS_H

#include "journal/doing.h"
#include "journal/layout.h"

enum {
    RECORD_ACTIVITIES = 53,
};

enum {
    ACTIVITIES_IN_RECORD = 254, /* which then has 2 KiB */
    ACTIVITY_RECORDS = 12,
    ACTIVITIES = 1 + ACTIVITY_RECORDS * ACTIVITIES_IN_RECORD, /* none has the number 0 */
    ACCOUNT_ITEMS = 8,
    ACCOUNT_WORDS = 6,
};

/* One kind of work in one node; or with a frame, the function in which some of that was found. */
union journal_activity {
    struct {
        uint32_t node_and_doing; /* their sum, as a node's offset is a multiple of DOING_KINDS */
        uint32_t frame;
    };
    uint64_t word; /* 0 until it is taken, and never changed */
};
_Static_assert(JOURNAL_ALIGN % DOING_KINDS == 0, "the two can be told apart");

/* Most processes need only one. */
struct journal_activities {
    struct journal_record record;
    uint32_t first_number;
    union journal_activity activities[ACTIVITIES_IN_RECORD];
};

/* Times are nanoseconds, packed by account_pack. It is all zeros if nothing is known. */
struct journal_account {
    union {
        struct {
            uint32_t work, in_calls; /* outside MPI and inside; these add up to the whole time */
            /* The last of the long MPI calls, which may be the one that the time began with: its
             * length, the work since it, and its activity. */
            uint16_t call, run, call_activity;
            uint8_t is_known;
            uint8_t lacks_functions; /* more were found than had room */
            /* The longest kinds of work, and then the longest functions. Unused ones are 0. Each of
             * `activities` is an item as below. */
            uint16_t times[ACCOUNT_ITEMS], activities[ACCOUNT_ITEMS];
        };
        uint64_t words[ACCOUNT_WORDS];
    };
};
_Static_assert(sizeof(struct journal_account) == ACCOUNT_WORDS * sizeof(uint64_t), "it fits");

/* An item has an activity's number, and how much of its time came after the rank's last message in
 * the other direction with the same peer, in parts of RECENT_WHOLE. */
enum {
    ITEM_NUMBER_BITS = 12,
    RECENT_WHOLE = 15,
};
_Static_assert(ACTIVITIES <= 1 << ITEM_NUMBER_BITS, "an item has room for both");

static inline unsigned item_number(uint16_t item)
{
    return item & ((1U << ITEM_NUMBER_BITS) - 1);
}

static inline unsigned item_recent_parts(uint16_t item)
{
    return item >> ITEM_NUMBER_BITS;
}

enum {
    SHORT_DIGITS = 10,
    LONG_DIGITS = 26,
    MOST_ACCOUNT_BITS = 52,
};

/* A shift, and so many binary digits. */
static inline uint32_t account_pack(int64_t ns, unsigned digits)
{
    if (ns <= 0)
        return 0;
    unsigned bits = 64 - (unsigned)__builtin_clzll((uint64_t)ns);
    unsigned shift = bits > digits ? bits - digits : 0;
    uint64_t rounded = ((uint64_t)ns + (UINT64_C(1) << shift >> 1)) >> shift;
    return shift << digits | (uint32_t)(rounded - (rounded >> digits));
}

/* Any value gives a time that can safely be added to many others. */
static inline int64_t account_unpack(uint32_t packed, unsigned digits)
{
    unsigned shift = packed >> digits;
    return shift + digits > MOST_ACCOUNT_BITS ? 0
                                              : (int64_t)(packed & ((1U << digits) - 1)) << shift;
}

#endif
