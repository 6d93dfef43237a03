/* Paints a drawing with cairo. */
#include "plot/drawing.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

#define PIXELS_IN_POINT 2.0

struct sink {
    void (*write)(void *context, const void *bytes, size_t size);
    void *context;
};

static cairo_status_t write_to_sink(void *data, const unsigned char *bytes, unsigned size)
{
    const struct sink *sink = data;
    sink->write(sink->context, bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

static void set_font(cairo_t *cairo, double size, bool is_bold)
{
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                           is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, size);
    /* So that text is as wide in every format. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
}

static double measure(const char *text, double size, bool is_bold)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_A8, 1, 1);
    cairo_t *cairo = cairo_create(surface);
    cairo_text_extents_t extents;
    set_font(cairo, size, is_bold);
    cairo_text_extents(cairo, text, &extents);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    return extents.x_advance;
}

static void set_ink(cairo_t *cairo, enum ink ink)
{
    static const unsigned colours[] = {
        [INK_TEXT] = 0x18212f,    [INK_MUTED] = 0x5a6577,   [INK_GRID] = 0xe1e5ec,
        [INK_MEMORY] = 0x0f8a78,  [INK_COMPUTE] = 0x2563b8, [INK_POINT] = 0xc2491d,
        [INK_DECLARED] = 0x8a5fc9};
    unsigned colour = colours[ink];
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0,
                         (colour & 0xff) / 255.0);
}

static void paint_text(cairo_t *cairo, const struct shape *shape)
{
    cairo_rotate(cairo, shape->angle * M_PI / 180);
    set_font(cairo, shape->size, shape->is_bold);
    cairo_move_to(cairo, 0, 0);
    cairo_text_path(cairo, shape->text); /* a margin, against the lines behind it */
    cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_set_line_width(cairo, shape->size / 3);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_stroke(cairo);
    set_ink(cairo, shape->ink);
    cairo_move_to(cairo, 0, 0);
    cairo_show_text(cairo, shape->text);
}

static void paint_mark(cairo_t *cairo, const struct shape *shape)
{
    if (shape->kind == SHAPE_DISC) {
        cairo_arc(cairo, 0, 0, shape->size, 0, 2 * M_PI);
    } else {
        cairo_rotate(cairo, M_PI / 4);
        cairo_rectangle(cairo, -shape->size * M_SQRT1_2, -shape->size * M_SQRT1_2,
                        shape->size * M_SQRT2, shape->size * M_SQRT2);
    }
    if (shape->is_open)
        cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_fill_preserve(cairo);
    if (shape->is_open)
        set_ink(cairo, shape->ink);
    else
        cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_set_line_width(cairo, shape->is_open ? 1.5 : 0.8);
    cairo_stroke(cairo);
}

static void paint_shape(cairo_t *cairo, const struct shape *shape)
{
    cairo_save(cairo);
    cairo_new_path(cairo);
    cairo_translate(cairo, shape->x, shape->y);
    set_ink(cairo, shape->ink);
    if (shape->kind == SHAPE_TEXT) {
        paint_text(cairo, shape);
    } else if (shape->kind == SHAPE_LINE) {
        cairo_set_line_width(cairo, shape->size);
        cairo_set_dash(cairo, (double[]){5, 3}, shape->is_open ? 2 : 0, 0);
        cairo_move_to(cairo, 0, 0);
        cairo_line_to(cairo, shape->to_x - shape->x, shape->to_y - shape->y);
        cairo_stroke(cairo);
    } else {
        paint_mark(cairo, shape);
    }
    cairo_restore(cairo);
}

static cairo_surface_t *create_surface(const struct drawing *drawing, enum picture_format format,
                                       struct sink *sink)
{
    if (format == PICTURE_PDF)
        return cairo_pdf_surface_create_for_stream(write_to_sink, sink, drawing->width,
                                                   drawing->height);
    if (format == PICTURE_SVG)
        return cairo_svg_surface_create_for_stream(write_to_sink, sink, drawing->width,
                                                   drawing->height);
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)(drawing->width * PIXELS_IN_POINT),
                                   (int)(drawing->height * PIXELS_IN_POINT));
    cairo_surface_set_device_scale(image, PIXELS_IN_POINT, PIXELS_IN_POINT);
    return image;
}

static const char *paint(const struct drawing *drawing, enum picture_format format,
                         void (*write)(void *context, const void *bytes, size_t size),
                         void *context)
{
    struct sink sink = {write, context};
    cairo_surface_t *surface = create_surface(drawing, format, &sink);
    cairo_t *cairo = cairo_create(surface);
    cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_paint(cairo);
    for (size_t i = 0; i < drawing->count; i++)
        paint_shape(cairo, &drawing->shapes[i]);
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    if (!status && format == PICTURE_PNG)
        status = cairo_surface_write_to_png_stream(surface, write_to_sink, &sink);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status ? cairo_status_to_string(status) : NULL;
}

__attribute__((visibility("default"))) const struct painter jobprof_painter = {measure, paint};
