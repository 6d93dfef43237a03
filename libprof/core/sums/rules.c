#include "core/sums/rules.h"

#include "annotations/records.h"
#include "gpu/records.h"
#include "mpi/records.h"
#include "openmp/records.h"
#include "sampling/flops/records.h"
#include "sampling/records.h"

#include <string.h>

#define SPAN(type, first, last)                                                                  \
    offsetof(struct type, first), offsetof(struct type, last) + sizeof((struct type *)0)->last - \
                                      offsetof(struct type, first)
#define FIELD(type, field) SPAN(type, field, field)
#define REST(type) sizeof(struct type), 0

#define TRAFFIC sizeof(struct journal_node), sizeof(struct journal_traffic)
#define NODE_RULES(type)                                         \
    {type, RULE_REFERS, FIELD(journal_node, parent)},            \
        {type, RULE_REFERS, FIELD(journal_node, anchor)},        \
        {type, RULE_SAME, SPAN(journal_node, kind, has_symbol)}, \
        {type, RULE_ADD, SPAN(journal_node, calls, ticks)},      \
        {type, RULE_LEAST, FIELD(journal_node, shortest)},       \
    {                                                            \
        type, RULE_MOST, FIELD(journal_node, longest)            \
    }

static const struct field_rule rules[] = {
    /* In a sum, `current` tells a process's threads apart. */
    {RECORD_THREAD, RULE_SAME, FIELD(journal_thread, current)},
    {RECORD_THREAD, RULE_ADD, SPAN(journal_thread, gpu_call_ticks, gpu_wait_ticks)},

    NODE_RULES(RECORD_NODE),
    {RECORD_NODE, RULE_SAME, REST(journal_node)},
    NODE_RULES(ITEM_MPI_NODE),
    {ITEM_MPI_NODE, RULE_ADD, TRAFFIC},
    {ITEM_MPI_NODE, RULE_SAME, sizeof(struct journal_node) + sizeof(struct journal_traffic), 0},

    {RECORD_PEER, RULE_SAME, FIELD(journal_peer, rank)},
    {RECORD_PEER, RULE_ADD, SPAN(journal_peer, messages, bytes)},

    {RECORD_COMMUNICATOR, RULE_SAME, FIELD(journal_communicator, id)},
    {RECORD_COMMUNICATOR, RULE_SAME, SPAN(journal_communicator, size, name)},
    {RECORD_COMMUNICATOR, RULE_ADD, FIELD(journal_communicator, collectives)},

    {RECORD_METADATA, RULE_SAME, FIELD(journal_metadata, key)},

    {RECORD_GPU_DEVICE, RULE_SAME, SPAN(journal_gpu_device, index, allotted)},
    {RECORD_GPU_DEVICE, RULE_SAME, SPAN(journal_gpu_device, backend, model)},
    {RECORD_GPU_DEVICE, RULE_ADD, SPAN(journal_gpu_device, busy_ns, kernel_ns)},

    {RECORD_GPU_NAME, RULE_SAME, FIELD(journal_gpu_name, kind)},
    {RECORD_GPU_NAME, RULE_SAME, REST(journal_gpu_name)},
    {RECORD_GPU_NAME, RULE_ADD, FIELD(journal_gpu_name, durations)},

    {RECORD_GPU_TOTALS, RULE_REFERS, SPAN(journal_gpu_totals, name, frame)},
    {RECORD_GPU_TOTALS, RULE_SAME, FIELD(journal_gpu_totals, stream)},
    {RECORD_GPU_TOTALS, RULE_ADD, SPAN(journal_gpu_totals, count, ns)},
    {RECORD_GPU_TOTALS, RULE_LEAST, FIELD(journal_gpu_totals, shortest_ns)},
    {RECORD_GPU_TOTALS, RULE_MOST, FIELD(journal_gpu_totals, longest_ns)},
    {RECORD_GPU_TOTALS, RULE_ADD_REAL, FIELD(journal_gpu_totals, squares)},
    {RECORD_GPU_TOTALS, RULE_ADD, FIELD(journal_gpu_totals, bytes)},
    {RECORD_GPU_TOTALS, RULE_LEAST, FIELD(journal_gpu_totals, least_bytes)},
    {RECORD_GPU_TOTALS, RULE_MOST, FIELD(journal_gpu_totals, most_bytes)},

    {RECORD_GAP, RULE_SAME, FIELD(journal_gap_count, gap)},
    {RECORD_GAP, RULE_ADD, FIELD(journal_gap_count, count)},

    {RECORD_LOOP_SUM, RULE_REFERS, FIELD(journal_loop_sum, region)},
    {RECORD_LOOP_SUM, RULE_ADD, SPAN(journal_loop_sum, threads, iterations)},
    {RECORD_LOOP_SUM, RULE_MOST, FIELD(journal_loop_sum, positions)},
    {RECORD_LOOP_SUM, RULE_ADD, FIELD(journal_loop_sum, ticks)},
    {RECORD_LOOP_SUM, RULE_LEAST, FIELD(journal_loop_sum, shortest)},
    {RECORD_LOOP_SUM, RULE_MOST, FIELD(journal_loop_sum, longest)},
    {RECORD_LOOP_SUM, RULE_ADD_REAL, FIELD(journal_loop_sum, squares)},
    {RECORD_LOOP_SUM, RULE_ADD, SPAN(journal_loop_sum, bin_iterations, bin_ticks)},

    {RECORD_TEAM_MEMBER, RULE_REFERS, FIELD(journal_team_member, region)},
    {RECORD_TEAM_MEMBER, RULE_SAME, SPAN(journal_team_member, number, phase)},
    {RECORD_TEAM_MEMBER, RULE_ADD, SPAN(journal_team_member, calls, region_ticks)},

    {RECORD_MODULE, RULE_SAME, offsetof(struct journal_module, file), 0},
    {RECORD_CODE, RULE_SAME, offsetof(struct journal_code, file_at), 0},

    {RECORD_COUNTERS, RULE_REFERS, FIELD(journal_counters, node)},
    {RECORD_COUNTERS, RULE_ADD, SPAN(journal_counters, cycles, instructions)},

    {RECORD_FLOP_WINDOWS, RULE_ADD, SPAN(journal_flop_windows, ns, window_ns)},

    {RECORD_DECLARED_WORK, RULE_REFERS, FIELD(journal_declared_work, region)},
    {RECORD_DECLARED_WORK, RULE_ADD_REAL, SPAN(journal_declared_work, flops, bytes)},

    {ITEM_FRAME, RULE_REFERS, FIELD(journal_frame, key.owner)},
    {ITEM_FRAME, RULE_REFERS, FIELD(journal_frame, parent)},
    {ITEM_FRAME, RULE_SAME, FIELD(journal_frame, key)},
    {ITEM_FRAME, RULE_ADD, SPAN(journal_frame, periods, cut_periods)},

    {ITEM_TALLY, RULE_REFERS, SPAN(journal_tally, region, module)},
    {ITEM_TALLY, RULE_SAME, SPAN(journal_tally, shape.start, shape.kind)},
    {ITEM_TALLY, RULE_SAME, FIELD(journal_tally, shape.work)},
    {ITEM_TALLY, RULE_ADD, FIELD(journal_tally, count)},
    {ITEM_TALLY, RULE_ANY_BITS, FIELD(journal_tally, threads)},
};

struct rules sum_rules_of(unsigned type)
{
    const struct field_rule *first = rules, *last = rules + sizeof rules / sizeof *rules, *end;
    while (first < last && first->type != type)
        first++;
    for (end = first; end < last && end->type == type;)
        end++;
    return (struct rules){first, end, type};
}

struct rules sum_rules_for(const struct journal_record *record)
{
    bool has_traffic =
        record->type == RECORD_NODE && ((const struct journal_node *)record)->kind == NODE_MPI;
    struct rules found = sum_rules_of(has_traffic                    ? ITEM_MPI_NODE
                                      : record->type < ITEM_MPI_NODE ? record->type
                                                                     : RECORD_UNFINISHED);
    for (const struct field_rule *field = found.first; field < found.end; field++)
        if (field->offset + (field->bytes ? field->bytes : 1U) > record->size)
            found.end = found.first;
    return found;
}

/* A scribbled figure may overflow. */
static int64_t plus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void stop_clock(int64_t *ticks, int64_t end)
{
    if (*ticks < 0)
        *ticks = plus(*ticks, end) > 0 ? plus(*ticks, end) : 0;
}

static void settle_node(struct journal_node *node, int64_t end)
{
    if (node->ticks < 0) {
        int64_t open = node->entered >= 0 && end > node->entered ? end - node->entered : 0;
        node->calls += node->uncounted && open;
        node->shortest = node->shortest == INT64_MAX ? open : node->shortest;
        node->longest = open > node->longest ? open : node->longest;
        stop_clock(&node->ticks, end);
    }
    node->uncounted = false;
    node->entered = node->handle = 0;
    if (node->kind != NODE_ROOT)
        node->successor = 0;
}

static void settle_loop(struct journal_loop *loop)
{
    _Static_assert(sizeof(struct journal_loop_sum) <= sizeof *loop, "it changes in place");
    struct journal_loop_sum sum;
    loop_sum_of(loop, &sum);
    memcpy(loop, &sum, sizeof sum);
}

void sum_settle(struct journal_record *record, int64_t end)
{
    struct journal_thread *thread = (void *)record;
    struct journal_team_member *member = (void *)record;
    if (record->type == RECORD_NODE) {
        settle_node((void *)record, end);
    } else if (record->type == RECORD_LOOP && record->size >= sizeof(struct journal_loop)) {
        settle_loop((void *)record);
    } else if (record->type == RECORD_THREAD && record->size >= sizeof *thread) {
        thread->envelope.communicator = 0;
        memset(thread->bins, 0, sizeof thread->bins);
    } else if (record->type == RECORD_TEAM_MEMBER) {
        stop_clock(&member->busy_ticks, end);
        stop_clock(&member->region_ticks, end);
    }
}

/* What the distance between two means adds to the squared differences from the common one. */
static double squares_between(uint64_t count, int64_t total, uint64_t more, int64_t more_total)
{
    if (!count || !more)
        return 0;
    double off = (double)total / (double)count - (double)more_total / (double)more;
    return off * off * (double)count * (double)more / ((double)count + (double)more);
}

static void widen_bins(struct journal_loop_sum *loop, uint32_t shift)
{
    for (; loop->shift < shift && loop->shift < MOST_LOOP_SHIFT; loop->shift++) {
        for (size_t i = 0, from = 0; i < JOURNAL_LOOP_BINS; i++, from += 2) {
            bool is_filled = from < JOURNAL_LOOP_BINS;
            loop->bin_iterations[i] =
                is_filled ? loop->bin_iterations[from] + loop->bin_iterations[from + 1] : 0;
            loop->bin_ticks[i] =
                is_filled ? plus(loop->bin_ticks[from], loop->bin_ticks[from + 1]) : 0;
        }
    }
}

static void reconcile_loops(struct journal_loop_sum *sum, struct journal_loop_sum *more)
{
    widen_bins(sum, more->shift);
    widen_bins(more, sum->shift);
    sum->squares += squares_between(sum->iterations, sum->ticks, more->iterations, more->ticks);
    if (more->longest > sum->longest)
        sum->longest_at = more->longest_at;
    if (!sum->iterations) {
        sum->first_index = more->first_index;
        sum->index_step = more->index_step;
    } else if (more->iterations &&
               (sum->first_index != more->first_index || sum->index_step != more->index_step)) {
        sum->first_index = sum->index_step = 0;
    }
}

/* What the rules cannot say. */
static void reconcile(unsigned type, void *sum, void *more)
{
    if (type == RECORD_LOOP_SUM) {
        reconcile_loops(sum, more);
    } else if (type == RECORD_GPU_TOTALS) {
        struct journal_gpu_totals *a = sum, *b = more;
        a->squares += squares_between(a->count, a->ns, b->count, b->ns);
    } else if (type == RECORD_FLOP_WINDOWS) {
        struct journal_flop_windows *a = sum, *b = more;
        a->threads = b->threads > a->threads ? b->threads : a->threads;
        a->is_full |= b->is_full;
    }
}

static void add_word(enum rule rule, void *sum, const void *more)
{
    union {
        uint64_t word;
        double real;
    } a, b;
    memcpy(&a, sum, sizeof a);
    memcpy(&b, more, sizeof b);
    if (rule == RULE_ADD)
        a.word += b.word;
    else if (rule == RULE_ADD_REAL)
        a.real += b.real;
    else if (rule == RULE_ANY_BITS)
        a.word |= b.word;
    else if (rule == RULE_LEAST ? b.word < a.word : b.word > a.word)
        a = b;
    memcpy(sum, &a, sizeof a);
}

void sum_add_figures(struct rules found, void *sum, void *more)
{
    reconcile(found.type, sum, more);
    for (const struct field_rule *field = found.first; field < found.end; field++)
        for (size_t at = field->offset;
             field->rule > RULE_SAME && at < field->offset + field->bytes; at += sizeof(uint64_t))
            add_word(field->rule, (char *)sum + at, (const char *)more + at);
}
