#include "model/messages.h"

static const struct column communicator_columns[] = {
    INTEGER_COLUMN(struct traced_communicator, id, NULL),
    TEXT_COLUMN(struct traced_communicator, name),
    INTEGER_COLUMN(struct traced_communicator, size, NULL),
    INTEGER_COLUMN(struct traced_communicator, rank, NULL),
    INTEGER_COLUMN(struct traced_communicator, remote_size, NULL),
    INTEGER_COLUMN(struct traced_communicator, remote_leader, NULL),
};
const struct schema traced_communicator_schema =
    SCHEMA_OF(struct traced_communicator, communicator_columns);

static const struct column neighbour_columns[] = {
    INTEGER_COLUMN(struct traced_neighbour, communicator, NULL),
    INTEGER_COLUMN(struct traced_neighbour, rank, NULL),
};
const struct schema traced_neighbour_schema = SCHEMA_OF(struct traced_neighbour, neighbour_columns);

static const struct column extent_columns[] = {
    INTEGER_COLUMN(struct exchange_extent, count, NULL),
    INTEGER_COLUMN(struct exchange_extent, full_unix_ns, "ns"),
    INTEGER_COLUMN(struct exchange_extent, first_skipped_unix_ns, "ns"),
    INTEGER_COLUMN(struct exchange_extent, skipped, NULL),
};
const struct schema exchange_extent_schema = SCHEMA_OF(struct exchange_extent, extent_columns);

void exchange_tables_init(struct exchange_tables *tables)
{
    *tables = (struct exchange_tables){
        .communicators.schema = &traced_communicator_schema,
        .neighbours.schema = &traced_neighbour_schema,
        .extent = {.full_unix_ns = NOT_KNOWN, .first_skipped_unix_ns = NOT_KNOWN},
    };
}

void exchange_tables_clear(struct exchange_tables *tables)
{
    table_clear(&tables->communicators);
    table_clear(&tables->neighbours);
}

int64_t exchanges_complete_until(const struct exchange_extent *extent)
{
    int64_t full = extent->full_unix_ns < 0 ? INT64_MAX : extent->full_unix_ns;
    int64_t skipped = extent->first_skipped_unix_ns;
    return skipped >= 0 && skipped < full ? skipped : full;
}
