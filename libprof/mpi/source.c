/* MPI as a source. */
#include "core/rules.h"
#include "mpi/records.h"
#include "mpi/visit.h"

struct filter mpi_filter;

static void read_settings(void)
{
    mpi_filter = options_read_filter(ENV_MPI_INCLUDE, ENV_MPI_EXCLUDE, true);
}

static const struct record_rules records[] = {
    {RECORD_PEER,
     {{RULE_SAME, FIELD(journal_peer, rank)}, {RULE_ADD, SPAN(journal_peer, messages, bytes)}}},
    {RECORD_COMMUNICATOR,
     {{RULE_SAME, FIELD(journal_communicator, id)},
      {RULE_SAME, SPAN(journal_communicator, size, name)},
      {RULE_ADD_WHOLE, FIELD(journal_communicator, collectives)}}},
    {0},
};

const struct source_hooks mpi_hooks = {
    .features = FEATURE_MPI,
    .bindings = {&mpi_binding},
    .process_starts = read_settings,
    .joined_late = mpi_join_late,
    .node_folded = sites_move,
    .records = records,
};
