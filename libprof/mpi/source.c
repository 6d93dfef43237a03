/* MPI as a source. */
#include "core/rules.h"
#include "mpi/records.h"
#include "mpi/visit.h"
#include "mpi/waits/exchanges.h"

struct filter mpi_filter;

static void read_settings(void)
{
    mpi_filter = options_read_filter(ENV_MPI_INCLUDE, ENV_MPI_EXCLUDE, true);
}

static void forked(struct thread *thread)
{
    (void)thread;
    exchanges_forget();
}

/* A sum has no times of single calls, so it has no sample of exchanges either. */
static void settle(struct journal_record *record)
{
    if (record->type != RECORD_PEER && record->type != RECORD_COMMUNICATOR)
        record->type = RECORD_UNFINISHED;
}

static const struct record_rules records[] = {
    {RECORD_PEER,
     {{RULE_SAME, FIELD(journal_peer, rank)}, {RULE_ADD, SPAN(journal_peer, messages, bytes)}}},
    {RECORD_COMMUNICATOR,
     {{RULE_SAME, FIELD(journal_communicator, id)},
      {RULE_SAME, SPAN(journal_communicator, size, name)},
      {RULE_ADD_WHOLE, FIELD(journal_communicator, collectives)}}},
    {RECORD_WAIT_SAMPLE},
    {RECORD_EXCHANGES},
    {RECORD_CHANNELS},
    {RECORD_ACTIVITIES},
    {0},
};

const struct source_hooks mpi_hooks = {
    .features = FEATURE_MPI,
    .bindings = {&mpi_binding},
    .process_starts = read_settings,
    .joined_late = mpi_join_late,
    .forked = forked,
    .settle = settle,
    .node_folded = sites_move,
    .records = records,
};
