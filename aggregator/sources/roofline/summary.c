#include "sources/roofline/summary.h"

#include "config/settings.h"
#include "sources/samples/tables.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DOUBTFUL_SHARE 0.1
#define LEAST_SAMPLES 100
#define HOT_INCIDENCE 0.05
#define TOP_TIME_RATIO 10
#define SCALAR_SHARE 0.5
/* A point may lie so far above its roof, since both are measured. */
#define TOLERANCE 1.1

const char *roof_title(enum roof roof)
{
    static const char *const titles[ROOF_COUNT + 1] = {"L1 bandwidth",
                                                       "L2 bandwidth",
                                                       "L3 bandwidth",
                                                       "DRAM bandwidth",
                                                       "SP scalar add peak",
                                                       "SP vector add peak",
                                                       "SP vector FMA peak",
                                                       "DP scalar add peak",
                                                       "DP vector add peak",
                                                       "DP vector FMA peak",
                                                       ""};
    return titles[roof];
}

const char *doubt_label(enum doubt doubt)
{
    return doubt == DOUBT_DISTORTED   ? "distorted"
           : doubt == DOUBT_UNCOUNTED ? "uncounted"
                                      : "brief";
}

/* Nodes whose roofs were not measured count as the others do, core for core. */
static void find_roofs(struct roofline *r, const struct table *rows)
{
    double measured_cores[ROOF_COUNT] = {0}, most_cores = 0;
    FOR_EACH_ROW (const struct roof_row, row, rows) {
        r->cores += row->roof == ROOF_L1 ? row->cores.value : 0;
        if (!(row->rate.value > 0 && row->cores.value > 0))
            continue;
        r->roofs[row->roof] += row->rate.value;
        measured_cores[row->roof] += row->cores.value;
        if (row->cores.value > most_cores) {
            most_cores = row->cores.value;
            r->cpu = row->cpu;
            r->instructions = row->instructions;
        }
    }
    for (int roof = 0; roof < ROOF_COUNT; roof++) {
        double rate = r->roofs[roof] * r->cores / measured_cores[roof];
        r->roofs[roof] = isfinite(rate) && rate > 0 ? rate : 0;
    }
}

/* What the roof allows at an intensity, with all cores. */
static double roofline_height(const struct roofline *r, enum roof roof, double intensity)
{
    return r->roofs[roof] * (roof < MEMORY_ROOFS ? intensity : 1);
}

static void find_bound(const struct roofline *r, struct roofline_point *point)
{
    enum roof scalar = point->precision == PRECISION_SINGLE ? ROOF_SP_SCALAR : ROOF_DP_SCALAR;
    bool is_scalar = point->vector_share < SCALAR_SHARE;
    double part = fmin(1, point->threads / r->cores), peak = 0, lowest = INFINITY, highest = 0;
    for (enum roof roof = scalar; roof < scalar + ROOFS_OF_PRECISION; roof++)
        peak = fmax(peak, r->roofs[roof] * part);
    double ceiling = fmin(peak, roofline_height(r, ROOF_L1, point->intensity) * part);
    enum roof top = ROOF_COUNT;
    for (enum roof roof = 0; roof < ROOF_COUNT && point_is_drawn(point); roof++) {
        double height = roofline_height(r, roof, point->intensity) * part;
        bool applies = roof < MEMORY_ROOFS ||
                       (roof >= scalar + !is_scalar && roof < scalar + ROOFS_OF_PRECISION);
        if (!applies || !(height > 0) || (ceiling > 0 && height > ceiling))
            continue;
        if (height * TOLERANCE >= point->rate && height < lowest) {
            lowest = height;
            point->bound = roof;
        }
        if (height > highest) {
            highest = height;
            top = roof;
        }
    }
    if (point->bound == ROOF_COUNT)
        point->bound = top;
    if (point->bound != ROOF_COUNT)
        point->share_of_bound = point->rate / (isfinite(lowest) ? lowest : highest);
}

static double ratio(double a, double b)
{
    return b > 0 && isfinite(a / b) ? a / b : NAN;
}

static void place(struct roofline_point *point, double all_s)
{
    point->incidence = ratio(point->time_s, all_s);
    point->intensity = ratio(point->flops, point->bytes);
    point->rate = ratio(point->flops, point->time_s);
    point->bound = ROOF_COUNT;
    point->share_of_bound = NAN;
}

static void settle_counted(const struct roofline *r, struct roofline_point *point, double all_s,
                           double sample_hz)
{
    const struct work_figures *f = &point->figures;
    point->flops = work_flops(f);
    point->bytes = f->bytes.value;
    point->vector_share = ratio(f->vector_flops.value, point->flops);
    point->precision =
        f->single_flops.value > f->double_flops.value ? PRECISION_SINGLE : PRECISION_DOUBLE;
    bool is_distorted =
        !point->has_joined_time && f->added_s.value > DOUBTFUL_SHARE * f->cpu_s.value;
    point->doubts = (is_distorted ? DOUBT_DISTORTED : 0) |
                    (f->uncounted_s.value > DOUBTFUL_SHARE * f->cpu_s.value ? DOUBT_UNCOUNTED : 0) |
                    (point->time_s * point->threads * sample_hz < LEAST_SAMPLES ? DOUBT_BRIEF : 0);
    place(point, all_s);
    find_bound(r, point);
}

/* A generated file is named by a long hash, which would push the line out of a label. */
static char *name_by_line(const struct work_row *code)
{
    const char *file = basename(code->file);
    size_t digits = strspn(file, "0123456789abcdef");
    int kept = digits >= 32 ? 8 : (int)digits;
    return xformat("%s %.*s%s:%" PRId64, code->function, kept, file, file + digits, code->line);
}

static char *name_of(const struct work_row *code)
{
    if (code->kind == CODE_OTHER)
        return xstrdup("(other code)");
    if (code->kind == CODE_FUNCTION)
        return xformat("%s (outside loops)", code->function);
    if (code->line > 0)
        return name_by_line(code);
    return xformat("%s at %#" PRIx64, code->function, (uint64_t)code->offset);
}

/* The rows of one loop lie together. */
static void gather_loops(struct roofline *r, const struct table *work)
{
    struct roofline_point *point = NULL;
    r->loops = xcalloc(work->count, sizeof *r->loops);
    FOR_EACH_ROW (const struct work_row, row, work) {
        if (!point || work_compare_code(point->code, row) != 0) {
            point = &r->loops[r->loop_count++];
            *point = (struct roofline_point){name_of(row), row};
        }
        work_figures_add(&point->figures, &row->figures);
        point->threads = fmax(point->threads, row->threads.value);
        point->time_s = point->threads > 0 ? point->figures.cpu_s.value / point->threads : 0;
    }
}

/* With that of what was inlined in it. */
static double sampled_self_s(const struct profile *timed, const int64_t *symbols, const char *name)
{
    double self_s = 0;
    const struct call_paths *tables = call_paths_in(timed);
    for (size_t i = 0; i < tables->paths.count; i++) {
        double own_s = path_at(&tables->paths, (int64_t)i)->totals.self.sum;
        if (own_s > 0 && symbol_at(tables, symbols[i])->key.kind == SYMBOL_NATIVE &&
            strcmp(symbol_name(tables, symbols[i]), name) == 0)
            self_s += own_s;
    }
    return self_s;
}

/* A function gets its time from the other run, and its loops share that as they did in this one. */
static void join_times(struct roofline *r, const struct profile *timed)
{
    const struct table *paths = &call_paths_in(timed)->paths;
    int64_t *symbols = xcalloc(paths->count, sizeof *symbols);
    for (size_t i = 0; i < paths->count; i++) {
        const struct path_key *key = &path_at(paths, (int64_t)i)->key;
        symbols[i] =
            key->is_inlined && key->parent != NOT_KNOWN ? symbols[key->parent] : key->symbol;
    }
    for (struct roofline_point *point = r->loops; point < END_OF(r->loops, r->loop_count);
         point++) {
        double own_s = 0, sampled_s = point->time_s > 0
                                          ? sampled_self_s(timed, symbols, point->code->symbol)
                                          : 0;
        for (const struct roofline_point *at = r->loops;
             sampled_s > 0 && at < END_OF(r->loops, r->loop_count); at++)
            own_s +=
                strcmp(at->code->symbol, point->code->symbol) == 0 ? at->figures.cpu_s.value : 0;
        point->has_joined_time = own_s > 0;
        point->time_s *= point->has_joined_time ? sampled_s / own_s : 1;
        r->is_joined |= point->has_joined_time;
    }
    free(symbols);
}

static int compare_points(const void *first, const void *second)
{
    const struct roofline_point *a = first, *b = second;
    int order = COMPARE(b->time_s, a->time_s);
    order = order ? order : COMPARE(b->flops, a->flops);
    return order ? order : strcmp(a->name, b->name);
}

static void find_loops(struct roofline *r, const struct profile *step, const struct profile *timed)
{
    gather_loops(r, work_table(step));
    if (timed)
        join_times(r, timed);
    struct roofline_point *all = &r->overview;
    double cpu_s = 0, sample_hz = settings_number(&step->settings, KEY_SAMPLE_RATE);
    for (const struct roofline_point *point = r->loops; point < END_OF(r->loops, r->loop_count);
         point++) {
        work_figures_add(&all->figures, &point->figures);
        all->time_s += point->time_s;
        cpu_s += point->time_s * point->threads;
    }
    for (size_t i = 0; i < r->loop_count; i++)
        settle_counted(r, &r->loops[i], all->time_s, sample_hz);
    qsort(r->loops, r->loop_count, sizeof *r->loops, compare_points);
    all->threads = ratio(cpu_s, all->time_s);
    all->has_joined_time = r->is_joined;
    settle_counted(r, all, all->time_s, sample_hz);
    r->uncounted_share = ratio(all->figures.uncounted_s.value, all->figures.cpu_s.value);
    r->uncounted_share = r->uncounted_share > 1 ? 1 : r->uncounted_share;
}

static bool lies_in_declaring_region(const struct profile *step, int64_t node)
{
    while ((node = ((const struct tree_key *)table_row(&step->tree, (size_t)node))->parent) !=
           NOT_KNOWN)
        if (bsearch(&node, declared_table(step)->rows, declared_table(step)->count,
                    sizeof(struct declared_row), compare_integers))
            return true;
    return false;
}

static void find_declared(struct roofline *r, const struct profile *step)
{
    struct roofline_point all = {.threads = NAN, .vector_share = NAN, .precision = PRECISION_BOTH};
    double elapsed_s = step_digest(step)->elapsed_s;
    r->declared = xcalloc(declared_table(step)->count, sizeof *r->declared);
    FOR_EACH_ROW (const struct declared_row, row, declared_table(step)) {
        const struct tree_key *region = table_row(&step->tree, (size_t)row->node);
        struct roofline_point *point = &r->declared[r->declared_count++];
        *point =
            (struct roofline_point){xstrdup(region->name),
                                    .declared = row,
                                    .flops = row->flops.value,
                                    .bytes = row->bytes.value,
                                    .threads = NAN,
                                    .time_s = fmax(ratio(row->time_s.value, (double)row->ranks), 0),
                                    .vector_share = NAN,
                                    .precision = PRECISION_BOTH};
        place(point, elapsed_s);
        all.flops += point->flops;
        all.bytes += point->bytes;
        all.time_s += lies_in_declaring_region(step, row->node) ? 0 : point->time_s;
    }
    qsort(r->declared, r->declared_count, sizeof *r->declared, compare_points);
    r->is_overview_declared = r->declared_count && !(r->overview.flops > 0);
    if (r->is_overview_declared) {
        place(&all, elapsed_s);
        r->overview = all;
    }
}

void roofline_create(const struct profile *step, const struct profile *timed, struct roofline *r)
{
    *r = (struct roofline){.cpu = "", .instructions = ""};
    if (!step_has_roofline(step))
        return;
    r->is_exact = settings_flag(&step->settings, KEY_ROOFLINE_EXACT);
    find_roofs(r, roofs_table(step));
    find_loops(r, step, timed);
    find_declared(r, step);
    r->overview.name = xstrdup(r->is_overview_declared ? "All declared work" : "All counted code");
}

void *roofline_summarise(const struct profile *step)
{
    struct roofline *r = xcalloc(1, sizeof *r);
    roofline_create(step, NULL, r);
    return r;
}

void roofline_destroy(void *summary)
{
    struct roofline *r = summary;
    for (size_t i = 0; i < r->loop_count; i++)
        free(r->loops[i].name);
    for (size_t i = 0; i < r->declared_count; i++)
        free(r->declared[i].name);
    free(r->overview.name);
    free(r->loops);
    free(r->declared);
}

/* Below this, as in an interpreter, FLOPs are beside the point and would only stretch the axes. */
#define LEAST_INTENSITY 1e-3

static bool is_named(const struct roofline_point *point)
{
    return point->declared ||
           (point->code && point->code->kind != CODE_OTHER && point->intensity >= LEAST_INTENSITY);
}

bool point_is_hot(const struct roofline_point *point)
{
    return point_is_drawn(point) && is_named(point) && point->incidence >= HOT_INCIDENCE;
}

bool point_is_top(const struct roofline *r, const struct roofline_point *point,
                  double least_incidence)
{
    const struct roofline_point *longest = r->loops;
    while (longest < END_OF(r->loops, r->loop_count) &&
           !(point_is_drawn(longest) && is_named(longest)))
        longest++;
    return point_is_drawn(point) && is_named(point) && !(point->incidence < least_incidence) &&
           (point->declared || point->time_s * TOP_TIME_RATIO >= longest->time_s);
}
