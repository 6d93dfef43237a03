#include "sources/roofline/seal/tables.h"

#include "annotations/records.h"
#include "model/warnings.h"
#include "sources/roofline/gaps.h"
#include "sources/roofline/seal/code_work.h"
#include "sources/samples/seal/tables.h"
#include "symbols/function_name.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What one unit of a tally's `added` takes, roughly. */
#define ADDED_NS 0.1
/* Of a core: so much CPU time beyond a whole number makes no further thread. */
#define STRAY_SHARE 0.1

static const struct journal_flop_windows *totals_of(const struct journal_copy *journal)
{
    static const struct journal_flop_windows none;
    const struct journal_flop_windows *totals =
        journal_next(journal, &(uint32_t){0}, RECORD_FLOP_WINDOWS);
    return totals ? totals : &none;
}

static struct binary *binary_of(const struct code_work *work, const struct journal_copy *journal,
                                struct resolver *resolver)
{
    const struct journal_module *module = journal_record_at(journal, work->module, RECORD_MODULE);
    return module && module->role != MODULE_VDSO ? resolver_binary(resolver, module) : NULL;
}

/* Where nothing was counted, as on other architectures. */
static double mean_threads(const struct journal_header *header)
{
    double cpu_ns = (double)header->sample_periods * header->sample_period_ns;
    double lifetime_ns = (double)header->end.monotonic_ns - (double)header->start_monotonic_ns;
    return lifetime_ns > 0 ? fmin(fmax(ceil(cpu_ns / lifetime_ns - STRAY_SHARE), 1), MOST_CPUS) : 1;
}

void counted_process_read(struct counted_process *process, const struct journal_copy *journal,
                          struct resolver *resolver)
{
    const struct journal_header *header = journal->header;
    *process = (struct counted_process){true, code_work_find(journal),
                                        .start_ns = header->start_monotonic_ns,
                                        .end_ns = header->end.how ? header->end.monotonic_ns : 0};
    for (int cpu = 0; cpu < (int)sizeof header->cpus * 8; cpu++)
        if (header->cpus[cpu / 64] >> cpu % 64 & 1)
            cpu_mask_set(&process->cpus, cpu);
    process->threads = mean_threads(header);
    if (!process->work.count)
        process->busy_s =
            (double)header->sample_periods * header->sample_period_ns / 1e9 / process->threads;
    FOR_EACH_ROW (const struct code_work, work, &process->work) {
        process->busy_s += work->figures[WORK_NS] / 1e9 / work->threads;
        struct binary *binary = binary_of(work, journal, resolver);
        if (binary)
            binary_want(binary, work->place,
                        (uint64_t)fmin(work->figures[WORK_NS] / 1e6, 1e12) + 1);
    }
}

void counted_process_destroy(struct counted_process *process)
{
    if (process->is_read)
        table_clear(&process->work);
}

/* As sampled call paths name it. Returns text to free once the row has been copied. */
static char *name_code(struct work_row *row, const struct code_work *work,
                       const struct binary *binary)
{
    const struct code_place *known = binary_place(binary, work->place);
    struct source_frame outermost = known ? known->frames[0] : (struct source_frame){"", ""};
    row->module = basename(binary->path);
    char *by_offset = function_name_by_offset(row->module, work->entry, work->place);
    row->function = row->symbol = *outermost.function ? outermost.function : by_offset;
    row->file = outermost.file;
    if (work->kind != CODE_LOOP)
        return by_offset;
    row->line = outermost.line;
    for (uint32_t i = 1; known && i < known->frame_count; i++) {
        const struct source_frame *frame = &known->frames[i];
        if (*frame->function && strcmp(frame->function, OPENMP_BODY) != 0)
            row->function = frame->function;
        row->file = frame->file;
        row->line = frame->line;
    }
    if (!*row->file || row->line <= 0) {
        row->line = NOT_KNOWN;
        row->offset = work->head;
    }
    return by_offset;
}

static struct work_figures figures_of(const struct code_work *work, double scale)
{
    double f[WORK_FIGURE_COUNT];
    for (int i = 0; i < WORK_FIGURE_COUNT; i++)
        f[i] = round(fmax(work->figures[i], 0) * (i < WORK_ADDED ? 1 : scale));
    return (struct work_figures){{f[WORK_NS] / 1e9},
                                 {f[WORK_MISSED_NS] * scale / 1e9},
                                 {round(f[WORK_ADDED] * ADDED_NS) / 1e9},
                                 {f[WORK_SINGLE_FLOPS]},
                                 {f[WORK_DOUBLE_FLOPS]},
                                 {f[WORK_VECTOR_FLOPS]},
                                 {f[WORK_BYTES]},
                                 {f[WORK_INSTRUCTIONS]}};
}

static double scale_of(const struct journal_copy *journal)
{
    const struct journal_flop_windows *totals = totals_of(journal);
    return journal->header->flops == FLOPS_EXACTLY ? 1
           : totals->window_ns && totals->window_ns <= totals->ns
               ? (double)totals->ns / (double)totals->window_ns
               : WINDOW_SHARE;
}

void work_add_process(const struct counted_process *counted, const struct sealed_process *process,
                      double cores_per_thread)
{
    const struct journal_copy *journal = process->journal;
    double scale = scale_of(journal);
    bool was_refused = journal->header->flops > FLOPS_EXACTLY;
    FOR_EACH_ROW (const struct code_work, work, &counted->work) {
        const struct binary *binary = binary_of(work, journal, process->rank->input->resolver);
        struct work_row row = {sealed_row(process, work->region),
                               binary ? work->kind : CODE_OTHER,
                               .line = NOT_KNOWN,
                               .offset = NOT_KNOWN,
                               .threads = {work->threads * work->processes * cores_per_thread},
                               .figures = figures_of(work, scale)};
        if (was_refused)
            row.figures.uncounted_s = row.figures.cpu_s;
        char *text = binary ? name_code(&row, work, binary) : NULL;
        if (binary && samples_hide_folders(process->rank->input))
            row.file = basename(row.file);
        table_append(work_table(process->rank->profile), &row);
        free(text);
    }
}

void work_add_warnings(const struct journal_copy *journal, int64_t rank, struct profile *profile)
{
    static const struct gap *const refusals[FLOPS_STATE_COUNT] = {
        [FLOPS_NO_MODULE] = &roofline_gaps[GAP_FLOPS_NO_MODULE],
        [FLOPS_NOT_LOADED] = &roofline_gaps[GAP_FLOPS_NOT_LOADED],
        [FLOPS_NO_CODE_MEMORY] = &roofline_gaps[GAP_FLOPS_NO_CODE_MEMORY],
        [FLOPS_SHADOW_STACK] = &roofline_gaps[GAP_FLOPS_SHADOW_STACK],
    };
    uint8_t state = journal->header->flops;
    if (state < FLOPS_STATE_COUNT && refusals[state])
        profile_warn_once(profile, rank, refusals[state], NULL);
    if (totals_of(journal)->is_full)
        profile_warn_once(profile, rank, &roofline_gaps[GAP_FLOPS_TABLE_FULL], NULL);
}

/* For now, `ranks` is how many threads were in the region, each for its own part of the time. */
void declared_add_process(const struct sealed_process *process)
{
    const struct journal_copy *journal = process->journal;
    struct table own = {&declared_schema};
    bool *is_seen = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *is_seen);
    const struct journal_declared_work *work;
    for (uint32_t at = 0; (work = journal_next(journal, &at, RECORD_DECLARED_WORK));) {
        struct declared_row row = {sealed_row(process, work->region),
                                   !is_seen[work->region / JOURNAL_ALIGN]};
        is_seen[work->region / JOURNAL_ALIGN] = true;
        amount_add(&row.flops, &(struct amount){work->flops});
        amount_add(&row.bytes, &(struct amount){work->bytes});
        if (row.node != NOT_KNOWN)
            table_append(&own, &row);
    }
    declared_fold(&own);
    table_take(declared_table(process->rank->profile), &own);
    table_clear(&own);
    free(is_seen);
}

static bool fold_processes(void *kept, const void *next)
{
    struct declared_row *sum = kept;
    const struct declared_row *more = next;
    if (sum->node != more->node)
        return false;
    sum->ranks = more->ranks > sum->ranks ? more->ranks : sum->ranks;
    amount_add(&sum->flops, &more->flops);
    amount_add(&sum->bytes, &more->bytes);
    return true;
}

void declared_finish_rank(struct profile *profile)
{
    table_fold(declared_table(profile), compare_integers, fold_processes);
    FOR_EACH_ROW (struct declared_row, row, declared_table(profile)) {
        const struct tree_row *region = table_row(&profile->tree, (size_t)row->node);
        /* A launch returns before its kernel has run. */
        row->time_s.value = fmax(region->time_s / fmax(1, (double)row->ranks), region->gpu_s);
        row->ranks = 1;
    }
}
