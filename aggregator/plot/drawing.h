/* A picture as a list of shapes, which cairo or a page can paint. Lengths are in points, from the
 * top left corner. */
#ifndef PLOT_DRAWING_H
#define PLOT_DRAWING_H

#include <stdbool.h>
#include <stddef.h>

enum shape_kind {
    SHAPE_LINE,
    SHAPE_DISC,
    SHAPE_DIAMOND,
    SHAPE_TEXT, /* from the left end of its baseline */
};

enum ink {
    INK_TEXT,
    INK_MUTED,
    INK_GRID,
    INK_MEMORY,
    INK_COMPUTE,
    INK_POINT,
    INK_DECLARED,
};

struct shape {
    enum shape_kind kind;
    enum ink ink;
    double x, y, to_x, to_y;
    double size;  /* a line's width, a radius, or a font's size */
    double angle; /* of text, in degrees clockwise */
    bool is_open; /* a dashed line, or an outline */
    bool is_bold;
    char *text; /* printable UTF-8 */
};

struct drawing {
    double width, height;
    struct shape *shapes;
    size_t count;
};

typedef double text_measure(const char *text, double size, bool is_bold);

enum picture_format {
    PICTURE_PDF,
    PICTURE_SVG,
    PICTURE_PNG,
};

/* cairo brings in some twenty libraries, so it is in a module that only `jobprof roofline` loads.
 */
struct painter {
    text_measure *measure;
    /* Returns NULL, or why it failed. */
    const char *(*paint)(const struct drawing *drawing, enum picture_format format,
                         void (*write)(void *context, const void *bytes, size_t size),
                         void *context);
};

#define PAINTER_MODULE "lib/jobprof/painter.so"
#define PAINTER_SYMBOL "jobprof_painter"

#endif
