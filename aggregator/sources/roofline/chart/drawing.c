/* Lays a chart out as shapes. */
#include "plot/labels.h"
#include "sources/roofline/chart/chart.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_WIDTH = 760,
    USUAL_HEIGHT = 520,
    MARGIN = 16,
    LEFT_MARGIN = 66,
    TITLE_SIZE = 13,
    AXIS_SIZE = 10,
    LABEL_SIZE = 8,
    LINE_HEIGHT = 10,
    NAME_COLUMNS = 48,
    TITLE_COLUMNS = 80,
    NOTE_COLUMNS = 150,
    MOST_ATTEMPTS = 8,
};

struct sketch {
    const struct chart *chart;
    text_measure *measure;
    struct drawing *drawing;
    struct box frame;
    struct label_space space;
};

/* For the widest of the usual fonts. */
static double guess_width(const char *text, double size, bool is_bold)
{
    double ems = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        ems += strchr(" .,:;/()[]fijlrt", *at) ? 0.41
               : strchr("mwMW%@", *at)         ? 1
               : *at >= 'A' && *at <= 'Z'      ? 0.78
                                               : 0.64;
    return ems * size * (is_bold ? 1.14 : 1);
}

static void add(struct sketch *s, struct shape shape)
{
    struct drawing *d = s->drawing;
    d->shapes = xreallocarray(d->shapes, d->count + 1, sizeof *d->shapes);
    shape.text = shape.text ? xstrdup(shape.text) : NULL;
    d->shapes[d->count++] = shape;
}

static void add_line(struct sketch *s, enum ink ink, double width, struct segment line)
{
    add(s, (struct shape){SHAPE_LINE, ink, line.x, line.y, line.to_x, line.to_y, width});
}

static void add_text(struct sketch *s, enum ink ink, double x, double y, double size, char *text)
{
    add(s, (struct shape){SHAPE_TEXT, ink, x, y, .size = size, .text = text});
}

static double along(const double ends[2], double value)
{
    return fmin(fmax(log(value / ends[0]) / log(ends[1] / ends[0]), 0), 1);
}

static double x_of(const struct sketch *s, double intensity)
{
    return s->frame.left + along(s->chart->x, intensity) * (s->frame.right - s->frame.left);
}

static double y_of(const struct sketch *s, double gflops)
{
    return s->frame.bottom - along(s->chart->y, gflops) * (s->frame.bottom - s->frame.top);
}

static void draw_ticks(struct sketch *s, bool is_upright)
{
    const double *ends = is_upright ? s->chart->y : s->chart->x;
    const struct box *f = &s->frame;
    double decades = log10(ends[1] / ends[0]);
    for (int power = (int)floor(log10(ends[0])); power <= (int)ceil(log10(ends[1])); power++) {
        for (int digit = 1; digit < (decades < 8 ? 10 : 2); digit++) {
            double value = digit * pow(10, power), x = x_of(s, value), y = y_of(s, value);
            if (value < ends[0] || value > ends[1])
                continue;
            add_line(s, INK_GRID, digit == 1 ? 1 : 0.35,
                     is_upright ? (struct segment){f->left, y, f->right, y}
                                : (struct segment){x, f->top, x, f->bottom});
            if ((digit != 1 && (decades > 4 || (digit != 2 && digit != 5))) ||
                (decades > 14 && power % 2))
                continue;
            char text[32];
            snprintf(text, sizeof text, "%g", value);
            double width = s->measure(text, AXIS_SIZE, false);
            add_text(s, INK_MUTED, is_upright ? f->left - 6 - width : x - width / 2,
                     is_upright ? y + 3.5 : f->bottom + 15, AXIS_SIZE, text);
        }
    }
}

static void draw_axes(struct sketch *s)
{
    const struct box *f = &s->frame;
    draw_ticks(s, false);
    draw_ticks(s, true);
    add_line(s, INK_MUTED, 0.8, (struct segment){f->left, f->top, f->left, f->bottom});
    add_line(s, INK_MUTED, 0.8, (struct segment){f->left, f->bottom, f->right, f->bottom});
    char across[] = "Arithmetic intensity (FLOP/B)", up[] = "Performance (GFLOP/s)";
    add_text(s, INK_TEXT, (f->left + f->right - s->measure(across, AXIS_SIZE, false)) / 2,
             f->bottom + 31, AXIS_SIZE, across);
    add(s, (struct shape){SHAPE_TEXT, INK_TEXT, MARGIN + 4,
                          (f->top + f->bottom + s->measure(up, AXIS_SIZE, false)) / 2,
                          .size = AXIS_SIZE, .angle = -90, .text = up});
}

static struct segment segment_of(const struct sketch *s, const struct chart_roof *roof)
{
    return (struct segment){x_of(s, roof->x[0]), y_of(s, roof->y[0]), x_of(s, roof->x[1]),
                            y_of(s, roof->y[1])};
}

/* Text at a slant is covered by a row of small boxes. Returns false, and takes none, if one of them
 * is not free. */
static bool take_slanted(struct sketch *s, double x, double y, double angle, double width)
{
    const double half = LABEL_SIZE * 0.55;
    for (int takes = 0; takes < 2; takes++) {
        for (int step = 0; step * half < width; step++) {
            double middle_x = x + cos(angle) * (step + 0.5) * half + sin(angle) * LABEL_SIZE * 0.3;
            double middle_y = y + sin(angle) * (step + 0.5) * half - cos(angle) * LABEL_SIZE * 0.3;
            struct box box = {middle_x - half, middle_y - half, middle_x + half, middle_y + half};
            if (takes)
                table_append(&s->space.taken, &box);
            else if (!label_space_is_free(&s->space, box))
                return false;
        }
    }
    return true;
}

/* Along its line, and as near to the frame's edge as there is room. */
static bool label_roof(struct sketch *s, const struct chart_roof *roof)
{
    bool is_of_memory = roof->roof < MEMORY_ROOFS;
    struct segment line = segment_of(s, roof);
    char text[80];
    snprintf(text, sizeof text, "%s: %s %s", roof_labels[roof->roof], figure_real(roof->rate).text,
             is_of_memory ? "GB/s" : "GFLOP/s");
    double angle = atan2(line.to_y - line.y, line.to_x - line.x),
           width = s->measure(text, LABEL_SIZE, false);
    double room = hypot(line.to_x - line.x, line.to_y - line.y) - width;
    for (int shift = 8; shift < room; shift += 4) {
        double way = is_of_memory ? shift : room - shift;
        double x = line.x + cos(angle) * way + sin(angle) * 3.5,
               y = line.y + sin(angle) * way - cos(angle) * 3.5;
        if (take_slanted(s, x, y, angle, width)) {
            add(s, (struct shape){SHAPE_TEXT, is_of_memory ? INK_MEMORY : INK_COMPUTE, x, y,
                                  .size = LABEL_SIZE, .angle = angle * 180 / M_PI, .text = text});
            return true;
        }
    }
    return false;
}

static bool is_declared(const struct sketch *s, const struct roofline_point *point)
{
    const struct roofline *r = s->chart->roofline;
    return point->declared || (point == &r->overview && r->is_overview_declared);
}

static struct shape mark_of(const struct sketch *s, const struct roofline_point *point)
{
    bool is_overview = point == &s->chart->roofline->overview, declared = is_declared(s, point);
    return (struct shape){
        declared ? SHAPE_DIAMOND : SHAPE_DISC,
        is_overview ? INK_TEXT
        : declared  ? INK_DECLARED
                    : INK_POINT,
        x_of(s, point->intensity),
        y_of(s, point->rate / 1e9),
        .size = is_overview ? 5 : 3 + declared + 4 * sqrt(fmin(fmax(point->incidence, 0), 1)),
        .is_open = point->doubts};
}

static char *remarks_on(const struct sketch *s, const struct roofline_point *point)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fprintf(out, "Time %s, Incidence %s", figure_seconds(point->time_s).text,
            figure_percent(point->incidence).text);
    fputs(is_declared(s, point) ? ", declared" : "", out);
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        if (point->doubts & doubt)
            fprintf(out, ", %s", doubt_label(doubt));
    return buffer_close(&buffer);
}

static bool label_point(struct sketch *s, const struct roofline_point *point)
{
    struct shape mark = mark_of(s, point);
    char *name = text_shortened(point->name, NAME_COLUMNS), *remarks = remarks_on(s, point);
    double width = fmax(s->measure(name, LABEL_SIZE, true), s->measure(remarks, LABEL_SIZE, false));
    struct box box;
    struct segment leader;
    bool is_placed = label_space_place(&s->space, mark.x, mark.y, mark.size, width + 2,
                                       2 * LINE_HEIGHT + 1, &box, &leader);
    if (is_placed) {
        add_line(s, INK_MUTED, 0.5, leader);
        add(s, (struct shape){SHAPE_TEXT, mark.ink, box.left + 1, box.top + LABEL_SIZE,
                              .size = LABEL_SIZE, .is_bold = true, .text = name});
        add_text(s, INK_TEXT, box.left + 1, box.top + LABEL_SIZE + LINE_HEIGHT, LABEL_SIZE,
                 remarks);
    }
    free(remarks);
    free(name);
    return is_placed;
}

static char *describe_roofs(const struct chart *chart)
{
    const struct roofline *r = chart->roofline;
    if (!chart->roof_count)
        return xstrdup("No roofs were measured.");
    char *scaled =
        chart->options.scale == 1 ? xstrdup("") : xformat(", divided by %g", chart->options.scale);
    char *text = xformat("Roofs of %.0f core%s of %s, with %s%s.", r->cores,
                         plural(llround(r->cores)), r->cpu, r->instructions, scaled);
    free(scaled);
    return text;
}

static void draw_heading(struct sketch *s, const char *title)
{
    const struct roofline *r = s->chart->roofline;
    double y = MARGIN;
    if (title) {
        char *text = text_shortened(title, TITLE_COLUMNS);
        y += TITLE_SIZE;
        add(s, (struct shape){SHAPE_TEXT, INK_TEXT, LEFT_MARGIN, y - 4, .size = TITLE_SIZE,
                              .is_bold = true, .text = text});
        free(text);
    }
    char *roofs = describe_roofs(s->chart);
    char *notes[] = {text_shortened(roofs, NOTE_COLUMNS),
                     !r->loop_count
                         ? xstrdup("Nothing was counted.")
                         : xformat("Counted %s%s; %s of the time in code went uncounted.",
                                   r->is_exact ? "exactly" : "in windows",
                                   r->is_joined ? ", with the times of another run" : "",
                                   figure_percent(r->uncounted_share).text)};
    for (size_t i = 0; i < LENGTH_OF(notes); i++) {
        add_text(s, INK_MUTED, LEFT_MARGIN, y += LINE_HEIGHT + 1, LABEL_SIZE, notes[i]);
        free(notes[i]);
    }
    free(roofs);
    s->frame = (struct box){LEFT_MARGIN, y + 10, s->drawing->width - MARGIN,
                            s->drawing->height - MARGIN - 30};
}

/* Returns whether every label found a place. */
static bool draw(struct sketch *s, const char *title)
{
    const struct chart *chart = s->chart;
    draw_heading(s, title);
    draw_axes(s);
    label_space_init(&s->space, s->frame);
    for (const struct chart_roof *roof = chart->roofs;
         roof < END_OF(chart->roofs, chart->roof_count); roof++) {
        struct segment line = segment_of(s, roof);
        table_append(&s->space.lines, &line);
        add_line(s, roof->roof < MEMORY_ROOFS ? INK_MEMORY : INK_COMPUTE, 1.2, line);
        s->drawing->shapes[s->drawing->count - 1].is_open =
            chart->options.precision == PRECISION_BOTH && roof->roof >= ROOF_SP_SCALAR &&
            roof->roof < ROOF_DP_SCALAR;
    }
    for (size_t i = 0; i < chart->point_count; i++) {
        struct shape mark = mark_of(s, chart->points[i]);
        table_append(&s->space.taken, &(struct box){mark.x - mark.size, mark.y - mark.size,
                                                    mark.x + mark.size, mark.y + mark.size});
    }
    bool is_whole = true;
    for (size_t i = chart->roof_count; i--;)
        is_whole &= label_roof(s, &chart->roofs[i]);
    for (size_t i = 0; i < chart->point_count; i++)
        is_whole &= label_point(s, chart->points[i]);
    for (size_t i = 0; i < chart->point_count; i++)
        add(s, mark_of(s, chart->points[i]));
    label_space_destroy(&s->space);
    return is_whole;
}

void chart_draw(const struct chart *chart, const char *title, text_measure *measure,
                struct drawing *drawing)
{
    double growth = fmax(1, sqrt((double)chart->point_count / 20));
    for (int attempt = 1;; attempt++, growth *= 1.25) {
        struct drawing draft = {round(USUAL_WIDTH * growth), round(USUAL_HEIGHT * growth)};
        struct sketch sketch = {chart, measure ? measure : guess_width, &draft};
        if (draw(&sketch, title) || attempt == MOST_ATTEMPTS) {
            *drawing = draft;
            return;
        }
        drawing_destroy(&draft);
    }
}

void drawing_destroy(struct drawing *drawing)
{
    for (size_t i = 0; i < drawing->count; i++)
        free(drawing->shapes[i].text);
    free(drawing->shapes);
}
