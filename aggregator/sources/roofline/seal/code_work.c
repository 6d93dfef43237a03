#include "sources/roofline/seal/code_work.h"

#include "sources/roofline/seal/loop_nest.h"
#include "symbols/function_name.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_KEPT = 400
};

#define NEARLY 0.1

struct thread_time {
    struct code_work code; /* with no region */
    uint32_t thread;
    double ns;
};

static const struct schema thread_time_schema = {.row_size = sizeof(struct thread_time)};
static const struct schema tally_schema = {.row_size = sizeof(struct journal_tally)},
                           code_work_schema = {.row_size = sizeof(struct code_work)};

/* The tallies of one function: those of its blocks, by their ends and starts, and then the rest. */
struct function {
    const struct journal_tally *first, *past_blocks, *past;
    /* Blocks that overlap are cut into stretches, where each begins. */
    const struct tally_shape **shapes;
    struct stretch *stretches;
    uint32_t *places; /* of each loop, by its head */
    size_t count;
    struct table *found, *times;
};

static bool is_block(const struct journal_tally *tally)
{
    return tally->shape.kind < TALLY_ELEMENTS;
}

static uint64_t end_of(const struct tally_shape *shape)
{
    return (uint64_t)shape->start + shape->length;
}

static int compare_tallies(const void *first, const void *second)
{
    const struct journal_tally *a = first, *b = second;
    int order = COMPARE(a->module, b->module);
    order = order ? order : COMPARE(a->entry, b->entry);
    order = order ? order : COMPARE(is_block(b), is_block(a));
    order = order ? order : COMPARE(end_of(&a->shape), end_of(&b->shape));
    return order ? order : COMPARE(a->shape.start, b->shape.start);
}

static struct table read_tallies(const struct journal_copy *journal)
{
    struct table tallies = {&tally_schema};
    const struct journal_tallies *chunk;
    for (uint32_t at = 0; (chunk = journal_next(journal, &at, RECORD_TALLIES));) {
        for (size_t i = 0; i < TALLIES_IN_CHUNK; i++) {
            struct journal_tally tally = chunk->tallies[i];
            if (!journal_record_at(journal, tally.module, RECORD_MODULE))
                tally.module = tally.entry = 0;
            if (tally.count && tally.shape.kind && tally.shape.kind < TALLY_KIND_COUNT)
                table_append(&tallies, &tally);
        }
    }
    table_sort(&tallies, compare_tallies);
    return tallies;
}

static bool is_last_of_block(const struct function *f, size_t at)
{
    return at + 1 == f->count || end_of(f->shapes[at + 1]) != end_of(f->shapes[at]);
}

static int32_t stretch_holding(const struct function *f, uint64_t address)
{
    size_t low = 0, high = f->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (f->shapes[middle]->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < end_of(f->shapes[low - 1]) ? (int32_t)low - 1 : NO_STRETCH;
}

static int32_t stretch_from(const struct function *f, uint64_t address)
{
    int32_t at = stretch_holding(f, address);
    return at != NO_STRETCH && f->shapes[at]->start == address ? at : NO_STRETCH;
}

static bool is_same_block(const struct tally_shape *a, const struct tally_shape *b)
{
    return a->start == b->start && a->length == b->length;
}

static void cut_into_stretches(struct function *f)
{
    for (const struct journal_tally *at = f->first; at < f->past_blocks; at++) {
        if (!f->count || !is_same_block(f->shapes[f->count - 1], &at->shape)) {
            f->shapes[f->count++] = &at->shape;
            if (f->count > 1 && !is_last_of_block(f, f->count - 2))
                f->stretches[f->count - 1].runs = f->stretches[f->count - 2].runs;
        }
        f->stretches[f->count - 1].runs += (double)at->count;
    }
    for (size_t i = 0; i < f->count; i++) {
        const struct tally_shape *shape = f->shapes[i];
        struct stretch *stretch = &f->stretches[i];
        enum tally_kind kind = is_last_of_block(f, i) ? shape->kind : TALLY_UNFINISHED;
        stretch->next[0] = !kind                    ? (int32_t)i + 1
                           : kind <= TALLY_BRANCHES ? stretch_from(f, end_of(shape))
                                                    : NO_STRETCH;
        stretch->next[1] = kind == TALLY_BRANCHES || kind == TALLY_JUMPS
                               ? stretch_from(f, shape->target)
                               : NO_STRETCH;
        stretch->is_switch = kind == TALLY_SWITCHES;
    }
}

/* The branch that goes round again has the line of the `for`. Best is one that leads to the head.
 */
static void find_places(struct function *f)
{
    double *merits = xcalloc(f->count, sizeof *merits);
    for (size_t i = 0; i < f->count; i++)
        f->places[i] = f->shapes[i]->start;
    for (size_t i = 0; i < f->count; i++) {
        const struct stretch *stretch = &f->stretches[i];
        int32_t loop = stretch->loop;
        if (loop == NO_STRETCH || f->shapes[i]->kind != TALLY_BRANCHES || !is_last_of_block(f, i))
            continue;
        bool closes = stretch->next[0] == loop || stretch->next[1] == loop, leaves = false;
        for (int edge = 0; edge < 2; edge++)
            leaves |=
                stretch->next[edge] == NO_STRETCH || f->stretches[stretch->next[edge]].loop != loop;
        double merit = (1 + closes + 2 * leaves) * 1e3 + log(stretch->runs);
        if (merit > merits[loop]) {
            merits[loop] = merit;
            f->places[loop] = (uint32_t)end_of(f->shapes[i]) - 1;
        }
    }
    free(merits);
}

/* Returns the row that a tally's part in that stretch goes to. */
static struct code_work *row_for(struct function *f, const struct journal_tally *tally, int32_t at)
{
    int32_t loop = at == NO_STRETCH ? NO_STRETCH : f->stretches[at].loop;
    struct code_work row = {tally->region, tally->module, tally->entry, .kind = CODE_OTHER};
    if (tally->module && loop != NO_STRETCH) {
        row.kind = CODE_LOOP;
        row.head = f->shapes[loop]->start;
        row.place = f->places[loop];
    } else if (tally->module) {
        row.kind = CODE_FUNCTION;
        row.head = row.place =
            tally->entry ? tally->entry : tally->shape.start / NAMELESS_BYTES * NAMELESS_BYTES;
        row.place = tally->entry ? row.place : tally->shape.start;
    }
    struct code_work *last = f->found->count ? table_row(f->found, f->found->count - 1) : NULL;
    return last && last->region == row.region && last->module == row.module &&
                   last->head == row.head && last->kind == row.kind
               ? last
               : table_append(f->found, &row);
}

static void add_shape(struct code_work *row, const struct tally_shape *shape, double times)
{
    row->figures[WORK_SINGLE_FLOPS] += times * shape->work.single_flops;
    row->figures[WORK_DOUBLE_FLOPS] += times * shape->work.double_flops;
    row->figures[WORK_VECTOR_FLOPS] += times * shape->work.vector_flops;
    row->figures[WORK_BYTES] += times * shape->work.bytes;
    row->figures[WORK_INSTRUCTIONS] += times * shape->instructions;
}

/* A stretch has the work of its block, less that of the block that begins with the next one. */
static void book_block(struct function *f, const struct journal_tally *tally, size_t at)
{
    double runs = (double)tally->count;
    add_shape(row_for(f, tally, (int32_t)at), &tally->shape, runs);
    for (; !is_last_of_block(f, at); at++) {
        if (f->stretches[at].loop != f->stretches[at + 1].loop) {
            add_shape(row_for(f, tally, (int32_t)at), f->shapes[at + 1], -runs);
            add_shape(row_for(f, tally, (int32_t)at + 1), f->shapes[at + 1], runs);
        }
    }
    row_for(f, tally, (int32_t)at)->figures[WORK_ADDED] += runs * tally->shape.added;
}

static void add_thread_times(struct table *times, const struct code_work *row,
                             const struct journal_tally *tally)
{
    if (tally->shape.target)
        table_append(times,
                     &(struct thread_time){*row, tally->shape.target - 1, (double)tally->count});
    for (uint32_t bit = 0; !tally->shape.target && bit < 64; bit++)
        if (tally->threads >> bit & 1)
            table_append(times, &(struct thread_time){*row, bit,
                                                      (double)tally->count /
                                                          __builtin_popcountll(tally->threads)});
}

static void book(struct function *f)
{
    size_t at = 0;
    for (const struct journal_tally *tally = f->first; tally < f->past_blocks; tally++) {
        at += !is_same_block(f->shapes[at], &tally->shape);
        book_block(f, tally, at);
    }
    for (const struct journal_tally *tally = f->past_blocks; tally < f->past; tally++) {
        struct code_work *row = row_for(f, tally, stretch_holding(f, tally->shape.start));
        if (tally->shape.kind == TALLY_ELEMENTS) {
            add_shape(row, &tally->shape, (double)tally->count);
        } else {
            row->figures[tally->shape.kind == TALLY_TIME ? WORK_NS : WORK_MISSED_NS] +=
                (double)tally->count;
            if (tally->shape.kind == TALLY_TIME)
                add_thread_times(f->times, row, tally);
        }
    }
}

static void find_in_function(struct function f)
{
    size_t most = (size_t)(f.past_blocks - f.first);
    f.shapes = xcalloc(most, sizeof(const struct tally_shape *));
    f.stretches = xcalloc(most, sizeof *f.stretches);
    f.places = xcalloc(most, sizeof *f.places);
    cut_into_stretches(&f);
    loop_nest_find(f.stretches, f.count);
    find_places(&f);
    book(&f);
    free(f.places);
    free(f.stretches);
    free(f.shapes);
}

static int compare_code(const struct code_work *a, const struct code_work *b)
{
    int order = COMPARE(a->module, b->module);
    order = order ? order : COMPARE(a->head, b->head);
    return order ? order : COMPARE(a->kind, b->kind);
}

static int compare_rows(const void *first, const void *second)
{
    const struct code_work *a = first, *b = second;
    int order = compare_code(a, b);
    return order ? order : COMPARE(a->region, b->region);
}

static bool fold_row(void *kept, const void *next)
{
    struct code_work *sum = kept;
    const struct code_work *more = next;
    if (compare_rows(sum, more) != 0)
        return false;
    sum->threads = fmax(sum->threads, more->threads);
    for (int figure = 0; figure < WORK_FIGURE_COUNT; figure++)
        sum->figures[figure] += more->figures[figure];
    return true;
}

double shares_count(const struct shares *shares)
{
    double count = shares->squares > 0 ? fmax(1, shares->sum * shares->sum / shares->squares) : 1;
    return fabs(count - round(count)) < NEARLY * count ? round(count) : count;
}

static int compare_times(const void *first, const void *second)
{
    const struct thread_time *a = first, *b = second;
    int order = compare_code(&a->code, &b->code);
    return order ? order : COMPARE(a->thread, b->thread);
}

static bool fold_time(void *kept, const void *next)
{
    bool is_same = compare_times(kept, next) == 0;
    if (is_same)
        ((struct thread_time *)kept)->ns += ((const struct thread_time *)next)->ns;
    return is_same;
}

static void count_threads(struct table *found, struct table *times)
{
    table_fold(times, compare_times, fold_time);
    const struct thread_time *all = times->rows;
    struct shares shares = {0};
    size_t at = 0;
    FOR_EACH_ROW (struct code_work, row, found) {
        if (row == found->rows || compare_code(row - 1, row) != 0)
            shares = (struct shares){0};
        for (; at < times->count && compare_code(&all[at].code, row) <= 0; at++)
            shares_add(&shares, all[at].ns);
        row->threads = shares_count(&shares);
        row->processes = 1;
    }
}

/* In nanoseconds, or what stands for them in code that no sample fell in. */
static double weight_of(const struct code_work *row)
{
    const double *figures = row->figures;
    return figures[WORK_NS] + figures[WORK_SINGLE_FLOPS] + figures[WORK_DOUBLE_FLOPS] +
           figures[WORK_INSTRUCTIONS] / 100;
}

static int compare_weights(const void *first, const void *second)
{
    int order = COMPARE(weight_of(second), weight_of(first));
    return order ? order : compare_rows(first, second);
}

static void keep_heaviest(struct table *found)
{
    table_sort(found, compare_weights);
    for (size_t i = MOST_KEPT; i < found->count; i++) {
        struct code_work *row = table_row(found, i);
        row->kind = CODE_OTHER;
        row->module = row->entry = row->head = row->place = 0;
    }
    table_fold(found, compare_rows, fold_row);
}

struct table code_work_find(const struct journal_copy *journal)
{
    struct table tallies = read_tallies(journal), found = {&code_work_schema};
    struct table times = {&thread_time_schema};
    const struct journal_tally *all = tallies.rows;
    for (size_t first = 0, past = 0; first < tallies.count; first = past) {
        size_t blocks = 0;
        for (; past < tallies.count && all[past].module == all[first].module &&
               all[past].entry == all[first].entry;
             past++)
            blocks += is_block(&all[past]);
        find_in_function((struct function){all + first, all + first + blocks, all + past,
                                           .found = &found, &times});
    }
    table_clear(&tallies);
    table_fold(&found, compare_rows, fold_row);
    count_threads(&found, &times);
    table_clear(&times);
    keep_heaviest(&found);
    struct table kept = {&code_work_schema}; /* without the room that the rest took */
    table_copy(&kept, &found);
    table_clear(&found);
    return kept;
}
