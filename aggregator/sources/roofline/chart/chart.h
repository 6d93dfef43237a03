/* What a roofline's plot shows, in GFLOP/s over FLOP/B; and its drawing. */
#ifndef SOURCES_ROOFLINE_CHART_CHART_H
#define SOURCES_ROOFLINE_CHART_CHART_H

#include "plot/drawing.h"
#include "sources/roofline/summary.h"

enum chart_mode {
    CHART_OVERVIEW,
    CHART_TOP_LOOPS,
    CHART_ALL,
};

enum {
    MOST_CHART_POINTS = 100
};

struct chart_options {
    enum chart_mode mode;
    double least_incidence;
    double scale; /* divides the roofs */
    enum precision precision;
    size_t most_points; /* of loops, and of declared regions */
};

struct chart_roof {
    enum roof roof;
    double rate; /* GB/s or GFLOP/s */
    double x[2], y[2];
};

struct chart {
    const struct roofline *roofline;
    struct chart_options options;
    double x[2], y[2]; /* the axes' ends */
    struct chart_roof roofs[ROOF_COUNT];
    size_t roof_count;
    const struct roofline_point **points; /* any overview comes first */
    size_t point_count, left_out;
};

void chart_create(const struct roofline *roofline, struct chart_options options,
                  struct chart *chart);
void chart_destroy(struct chart *chart);

/* `title` is any text, or NULL. With no `measure`, widths are guessed, and generously. */
void chart_draw(const struct chart *chart, const char *title, text_measure *measure,
                struct drawing *drawing);
void drawing_destroy(struct drawing *drawing);

#endif
