#include "sources/roofline/seal/concurrency.h"

#include "sources/roofline/seal/code_work.h"
#include "util/alloc.h"

#include <math.h>

/* Threads that never ran code with so much of the time do not stand for cores. */
#define LEAST_MAIN_SHARE 0.1

/* What one process did in one piece of code, in one region. */
struct part {
    struct code_work *work;
    const struct counted_process *process;
};

/* A parent that waits for its child lives beside it, but is not busy beside it. */
struct company {
    double busy_s, from_s, to_s;
};

static void company_add(struct company *c, const struct counted_process *process)
{
    double from_s = (double)process->start_ns / 1e9;
    c->from_s = c->to_s > 0 ? fmin(c->from_s, from_s) : from_s;
    c->to_s = fmax(c->to_s, fmax((double)process->end_ns / 1e9, from_s + process->busy_s));
    c->busy_s += process->busy_s;
}

static double busy_at_once(const struct company *c)
{
    return fmax(1, ceil(c->busy_s / (c->to_s - c->from_s) - LEAST_MAIN_SHARE));
}

/* Each process numbers its modules itself, but the addresses tell them apart well enough. */
static int compare_code(const struct part *a, const struct part *b)
{
    int order = COMPARE(a->work->head, b->work->head);
    order = order ? order : COMPARE(a->work->entry, b->work->entry);
    return order ? order : COMPARE(a->work->kind, b->work->kind);
}

static int compare_parts(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    int order = compare_code(a, b);
    return order ? order : COMPARE(a->process, b->process);
}

static void share(const struct part *first, const struct part *past)
{
    struct company company = {0};
    struct shares shares = {0};
    for (const struct part *at = first; at < past;) {
        const struct counted_process *process = at->process;
        double ns = 0;
        for (; at < past && at->process == process; at++)
            ns += at->work->figures[WORK_NS];
        shares_add(&shares, ns);
        if (ns > 0)
            company_add(&company, process);
    }
    for (const struct part *at = first; at < past; at++)
        at->work->processes = fmin(shares_count(&shares), busy_at_once(&company));
}

void processes_share_code(struct counted_process *processes, size_t count)
{
    static const struct schema part_schema = {.row_size = sizeof(struct part)};
    struct table parts = {&part_schema};
    for (struct counted_process *p = processes; p < END_OF(processes, count); p++)
        FOR_EACH_ROW (struct code_work, work, &p->work)
            table_append(&parts, &(struct part){work, p});
    table_sort(&parts, compare_parts);
    const struct part *all = parts.rows;
    for (size_t first = 0, past = 0; first < parts.count; first = past) {
        while (past < parts.count && compare_code(&all[first], &all[past]) == 0)
            past++;
        share(all + first, all + past);
    }
    table_clear(&parts);
}

struct width {
    double threads, seconds;
};

static int compare_widths(const void *a, const void *b)
{
    return COMPARE(((const struct width *)b)->threads, ((const struct width *)a)->threads);
}

double processes_threads(const struct counted_process *processes, size_t count)
{
    static const struct schema width_schema = {.row_size = sizeof(struct width)};
    struct table widths = {&width_schema};
    struct company all = {0};
    for (const struct counted_process *p = processes; p < END_OF(processes, count); p++)
        if (p->is_read)
            company_add(&all, p);
    for (const struct counted_process *p = processes; p < END_OF(processes, count); p++) {
        if (p->is_read && !p->work.count)
            table_append(&widths,
                         &(struct width){p->threads * busy_at_once(&all), p->busy_s * p->threads});
        FOR_EACH_ROW (const struct code_work, work, &p->work)
            table_append(&widths, &(struct width){work->threads * work->processes,
                                                  work->figures[WORK_NS] / 1e9});
    }
    table_sort(&widths, compare_widths);
    double all_s = 0, wider_s = 0, threads = widths.count > 0;
    FOR_EACH_ROW (const struct width, width, &widths)
        all_s += width->seconds;
    FOR_EACH_ROW (const struct width, width, &widths) {
        if ((wider_s += width->seconds) > LEAST_MAIN_SHARE * all_s) {
            threads = ceil(width->threads);
            break;
        }
    }
    table_clear(&widths);
    return threads;
}
