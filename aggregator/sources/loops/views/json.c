#include "sources/loops/views/json.h"

#include "sources/loops/summary.h"

static json_t *series_of(const struct loop_row *row)
{
    struct loop_part parts[LOOP_BINS];
    json_t *series = json_array();
    for (size_t i = 0, count = loop_parts(row, LOOP_BINS, parts); i < count; i++) {
        json_t *part = json_object();
        json_put(part, "first_index", json_integer(parts[i].first_index));
        json_put(part, "last_index", json_integer(parts[i].last_index));
        json_put(part, "iterations", json_of_count(parts[i].iterations));
        json_put(part, "mean_s", json_of_real(parts[i].mean_s));
        json_array_append_new(series, part);
    }
    return series;
}

json_t *json_of_loop(const struct loop_summary *loop)
{
    const struct loop_row *row = loop->row;
    json_t *object = json_object();
    json_put(object, "iterations", json_of_count(row->iterations));
    json_put(object, "threads", json_of_count(row->threads));
    json_put(object, "sum_s", json_of_real(row->time_s));
    json_put(object, "mean_s", json_of_real(loop->mean_s));
    json_put(object, "stddev_s", json_of_real(row->stddev_s));
    json_put(object, "shortest_s", json_of_real(row->shortest_s));
    json_put(object, "longest_s", json_of_real(row->longest_s));
    json_put(object, "longest_index", json_integer(loop->longest_index));
    json_put(object, "longest_rank", json_of_count(row->longest_rank));
    json_put(object, "trend", json_of_real(loop->trend));
    json_put(object, "series", series_of(row));
    return object;
}

json_t *json_of_loops(const struct analysis *a, size_t most)
{
    if (loops_table(a->step)->is_withheld)
        return json_null();
    json_t *loops = json_array();
    for (size_t i = 0; i < loops_table(a->step)->count && i < most; i++) {
        json_t *loop = json_pack("{s:o}", "path", json_of_path(a, loops_summary(a)[i].row->node));
        json_object_update_new(loop, json_of_loop(&loops_summary(a)[i]));
        json_array_append_new(loops, loop);
    }
    return loops;
}
