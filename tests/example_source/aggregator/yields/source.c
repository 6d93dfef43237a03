/* An example of a source in the aggregator: the calls of sched_yield in each region. One table adds
 * the ranks up, and another keeps them apart. */
#include "seal/source.h"
#include "model/columns.h"
#include "seal/journal/tables.h"
#include "view/source.h"
#include "yields/records.h"

extern const struct source yields_source;

struct yield_row {
    int64_t node, calls;
};

struct rank_yield_row {
    int64_t rank, node, calls;
};

#define ROW struct yield_row
static const struct column sum_columns[] = {NODE_OR_NONE(node), INTEGER(calls)};
static const struct schema sum_schema = SCHEMA_OF(ROW, sum_columns);
#undef ROW

#define ROW struct rank_yield_row
static const struct column rank_columns[] = {KEY(rank, NULL), NODE_OR_NONE(node), INTEGER(calls)};
static const struct schema by_rank_schema = SCHEMA_OF(ROW, rank_columns);
#undef ROW

static const struct table_declaration tables[] = {
    {"yields", &sum_schema, &sum_schema, TABLE_OF_STEP, .fold = table_add_counts},
    {"rank_yields", &by_rank_schema, &by_rank_schema, TABLE_IN_SHARES, .fold = table_add_counts},
};

static struct table *sums_table(const struct profile *profile)
{
    return source_tables(profile, &yields_source);
}

static struct table *by_rank_table(const struct profile *profile)
{
    return source_tables(profile, &yields_source) + 1;
}

static const struct record_type records[] = {
    {RECORD_YIELDS, sizeof(struct journal_yields),
     .region_at = offsetof(struct journal_yields, region), .may_be_outside = true},
    {0},
};

static void add_process(struct sealed_process *process)
{
    const struct sealed_rank *rank = process->rank;
    const struct journal_yields *record;
    for (uint32_t at = 0; (record = journal_next(process->journal, &at, RECORD_YIELDS));) {
        int64_t node = sealed_row(process, record->region), calls = count_of(record->calls);
        table_append(sums_table(rank->profile), &(struct yield_row){node, calls});
        table_append(by_rank_table(rank->profile),
                     &(struct rank_yield_row){rank->row.rank, node, calls});
    }
}

static void show_sum(struct listing *out, const void *item)
{
    const struct yield_row *row = item;
    SHOW_PATH(out, "path", row->node);
    SHOW_COUNT(out, "calls", row->calls);
}

static void show_rank(struct listing *out, const void *item)
{
    const struct rank_yield_row *row = item;
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_PATH(out, "path", row->node);
    SHOW_COUNT(out, "calls", row->calls);
}

static const struct view sums = {"yields", show_sum, sums_table};
static const struct view by_rank = {"rank_yields", show_rank, by_rank_table, .only = IN_TABLE};

static const struct source_sealing sealing = {.records = records, .add_process = add_process};
static const struct source_views views = {VIEWS(&sums, &by_rank)};
const struct source yields_source = {SOURCE_TABLES(tables), .sealing = &sealing, .views = &views};
