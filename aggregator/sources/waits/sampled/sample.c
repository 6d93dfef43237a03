#include "sources/waits/sampled/sample.h"

#include "model/columns.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define NANOSECONDS(field) INTEGER_COLUMN(ROW, field, "ns")
#define ACCOUNT_WORD(index) NESTED("account_" #index, COLUMN_INTEGER, account[index], NULL)

/* clang-format off */
#define ROW struct sampled_exchange
static const struct column exchange_columns[] = {
    INTEGER(kind), INTEGER(communicator), INTEGER(peer), INTEGER(members), INTEGER(tag),
    INTEGER(number), INTEGER(check), BYTES(bytes), NANOSECONDS(posted_ns), NANOSECONDS(entry_ns),
    NANOSECONDS(exit_ns), NANOSECONDS(call_ns), INTEGER(requests), INTEGER(node), INTEGER(site),
    NANOSECONDS(weight_ns), INTEGER(draw), ACCOUNT_WORD(0), ACCOUNT_WORD(1), ACCOUNT_WORD(2),
    ACCOUNT_WORD(3), ACCOUNT_WORD(4), ACCOUNT_WORD(5),
};
_Static_assert(sizeof exchange_columns / sizeof *exchange_columns * sizeof(int64_t) == sizeof(ROW),
               "each word of an account has a column");
const struct schema sampled_exchange_schema = SCHEMA_OF(ROW, exchange_columns);
#undef ROW

#define ROW struct wait_sample
static const struct column sample_columns[] = {
    NESTED("message_threshold_ns", COLUMN_INTEGER, threshold_ns[SAMPLE_OF_MESSAGES], "ns"),
    NESTED("collective_threshold_ns", COLUMN_INTEGER, threshold_ns[SAMPLE_OF_COLLECTIVES], "ns"),
    INTEGER(clock), NANOSECONDS(init_entry_ns), NANOSECONDS(init_exit_ns), NANOSECONDS(end_ns),
    INTEGER(is_whole), INTEGER(was_cut_off),
};
const struct schema wait_sample_schema = SCHEMA_OF(ROW, sample_columns);
#undef ROW

#define ROW struct sampled_channel
static const struct column channel_columns[] = {
    INTEGER(kind), INTEGER(communicator), INTEGER(peer), INTEGER(bucket), INTEGER(from),
    INTEGER(until), INTEGER(is_last),
};
const struct schema sampled_channel_schema = SCHEMA_OF(ROW, channel_columns);
#undef ROW
/* clang-format on */

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

/* So that differences cannot overflow. */
static bool is_time(int64_t ns)
{
    return is_within(ns, 0, WEIGHT_OF_OPEN_CALL);
}

bool wait_sample_is_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    const struct wait_sample *row = rows->rows;
    return !rows->count ||
           (rows->count == 1 && is_time(row->threshold_ns[SAMPLE_OF_MESSAGES]) &&
            is_time(row->threshold_ns[SAMPLE_OF_COLLECTIVES]) && is_time(row->init_entry_ns) &&
            is_time(row->init_exit_ns) && is_time(row->end_ns));
}

static bool has_sound_call(const struct sampled_exchange *row)
{
    if (row->entry_ns == NOT_KNOWN)
        return row->exit_ns == NOT_KNOWN && row->call_ns == NOT_KNOWN && row->node == NOT_KNOWN;
    return is_time(row->entry_ns) && is_time(row->exit_ns) && row->requests > 0 &&
           is_within(row->call_ns, 0, row->exit_ns - row->entry_ns);
}

bool sampled_exchanges_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct sampled_exchange, row, rows)
        if (!is_within(row->kind, 0, SAMPLED_KINDS - 1) ||
            !is_within(row->peer, NOT_KNOWN, INT32_MAX) || !is_within(row->members, 0, INT32_MAX) ||
            !is_within(row->draw, 0, UINT32_MAX) || !is_time(row->posted_ns) ||
            !is_time(row->weight_ns) || row->node < NOT_KNOWN || row->site < NOT_KNOWN ||
            !has_sound_call(row))
            return false;
    return true;
}

size_t sample_most_rows(enum sample_class class, int64_t ranks)
{
    static const struct {
        int64_t of_step, least;
    } rows[] = {[SAMPLE_OF_MESSAGES] = {2000000, 28}, [SAMPLE_OF_COLLECTIVES] = {1000000, 12}};
    int64_t share = rows[class].of_step / (ranks > 1 ? ranks : 1);
    return (size_t)(share > rows[class].least ? share : rows[class].least);
}

/* The least threshold that it does not pass. An open call passes any. */
static int64_t priority_of(const struct sampled_exchange *row)
{
    if (row->weight_ns >= WEIGHT_OF_OPEN_CALL)
        return INT64_MAX;
    return (int64_t)fmin(ceil((double)row->weight_ns / exchange_draw(row)), WEIGHT_OF_OPEN_CALL);
}

static int compare_posting(const void *first, const void *second)
{
    const int64_t *a = first, *b = second;
    int order = COMPARE(((const struct sampled_exchange *)first)->posted_ns,
                        ((const struct sampled_exchange *)second)->posted_ns);
    for (size_t i = 0; !order && i < sizeof(struct sampled_exchange) / sizeof *a; i++)
        order = COMPARE(a[i], b[i]);
    return order;
}

void sample_thin(struct wait_sample *sample, struct table *exchanges, int64_t ranks)
{
    int64_t *priorities = xcalloc(exchanges->count, sizeof *priorities);
    for (enum sample_class class = 0; class < SAMPLE_CLASSES; class ++) {
        size_t count = 0, most = sample_most_rows(class, ranks);
        FOR_EACH_ROW (const struct sampled_exchange, row, exchanges)
            if (exchange_class(row->kind) == class && row->weight_ns < WEIGHT_OF_OPEN_CALL)
                priorities[count++] = priority_of(row);
        if (count <= most)
            continue;
        qsort(priorities, count, sizeof *priorities, compare_integers);
        if (priorities[count - most - 1] > sample->threshold_ns[class])
            sample->threshold_ns[class] = priorities[count - most - 1];
    }
    free(priorities);

    size_t kept = 0;
    FOR_EACH_ROW (const struct sampled_exchange, row, exchanges)
        if (priority_of(row) > sample->threshold_ns[exchange_class(row->kind)])
            *(struct sampled_exchange *)table_row(exchanges, kept++) = *row;
    exchanges->count = kept;
    table_sort(exchanges, compare_posting);
}
