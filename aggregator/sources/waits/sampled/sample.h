/* The sample of exchanges that a rank keeps. Only a rank's own file has these tables.
 *
 * An exchange is one rank's side of a message or of a collective. Both sides of one have the same
 * communicator, number, check and draw, and those of a message the same tag. Rows that agree in all
 * of these and name each other as peers are a sure match. Times are those of seal/node_clock.h. */
#ifndef SOURCES_WAITS_SAMPLE_H
#define SOURCES_WAITS_SAMPLE_H

#include "model/profile.h"
#include "mpi/waits/records.h"
#include "sources/waits/causes/activities.h"
#include "sources/waits/sampled/uses.h"

struct sampled_exchange {
    int64_t kind;         /* enum sampled_kind */
    int64_t communicator; /* its id */
    /* A world rank: the partner or the root. Of SAMPLED_PREFIX, the rank's own number in the
     * communicator. Else NOT_KNOWN. */
    int64_t peer;
    int64_t members; /* of a collective's communicator; else 0 */
    int64_t tag;     /* of a message; else 0 */
    int64_t number;  /* from 0, among those of its channel */
    int64_t check;   /* of the tags that its channel has had; 0 if all were the same */
    /* Up to UINT32_MAX. Of a collective, the more of those sent and received; or NOT_KNOWN if a
     * member may leave it before the last has entered, as in MPI_Alltoallv. */
    int64_t bytes;

    int64_t posted_ns; /* the entry of the call that began it */
    /* The call that completed it, which all its rows have alike. These six are NOT_KNOWN if none
     * did. A poll stands for all of its site's since the last that found something, so `call_ns`,
     * the time inside calls, may be far less than exit_ns - entry_ns. */
    int64_t entry_ns, exit_ns, call_ns;
    int64_t requests;   /* the exchanges that it completed, numbered or not, up to 255 */
    int64_t node, site; /* rows of the rank's `tree` and `call_sites` */

    /* It was kept because weight_ns > exchange_draw(row) x the threshold of its class. */
    int64_t weight_ns;
    int64_t draw;
    int64_t account[ACCOUNT_WORDS]; /* what the rank did before it, as the journal has it */
};

/* The weight of the call that a rank was still in at its end. That call has no exit but the end. */
#define WEIGHT_OF_OPEN_CALL (INT64_C(1) << 62)

/* From above 0 to 1. */
static inline double exchange_draw(const struct sampled_exchange *exchange)
{
    return ((double)exchange->draw + 1) * 0x1p-32;
}

/* One row, in each rank that kept a sample. */
struct wait_sample {
    int64_t threshold_ns[SAMPLE_CLASSES]; /* by exchange_class; 0 if all were kept */
    int64_t clock;
    int64_t init_entry_ns, init_exit_ns; /* of MPI_Init */
    int64_t end_ns;                      /* the entry of MPI_Finalize, or the rank's end */
    /* It reached MPI_Finalize, and every exchange with a rank of its world had a number and its
     * chance. So one that is absent had too little weight. Otherwise that holds only for the
     * numbers that the table of channels lists. */
    int64_t is_whole;
    int64_t was_cut_off; /* before MPI_Finalize */
};

/* Only a rank that is not whole has these, and in a large step only the busiest. */
struct sampled_channel {
    int64_t kind; /* SAMPLED_SEND, _RECEIVE, or _ALL for all collectives of the communicator */
    int64_t communicator, peer, bucket; /* see tag_bucket; for collectives NOT_KNOWN and 0 */
    int64_t from, until;                /* from <= number < until had their chance */
    int64_t is_last;                    /* the rank surely began no exchange from `until` on */
};

extern const struct schema wait_sample_schema, sampled_exchange_schema, sampled_channel_schema;

/* The source's first tables. */
enum {
    WAIT_SAMPLE_TABLE,
    SAMPLED_EXCHANGES_TABLE,
    SAMPLED_CHANNELS_TABLE,
    SAMPLED_ACTIVITIES_TABLE,
    SAMPLED_USES_TABLE,
    SAMPLE_TABLES
};

bool wait_sample_is_sound(const struct profile *profile, const struct table *rows);
bool sampled_exchanges_are_sound(const struct profile *profile, const struct table *rows);

/* clang-format off */
#define SAMPLE_DECLARATIONS \
    [WAIT_SAMPLE_TABLE] = {"wait_sample", &wait_sample_schema, NULL, TABLE_OF_STEP, APART, \
                      .are_sound = wait_sample_is_sound}, \
    [SAMPLED_EXCHANGES_TABLE] = {"sampled_exchanges", &sampled_exchange_schema, NULL, \
                                 TABLE_OF_STEP, APART, .are_sound = sampled_exchanges_are_sound, \
                                 .is_only_compared = true}, \
    [SAMPLED_CHANNELS_TABLE] = {"sampled_channels", &sampled_channel_schema, NULL, TABLE_OF_STEP, \
                                APART, .is_only_compared = true}, \
    [SAMPLED_ACTIVITIES_TABLE] = ACTIVITIES_DECLARATION, \
    [SAMPLED_USES_TABLE] = SAMPLED_USES_DECLARATION
/* clang-format on */

extern const struct source waits_source;

static inline struct table *wait_sample_table(const struct profile *rank)
{
    return source_tables(rank, &waits_source) + WAIT_SAMPLE_TABLE;
}

/* Its nodes and sites are checked only for being NOT_KNOWN or above, so that it can be read without
 * the tree. */
static inline struct table *sampled_exchanges_table(const struct profile *rank)
{
    return source_tables(rank, &waits_source) + SAMPLED_EXCHANGES_TABLE;
}

static inline struct table *sampled_channels_table(const struct profile *rank)
{
    return source_tables(rank, &waits_source) + SAMPLED_CHANNELS_TABLE;
}

static inline struct table *activities_table(const struct profile *rank)
{
    return source_tables(rank, &waits_source) + SAMPLED_ACTIVITIES_TABLE;
}

static inline struct table *sampled_uses_table(const struct profile *rank)
{
    return source_tables(rank, &waits_source) + SAMPLED_USES_TABLE;
}

/* How many exchanges of that class a rank's file may have, in a step of that many ranks. */
size_t sample_most_rows(enum sample_class class, int64_t ranks);

/* Raises the thresholds as far as that needs, drops the exchanges that do not pass them, and sorts
 * the rest by when they were posted. */
void sample_thin(struct wait_sample *sample, struct table *exchanges, int64_t ranks);

#endif
