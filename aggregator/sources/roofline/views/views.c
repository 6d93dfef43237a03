#include "sources/roofline/views/views.h"

#include "sources/roofline/views/json.h"
#include "sources/roofline/views/text.h"

static void point_columns(struct listing *out, const void *item)
{
    static const struct work_row nowhere = {.line = NOT_KNOWN};
    const struct roofline_point *point = item;
    const struct work_row *code = point && point->code ? point->code : &nowhere;
    SHOW_TEXT(out, "name", point->name);
    SHOW_TEXT(out, "kind", point->code ? code_labels[code->kind] : "declared");
    SHOW_TEXT(out, "function", code->function);
    SHOW_TEXT(out, "file", code->file);
    SHOW_NUMBER(out, "line", code->line);
    SHOW_TEXT(out, "module", code->module);
    SHOW_PATH(out, "path", point->declared ? point->declared->node : NOT_KNOWN);
    SHOW_SECONDS(out, "time_s", point->time_s);
    SHOW_SHARE(out, "share", point->incidence);
    SHOW_REAL(out, "threads", point->threads);
    SHOW_REAL(out, "flops", point->flops);
    SHOW_REAL(out, "single_flops", point->code ? point->figures.single_flops.value : NAN);
    SHOW_REAL(out, "double_flops", point->code ? point->figures.double_flops.value : NAN);
    SHOW_REAL(out, "bytes", point->bytes, .unit = "B");
    SHOW_REAL(out, "ai", point->intensity, .unit = "FLOP/B");
    SHOW_REAL(out, "gflops", point->rate / 1e9, .unit = "GFLOP/s");
    SHOW_SHARE(out, "vector_share", point->vector_share);
    SHOW_TEXT(out, "bound", point->bound == ROOF_COUNT ? NULL : roof_labels[point->bound]);
    SHOW_SHARE(out, "share_of_bound", point->share_of_bound);
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        SHOW_FLAG(out, doubt_label(doubt), point->doubts & doubt);
}

static void add_points(struct listing *out)
{
    const struct roofline *r = roofline_summary(out->a);
    for (size_t i = 0; i < r->loop_count && i < out->top; i++)
        view_add(out, &r->loops[i]);
    for (size_t i = 0; i < r->declared_count && i < out->top; i++)
        view_add(out, &r->declared[i]);
}

/* A step may have either kind of work alone. */
static struct table *any_work_table(const struct profile *step)
{
    return work_table(step)->is_withheld ? work_table(step) : declared_table(step);
}

static const struct view points = {"roofline", point_columns, any_work_table, add_points,
                                   .only = IN_TABLE};

static void print_lines(FILE *out, struct sheet *sheet)
{
    print_roofline_answer(out, roofline_summary(sheet->a), TOP_REGIONS);
}

static void print_tables(FILE *out, struct sheet *sheet)
{
    print_roofline_tables(out, sheet->a, sheet_top(sheet, 20));
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    json_stream_put(stream, "roofline", json_of_roofline(sheet->a, sheet_top(sheet, ALL_ROWS)));
}

const struct source_views roofline_views = {
    VIEWS(&points),
    .text = {[LINES_AFTER_EFFICIENCY] = print_lines, [TABLES_AFTER_REGIONS] = print_tables},
    .json = stream_json,
    .page = put_roofline_in_page,
};
