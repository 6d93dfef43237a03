/* The CSV table of a roofline's points. */
#include "sources/roofline/summary.h"
#include "view/sheet.h"

#include <math.h>

static void write_point(struct sheet *sheet, const struct roofline_point *point)
{
    static const struct work_row nowhere = {
        .module = "", .function = "", .file = "", .line = NOT_KNOWN};
    const struct work_row *code = point->code ? point->code : &nowhere;
    struct csv *csv = sheet_start_row(sheet);
    csv_text(csv, point->name);
    csv_text(csv, point->code ? code_labels[code->kind] : "declared");
    csv_text(csv, code->function);
    csv_text(csv, code->file);
    csv_count(csv, code->line);
    csv_text(csv, code->module);
    sheet_path(sheet, point->declared ? point->declared->node : NOT_KNOWN);
    const double figures[] = {point->time_s,
                              point->incidence,
                              point->threads,
                              point->flops,
                              point->code ? point->figures.single_flops.value : NAN,
                              point->code ? point->figures.double_flops.value : NAN,
                              point->bytes,
                              point->intensity,
                              point->rate / 1e9,
                              point->vector_share};
    for (size_t i = 0; i < LENGTH_OF(figures); i++)
        csv_real(csv, figures[i]);
    csv_text(csv, point->bound == ROOF_COUNT ? "" : roof_labels[point->bound]);
    csv_real(csv, point->share_of_bound);
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        csv_count(csv, (point->doubts & doubt) != 0);
    csv_end_row(csv);
}

static void write_points(struct sheet *sheet)
{
    const struct roofline *r = roofline_summary(sheet->a);
    for (size_t i = 0; i < r->loop_count && i < sheet->top; i++)
        write_point(sheet, &r->loops[i]);
    for (size_t i = 0; i < r->declared_count && i < sheet->top; i++)
        write_point(sheet, &r->declared[i]);
}

const struct csv_table csv_roofline = {
    "roofline",
    "name,kind,function,file,line,module,path,time_s,share,threads,flops,single_flops,double_flops,"
    "bytes,ai,gflops,vector_share,bound,share_of_bound,distorted,uncounted,brief",
    write_points,
    .needs = NEEDS_ALL_RANKS,
};
