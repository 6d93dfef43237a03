#include "sources/roofline/chart/chart.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The axes go no further, whatever has been declared. */
#define LEAST_FIGURE 1e-12
#define MOST_FIGURE 1e15

static void add_points(struct chart *chart, const struct roofline_point *points, size_t count)
{
    size_t added = 0;
    for (const struct roofline_point *point = points; point < END_OF(points, count); point++) {
        if (!point_is_top(chart->roofline, point, chart->options.least_incidence))
            continue;
        if (added++ < chart->options.most_points)
            chart->points[chart->point_count++] = point;
        else
            chart->left_out++;
    }
}

static bool is_shown(const struct chart *chart, enum roof roof)
{
    enum precision precision = chart->options.precision;
    return chart->roofline->roofs[roof] > 0 &&
           (roof < MEMORY_ROOFS || precision == PRECISION_BOTH ||
            (precision == PRECISION_SINGLE) == (roof < ROOF_DP_SCALAR));
}

static void widen(double ends[2], double value)
{
    value = fmin(fmax(value, LEAST_FIGURE), MOST_FIGURE);
    ends[0] = fmin(ends[0], value);
    ends[1] = fmax(ends[1], value);
}

static void round_out(double ends[2])
{
    if (ends[0] > ends[1]) {
        ends[0] = 0.1;
        ends[1] = 10;
    }
    ends[0] = exp2(floor(log2(ends[0])));
    ends[1] = exp2(ceil(log2(ends[1])));
}

/* Each roof ends where it meets the highest of the other kind. */
static void place_roofs(struct chart *chart)
{
    double bandwidth = 0, peak = 0;
    const struct chart_roof *end = END_OF(chart->roofs, chart->roof_count);
    for (const struct chart_roof *at = chart->roofs; at < end; at++)
        *(at->roof < MEMORY_ROOFS ? &bandwidth : &peak) =
            fmax(at->roof < MEMORY_ROOFS ? bandwidth : peak, at->rate);
    if (!bandwidth || !peak)
        chart->roof_count = 0;
    end = chart->roofs + chart->roof_count;
    for (const struct chart_roof *at = chart->roofs; at < end; at++)
        widen(chart->x, at->roof < MEMORY_ROOFS ? 4 * peak / at->rate : at->rate / bandwidth / 2);
    round_out(chart->x);
    for (struct chart_roof *at = chart->roofs; at < end; at++) {
        if (at->roof < MEMORY_ROOFS)
            *at = (struct chart_roof){
                at->roof, at->rate, {chart->x[0], peak / at->rate}, {chart->x[0] * at->rate, peak}};
        else
            *at = (struct chart_roof){
                at->roof, at->rate, {at->rate / bandwidth, chart->x[1]}, {at->rate, at->rate}};
        widen(chart->y, at->y[0]);
        widen(chart->y, 1.4 * at->y[1]);
    }
    round_out(chart->y);
}

void chart_create(const struct roofline *r, struct chart_options options, struct chart *chart)
{
    *chart = (struct chart){r, options, {INFINITY, 0}, {INFINITY, 0}};
    chart->points =
        xcalloc(1 + r->loop_count + r->declared_count, sizeof(const struct roofline_point *));
    if (options.mode != CHART_TOP_LOOPS && point_is_drawn(&r->overview))
        chart->points[chart->point_count++] = &r->overview;
    if (options.mode != CHART_OVERVIEW) {
        add_points(chart, r->loops, r->loop_count);
        add_points(chart, r->declared, r->declared_count);
    }
    for (size_t i = 0; i < chart->point_count; i++) {
        const struct roofline_point *point = chart->points[i];
        widen(chart->x, point->intensity / 1.5);
        widen(chart->x, point->intensity * 1.5);
        widen(chart->y, point->rate / 1e9 / 1.5);
        widen(chart->y, point->rate / 1e9 * 1.5);
    }
    for (enum roof roof = 0; roof < ROOF_COUNT; roof++)
        if (is_shown(chart, roof))
            chart->roofs[chart->roof_count++] =
                (struct chart_roof){roof, r->roofs[roof] / 1e9 / options.scale};
    place_roofs(chart);
}

void chart_destroy(struct chart *chart)
{
    free(chart->points);
}
