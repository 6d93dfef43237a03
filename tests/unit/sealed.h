/* Seals journals into the tables of a rank, with no spool around them. */
#ifndef SEALED_H
#define SEALED_H

#include "seal/journal/tables.h"

/* Initialises the profile too. rank_finish_tables ends the rank. */
static inline struct sealed_rank begin_rank(struct profile *profile, int64_t ranks)
{
    static const struct table no_settings = {&setting_schema};
    static const struct rank_input no_features = {.settings = &no_settings};
    profile_init(profile, LEVEL_RANK);
    table_append(&profile->launch, &(struct launch_row){.ranks = ranks});
    table_append(&profile->ranks, &(struct rank_row){0});
    return (struct sealed_rank){&no_features, profile, {&profile->tree}};
}

/* Destroys the journal. */
static inline void add_journal(struct sealed_rank *rank, struct journal_copy *journal,
                               int64_t end_ns)
{
    struct sealed_process own = {rank, journal, .end_ns = end_ns};
    sealed_process_add_tables(&own);
    sealed_process_destroy(&own);
    journal_copy_destroy(journal);
}

#endif
