/* The tables of wait states. docs/file-format.md says what each column means. Waiting by rank,
 * region and site is in the sites' own tables. A rank has the tables of results only while it is
 * merged. */
#ifndef SOURCES_WAITS_TABLES_H
#define SOURCES_WAITS_TABLES_H

#include "model/profile.h"
#include "sources/sites/tables.h"
#include "sources/waits/found.h"
#include "sources/waits/sampled/sample.h"

#define OTHER_CAUSES "(other causes)"

extern const char *const wait_method_labels[], *const split_part_labels[];

/* Only a rank whose waiting was measured has one. */
struct rank_waits_row {
    int64_t rank, method;
    struct use_waits waits;
    double transfer_s;
    double caused_s, passed_on_s, in_turn_s; /* the sums of its rank_cause_rows */
    double ideal_s, sampled_wait_s;          /* as struct found has them */
    double path_s;                           /* on the critical path; NaN unless traced */
};

/* One call in one region, over ranks. Its units are coarse enough for any job's sums. */
struct call_waits_row {
    int64_t node;
    int64_t wait_us, transfer_us, undecided_us, late_receiver_us, shared_error_us;
    int64_t own_variance; /* in the square of VARIANCE_UNIT_S */
};

#define VARIANCE_UNIT_S 1e-4

struct wait_partner_row {
    int64_t rank, region;
    int64_t late_rank; /* NOT_KNOWN for those that were too many to keep apart */
    int64_t wait_ns;
};

/* A found_cause, for all the sites at which it was felt. */
struct rank_cause_row {
    int64_t rank, region;
    const char *function; /* or "", or OTHER_CAUSES for those that were too many to keep apart */
    int64_t doing;
    double caused_s, passed_on_s, in_turn_s;
    int64_t waited_at; /* the site_hash of the one at which it caused most, or 0 */
    double waited_there_s;
};

/* Without the regions inside it. */
struct critical_path_row {
    int64_t region;
    int64_t time_ns;
    int64_t mpi_ns; /* the part of that in MPI calls */
};

extern const struct schema rank_waits_schema, call_waits_schema, wait_partner_schema,
    rank_cause_schema, critical_path_schema;

bool waits_are_counts(const struct profile *profile, const struct table *rows);
bool wait_partners_are_sound(const struct profile *profile, const struct table *rows);

void rank_causes_fold(struct table *causes);

DECLARE_SOURCE(waits);

enum {
    RANK_WAITS_TABLE = SAMPLE_TABLES,
    CALL_WAITS_TABLE,
    WAIT_PARTNERS_TABLE,
    RANK_CAUSES_TABLE,
    CRITICAL_PATH_TABLE,
    WAITS_DIGEST_TABLE,
    CAUSES_DIGEST_TABLE,
};

#define WAITS_TABLE(name, index)                                    \
    static inline struct table *name(const struct profile *profile) \
    {                                                               \
        return source_tables(profile, &waits_source) + (index);     \
    }

WAITS_TABLE(rank_waits_table, RANK_WAITS_TABLE)
WAITS_TABLE(call_waits_table, CALL_WAITS_TABLE)
WAITS_TABLE(wait_partners_table, WAIT_PARTNERS_TABLE)
WAITS_TABLE(rank_causes_table, RANK_CAUSES_TABLE)
WAITS_TABLE(critical_path_table, CRITICAL_PATH_TABLE)
WAITS_TABLE(waits_digest_table, WAITS_DIGEST_TABLE)
WAITS_TABLE(causes_digest_table, CAUSES_DIGEST_TABLE)

extern const struct comparison waits_comparison;

/* Puts what was found into the rank's tables, from which it is merged as any other figure is. It is
 * in store.c. */
void waits_store(struct profile *rank, const struct found *found);

#endif
