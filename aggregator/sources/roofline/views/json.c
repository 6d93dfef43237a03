#include "sources/roofline/views/json.h"

#include "sources/roofline/summary.h"
#include "util/alloc.h"

static json_t *text_or_null(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static void put_code(json_t *object, const struct work_row *code)
{
    json_put(object, "kind", json_string(code_labels[code->kind]));
    json_put(object, "function", text_or_null(code->function));
    json_put(object, "file", text_or_null(code->file));
    json_put(object, "line", json_of_count(code->line));
    json_put(object, "module", text_or_null(code->module));
    json_put(object, "offset", json_of_count(code->offset));
}

static void put_counted(json_t *object, const struct roofline_point *point)
{
    json_t *doubts = json_array();
    for (unsigned doubt = 1; doubt <= DOUBT_LAST; doubt *= 2)
        if (point->doubts & doubt)
            json_array_append_new(doubts, json_string(doubt_label(doubt)));
    json_put(object, "single_flops", json_of_real(point->figures.single_flops.value));
    json_put(object, "double_flops", json_of_real(point->figures.double_flops.value));
    json_put(object, "vector_share", json_of_real(point->vector_share));
    json_put(object, "instructions", json_of_real(point->figures.instructions.value));
    json_put(object, "threads", json_of_real(point->threads));
    json_put(object, "bound",
             point->bound == ROOF_COUNT ? json_null() : json_string(roof_labels[point->bound]));
    json_put(object, "share_of_bound", json_of_real(point->share_of_bound));
    json_put(object, "doubts", doubts);
}

json_t *json_of_point(const struct analysis *a, const struct roofline_point *point)
{
    json_t *object = json_object();
    bool is_declared = point->precision == PRECISION_BOTH;
    json_put(object, "name", json_of_text(point->name));
    if (point->code)
        put_code(object, point->code);
    if (point->declared)
        json_put(object, "path", json_of_path(a, point->declared->node));
    json_put(object, "declared", json_boolean(is_declared));
    json_put(object, "time_s", json_of_real(point->time_s));
    json_put(object, "share", json_of_real(point->incidence));
    json_put(object, "flops", json_of_real(point->flops));
    json_put(object, "bytes", json_of_real(point->bytes));
    json_put(object, "ai", json_of_real(point->intensity));
    json_put(object, "gflops", json_of_real(point->rate / 1e9));
    if (!is_declared)
        put_counted(object, point);
    return object;
}

static json_t *points_of(const struct analysis *a, const struct roofline_point *points,
                         size_t count, size_t most)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count && i < most; i++)
        json_array_append_new(array, json_of_point(a, &points[i]));
    return array;
}

static json_t *facts_of(const struct roofline *r)
{
    json_t *object = json_object();
    json_put(object, "counting",
             !r->loop_count ? json_null() : json_string(r->is_exact ? "exact" : "windows"));
    json_put(object, "uncounted_share", json_of_real(r->uncounted_share));
    json_put(object, "cpu", text_or_null(r->cpu));
    json_put(object, "kernels", text_or_null(r->instructions));
    json_put(object, "cores", r->cores > 0 ? json_of_real(r->cores) : json_null());
    return object;
}

json_t *json_of_roofline(const struct analysis *a, size_t most)
{
    const struct roofline *r = roofline_summary(a);
    if (!step_has_roofline(a->step))
        return json_null();
    json_t *object = facts_of(r), *roofs = json_object();
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        json_put(roofs, roof_labels[roof],
                 r->roofs[roof] > 0 ? json_of_real(r->roofs[roof]) : json_null());
    json_put(object, "roofs", roofs);
    json_put(object, "overview", json_of_point(a, &r->overview));
    json_put(object, "loops", points_of(a, r->loops, r->loop_count, most));
    json_put(object, "declared", points_of(a, r->declared, r->declared_count, most));
    return object;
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
    json_t *object = facts_of(r), *loops = json_array();
    json_put(object, "joined", json_boolean(r->is_joined));
    json_put(object, "roofs", roofs_of(chart));
    if (chart->options.mode != CHART_TOP_LOOPS) {
        json_t *overview = json_of_point(a, &r->overview);
        json_put(overview, "total_ai", json_of_real(r->overview.intensity));
        json_put(overview, "total_gflops", json_of_real(r->overview.rate / 1e9));
        json_put(object, "overview", overview);
    }
    for (size_t i = 0; i < chart->point_count; i++) {
        const struct roofline_point *point = chart->points[i];
        if (point == &r->overview)
            continue;
        json_t *loop = json_of_point(a, point);
        json_put(loop, "time", json_of_real(point->time_s));
        json_put(loop, "incidence", json_of_real(100 * point->incidence));
        json_array_append_new(loops, loop);
    }
    if (chart->options.mode != CHART_OVERVIEW)
        json_object_set(object, "top-loops", loops);
    json_decref(loops);
    return object;
}
