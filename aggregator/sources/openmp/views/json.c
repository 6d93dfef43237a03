#include "sources/openmp/views/json.h"

#include "sources/openmp/summary.h"

json_t *json_of_openmp_efficiency(const struct analysis *a)
{
    const struct openmp_efficiency *e = openmp_digest(a->step);
    json_t *object = json_object();
    json_put(object, "hybrid", json_of_real(e->hybrid));
    json_put(object, "mpi", json_of_real(a->digest->efficiency.parallel));
    json_put(object, "parallel", json_of_real(e->parallel));
    json_put(object, "serial", json_of_real(e->serial));
    json_put(object, "load_balance", json_of_real(e->load_balance));
    json_put(object, "scheduling", json_of_real(e->scheduling));
    return object;
}

json_t *json_of_team(const struct team_summary *team)
{
    json_t *object = json_object();
    json_put(object, "min_busy_s", json_of_real(team->min_s));
    json_put(object, "mean_busy_s", json_of_real(team->mean_s));
    json_put(object, "max_busy_s", json_of_real(team->max_s));
    json_put(object, "max_thread", json_of_count(team->max_thread));
    json_put(object, "load_balance", json_of_real(team->load_balance));
    return object;
}

static json_t *thread_of(const struct team_row *row)
{
    json_t *object = json_object();
    json_put(object, "thread", json_of_count(row->thread));
    json_put(object, "ranks", json_of_count(row->ranks));
    json_put(object, "calls", json_of_count(row->calls));
    json_put(object, "busy_s",
             json_pack("{s:o, s:o, s:o, s:o}", "sum", json_of_real(row->busy_s), "min",
                       json_of_real(row->least_busy_s), "mean", json_of_real(team_mean_busy_s(row)),
                       "max", json_of_real(row->most_busy_s)));
    return object;
}

static json_t *regions_of(const struct analysis *a, size_t most)
{
    json_t *regions = json_array();
    for (size_t i = 0; i < teams_summary(a)->count && i < most; i++) {
        const struct team_summary *team = &teams_summary(a)->all[i];
        json_t *region = json_pack("{s:o}", "path", json_of_path(a, team->threads->node));
        json_t *threads = json_array();
        for (size_t at = 0; at < team->thread_count; at++)
            json_array_append_new(threads, thread_of(&team->threads[at]));
        json_object_update_new(region, json_of_team(team));
        json_put(region, "threads", threads);
        json_array_append_new(regions, region);
    }
    return regions;
}

json_t *json_of_openmp(const struct analysis *a, size_t most)
{
    bool lacks_teams = teams_table(a->step)->is_withheld;
    if (openmp_digest(a->step)->threads < 1 && !teams_summary(a)->count && !lacks_teams)
        return json_null();
    int64_t threads = openmp_digest(a->step)->threads;
    json_t *object = json_object();
    json_put(object, "threads", json_of_count(threads > 0 ? threads : NOT_KNOWN));
    json_put(object, "efficiency", json_of_openmp_efficiency(a));
    json_put(object, "regions", lacks_teams ? json_null() : regions_of(a, most));
    return object;
}
