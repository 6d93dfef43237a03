#include "sources/roofline/views.h"

#include "util/text.h"

#include <stdlib.h>

enum {
    NAME_COLUMNS = 44,
    MOST_DRAWN = 12,
};

/* Takes over `text`, and returns it with the point's doubts after it. Free it. */
static char *with_doubts(char *text, const struct roofline_point *point)
{
    struct buffer buffer;
    fputs(text, buffer_open(&buffer));
    free(text);
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        if (point->doubts & doubt)
            fprintf(buffer.stream, " [%s]", doubt_label(doubt));
    return buffer_close(&buffer);
}

static json_t *json_of_doubts(const struct roofline_point *point)
{
    json_t *doubts = json_array();
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        if (point->doubts & doubt)
            json_array_append_new(doubts, json_string(doubt_label(doubt)));
    return doubts;
}

static const char *if_known(const char *text)
{
    return text && *text ? text : NULL;
}

static bool is_counted(const struct roofline_point *point)
{
    return point->precision != PRECISION_BOTH;
}

/* The point of the whole program has neither code nor a region. */
static void point_columns(struct listing *out, const void *item)
{
    static const struct work_row nowhere = {.line = NOT_KNOWN, .offset = NOT_KNOWN};
    const struct roofline_point *point = item;
    const struct work_row *code = VIEW_PART(out, point->code ? point->code : &nowhere);
    SHOW_TEXT(out, "label", view_keep(out, with_doubts(xstrdup(point->name), point)),
              .only = IN_TEXT);
    SHOW_TEXT(out, "name", point->name, .title = "loop");
    SHOW_TEXT(out, "kind",
              point->code         ? code_labels[code->kind]
              : is_counted(point) ? NULL
                                  : "declared");
    SHOW_FLAG(out, "declared", !is_counted(point), .only = IN_JSON | IN_PAGE);
    SHOW_TEXT(out, "function", if_known(code->function));
    SHOW_TEXT(out, "file", if_known(code->file));
    SHOW_NUMBER(out, "line", code->line);
    SHOW_TEXT(out, "module", if_known(code->module));
    SHOW_PATH(out, "path", point->declared ? point->declared->node : NOT_KNOWN);
    SHOW_SECONDS(out, "time_s", point->time_s, .hint = "Its own, without the loops inside it");
    SHOW_SHARE(out, "share", point->incidence);
    SHOW_REAL(out, "threads", point->threads);
    SHOW_REAL(out, "flops", point->flops);
    SHOW_REAL(out, "gflop", point->flops / 1e9, .only = IN_TEXT, .title = "GFLOP");
    SHOW_REAL(out, "single_flops", is_counted(point) ? point->figures.single_flops.value : NAN);
    SHOW_REAL(out, "double_flops", is_counted(point) ? point->figures.double_flops.value : NAN);
    SHOW_REAL(out, "bytes", point->bytes, .unit = "B");
    SHOW_REAL(out, "ai", point->intensity, .unit = "FLOP/B", .title = "FLOP/B",
              .hint = "By the bytes that go to and from registers");
    SHOW_REAL(out, "gflops", point->rate / 1e9, .unit = "GFLOP/s", .title = "GFLOP/s");
    SHOW_SHARE(out, "vector_share", point->vector_share, .title = "vector",
               .hint = "The share of its FLOPs in packed instructions");
    SHOW_TEXT(out, "bound", point->bound == ROOF_COUNT ? NULL : roof_labels[point->bound],
              .title = "bound by", .hint = "The lowest roof above it");
    SHOW_SHARE(out, "share_of_bound", point->share_of_bound, .title = "at",
               .hint = "Its rate, over that roof for its own cores");
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        SHOW_FLAG(out, doubt_label(doubt), point->doubts & doubt, .only = IN_TABLE);
    SHOW_JSON(out, "doubts", json_of_doubts(point));
    SHOW_NUMBER(out, "offset", code->offset);
    SHOW_REAL(out, "instructions", is_counted(point) ? point->figures.instructions.value : NAN);
}

static void add_loops(struct listing *out)
{
    const struct roofline *r = roofline_summary(out->a);
    for (size_t i = 0; i < r->loop_count && (out->format != IN_TEXT || r->loops[i].time_s > 0); i++)
        view_add_top(out, &r->loops[i]);
}

static void add_declared(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, roofline_summary(out->a)->declared,
                    roofline_summary(out->a)->declared_count);
}

/* Each kind has a top of its own. */
static void add_points(struct listing *out)
{
    add_loops(out);
    out->top += out->row_count;
    add_declared(out);
}

/* A step may have either kind of work alone. */
static struct table *any_work_table(const struct profile *step)
{
    return work_table(step)->is_withheld ? work_table(step) : declared_table(step);
}

#define RATES "time_s:9 share:7 gflops:9 ai:8"
#define BOUNDS " vector_share:8 bound:15 share_of_bound:7"

static const struct view points = {"roofline",
                                   point_columns,
                                   any_work_table,
                                   add_points,
                                   .only = IN_TABLE | IN_PAGE,
                                   .subject = "The roofline is",
                                   .page = "name declared doubts " RATES BOUNDS};
static const struct view loops = {"roofline_loops",
                                  point_columns,
                                  any_work_table,
                                  add_loops,
                                  .only = IN_TEXT,
                                  .title = "Roofline (self time)",
                                  .subject = "The roofline is",
                                  .text = "label " RATES BOUNDS,
                                  .place = TABLES_AFTER_REGIONS};
static const struct view declared = {"roofline_declared",
                                     point_columns,
                                     .rows = add_declared,
                                     .only = IN_TEXT,
                                     .title = "Declared work (time per rank)",
                                     .text = "label " RATES " gflop:10",
                                     .place = TABLES_AFTER_REGIONS};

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
        char *name = text_shortened(loop->name, NAME_COLUMNS);
        char *line =
            with_doubts(xformat("%s: %s of the %s", name, figure_percent(loop->share_of_bound).text,
                                roof_title(loop->bound)),
                        loop);
        print_line(out, shown == 1 ? "Bounds" : "", "%s", line);
        free(line);
        free(name);
    }
}

static void print_lines(FILE *out, struct sheet *sheet)
{
    print_roofline_answer(out, roofline_summary(sheet->a), TOP_REGIONS);
}

static void print_roofs(FILE *out, struct sheet *sheet)
{
    const struct roofline *r = roofline_summary(sheet->a);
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

static void fact_columns(struct listing *out, const void *item)
{
    const struct roofline *r = item;
    SHOW_TEXT(out, "counting", !r->loop_count ? NULL : r->is_exact ? "exact" : "windows");
    SHOW_SHARE(out, "uncounted_share", r->uncounted_share);
    SHOW_TEXT(out, "cpu", if_known(r->cpu));
    SHOW_TEXT(out, "kernels", if_known(r->instructions));
    SHOW_REAL(out, "cores", r->cores > 0 ? r->cores : NAN);
}

static void roof_columns(struct listing *out, const void *item)
{
    const double *roofs = item;
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        SHOW_REAL(out, roof_labels[roof], roofs[roof] > 0 ? roofs[roof] : NAN);
}

static void roofline_columns(struct listing *out, const void *item)
{
    const struct roofline *r = item;
    fact_columns(out, r);
    SHOW_JSON(out, "roofs", view_object(roof_columns, out->sheet, r->roofs));
    SHOW_JSON(out, "overview", view_object(point_columns, out->sheet, &r->overview));
    SHOW_JSON(out, "loops", view_list(&loops, out->sheet, NULL));
    SHOW_JSON(out, "declared", view_list(&declared, out->sheet, NULL));
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    json_stream_put(stream, "roofline",
                    step_has_roofline(sheet->a->step)
                        ? view_object(roofline_columns, sheet, roofline_summary(sheet->a))
                        : json_null());
}

static json_t *roofs_of(const struct chart *chart)
{
    json_t *roofs =
        json_pack("{s:[],s:[],s:[],s:[]}", "memory", "compute", "memory_names", "compute_names");
    for (const struct chart_roof *at = chart->roofs; at < END_OF(chart->roofs, chart->roof_count);
         at++) {
        bool is_of_memory = at->roof < MEMORY_ROOFS;
        json_array_append_new(json_object_get(roofs, is_of_memory ? "memory" : "compute"),
                              json_pack("[[o,o],[o,o]]", json_of_real(at->x[0]),
                                        json_of_real(at->x[1]), json_of_real(at->y[0]),
                                        json_of_real(at->y[1])));
        json_array_append_new(
            json_object_get(roofs, is_of_memory ? "memory_names" : "compute_names"),
            json_string(roof_labels[at->roof]));
    }
    return roofs;
}

json_t *json_of_chart(const struct analysis *a, const struct chart *chart)
{
    const struct roofline *r = chart->roofline;
    struct sheet sheet = {a};
    json_t *object = view_object(fact_columns, &sheet, r), *top = json_array();
    json_put(object, "joined", json_boolean(r->is_joined));
    json_put(object, "roofs", roofs_of(chart));
    if (chart->options.mode != CHART_TOP_LOOPS) {
        json_t *overview = view_object(point_columns, &sheet, &r->overview);
        json_put(overview, "total_ai", json_of_real(r->overview.intensity));
        json_put(overview, "total_gflops", json_of_real(r->overview.rate / 1e9));
        json_put(object, "overview", overview);
    }
    for (size_t i = 0; i < chart->point_count; i++) {
        const struct roofline_point *point = chart->points[i];
        if (point == &r->overview)
            continue;
        json_t *loop = view_object(point_columns, &sheet, point);
        json_put(loop, "time", json_of_real(point->time_s));
        json_put(loop, "incidence", json_of_real(100 * point->incidence));
        json_array_append_new(top, loop);
    }
    if (chart->options.mode != CHART_OVERVIEW)
        json_object_set(object, "top-loops", top);
    json_decref(top);
    return object;
}

static json_t *shapes_of(const struct drawing *drawing)
{
    json_t *shapes = json_array();
    for (const struct shape *at = drawing->shapes; at < END_OF(drawing->shapes, drawing->count);
         at++) {
        json_t *shape = json_pack("[i,i,b,b]", at->kind, at->ink, at->is_open, at->is_bold);
        const double numbers[] = {at->x, at->y, at->to_x, at->to_y, at->size, at->angle};
        for (size_t i = 0; i < LENGTH_OF(numbers); i++)
            json_array_append_new(shape, json_of_real(round(numbers[i] * 100) / 100));
        if (at->text)
            json_array_append_new(shape, json_of_text(at->text));
        json_array_append_new(shapes, shape);
    }
    return shapes;
}

static void put_plot_in_page(json_t *details, struct sheet *sheet)
{
    const struct roofline *r = roofline_summary(sheet->a);
    if (!step_has_roofline(sheet->a->step))
        return;
    struct chart chart;
    struct drawing drawing;
    chart_create(r, (struct chart_options){CHART_ALL, 0, 1, r->overview.precision, MOST_DRAWN},
                 &chart);
    chart_draw(&chart, NULL, NULL, &drawing);
    json_put(details, "roofline",
             json_pack("{s:f,s:f,s:o}", "width", drawing.width, "height", drawing.height, "shapes",
                       shapes_of(&drawing)));
    drawing_destroy(&drawing);
    chart_destroy(&chart);
}

const struct source_views roofline_views = {
    VIEWS(&points, &loops, &declared),
    .text = {[LINES_AFTER_EFFICIENCY] = print_lines, [TABLES_AFTER_REGIONS] = print_roofs},
    .json = stream_json,
    .page = put_plot_in_page,
};
