#include "sources/roofline/views/text.h"

#include "sources/roofline/summary.h"
#include "util/alloc.h"
#include "util/text.h"
#include "view/layout.h"

#include <math.h>
#include <stdlib.h>

enum {
    NAME_COLUMNS = 44
};

/* clang-format off */
static const struct heading
    of_loops[] = {{"time", 9}, {"share", 7}, {"GFLOP/s", 9}, {"FLOP/B", 8}, {"vector", 8},
                  {"bound by", 15}, {"at", 7}, {0}},
    of_declared[] = {{"time", 9}, {"share", 7}, {"GFLOP/s", 9}, {"FLOP/B", 8}, {"GFLOP", 10}, {0}};
/* clang-format on */

static char *doubts_of(const struct roofline_point *point)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        if (point->doubts & doubt)
            fprintf(out, " [%s]", doubt_label(doubt));
    return buffer_close(&buffer);
}

void print_roofline_answer(FILE *out, const struct roofline *r, size_t most)
{
    const struct roofline_point *all = &r->overview;
    if (r->is_overview_declared)
        print_line(out, "Roofline", "%s GFLOP/s at %s FLOP/B, as regions declared",
                   figure_real(all->rate / 1e9).text, figure_real(all->intensity).text);
    else if (r->loop_count)
        print_line(out, "Roofline", "%s GFLOP/s at %s FLOP/B, counted %s; %s of the time uncounted",
                   figure_real(all->rate / 1e9).text, figure_real(all->intensity).text,
                   r->is_exact ? "exactly" : "in windows", figure_percent(r->uncounted_share).text);
    size_t shown = 0;
    for (const struct roofline_point *loop = r->loops; loop < END_OF(r->loops, r->loop_count);
         loop++) {
        if (!point_is_hot(loop) || loop->bound == ROOF_COUNT || shown++ >= most)
            continue;
        char *name = text_shortened(loop->name, NAME_COLUMNS), *doubts = doubts_of(loop);
        print_line(out, shown == 1 ? "Bounds" : "", "%s: %s of the %s%s", name,
                   figure_percent(loop->share_of_bound).text, roof_title(loop->bound), doubts);
        free(doubts);
        free(name);
    }
}

static void print_point(FILE *out, const struct roofline_point *point)
{
    struct figure bound = {"n/a"};
    if (point->bound != ROOF_COUNT)
        snprintf(bound.text, sizeof bound.text, "%s", roof_labels[point->bound]);
    char *doubts = doubts_of(point), *name = xformat("%s%s", point->name, doubts);
    print_long_row(out, point->declared ? of_declared : of_loops, name,
                   (struct figure[]){figure_seconds(point->time_s),
                                     figure_percent(point->incidence),
                                     figure_real(point->rate / 1e9), figure_real(point->intensity),
                                     point->declared ? figure_real(point->flops / 1e9)
                                                     : figure_percent(point->vector_share),
                                     bound, figure_percent(point->share_of_bound)});
    free(name);
    free(doubts);
}

static void print_roofs(FILE *out, const struct roofline *r)
{
    if (!*r->cpu)
        return;
    struct figure rates[ROOF_COUNT];
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        rates[roof] = figure_real(r->roofs[roof] > 0 ? r->roofs[roof] / 1e9 : NAN);
    fputc('\n', out);
    print_line(out, "Roofs", "of %.0f core%s of %s, with %s", r->cores, plural(llround(r->cores)),
               r->cpu, r->instructions);
    print_line(out, "GB/s", "L1 %s, L2 %s, L3 %s, DRAM %s", rates[ROOF_L1].text,
               rates[ROOF_L2].text, rates[ROOF_L3].text, rates[ROOF_DRAM].text);
    for (enum roof scalar = ROOF_SP_SCALAR; scalar < ROOF_COUNT; scalar += ROOFS_OF_PRECISION)
        print_line(out, scalar == ROOF_SP_SCALAR ? "SP GFLOP/s" : "DP GFLOP/s",
                   "scalar add %s, vector add %s, vector FMA %s", rates[scalar].text,
                   rates[scalar + 1].text, rates[scalar + 2].text);
}

void print_roofline_tables(FILE *out, const struct analysis *a, size_t most)
{
    const struct roofline *r = roofline_summary(a);
    if (roofline_is_withheld(a->step))
        fputs("\nThe roofline is known only for all ranks together.\n", out);
    size_t timed = 0;
    while (timed < r->loop_count && r->loops[timed].time_s > 0)
        timed++;
    if (timed)
        print_headings(out, "Roofline (self time)", of_loops);
    for (size_t i = 0; i < timed && i < most; i++)
        print_point(out, &r->loops[i]);
    print_left_out(out, timed, most);
    if (r->declared_count)
        print_headings(out, "Declared work (time per rank)", of_declared);
    for (size_t i = 0; i < r->declared_count && i < most; i++)
        print_point(out, &r->declared[i]);
    print_left_out(out, r->declared_count, most);
    print_roofs(out, r);
}
