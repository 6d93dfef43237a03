/* OpenMP in the reports: the efficiencies, the parallel regions and their threads. */
#include "sources/openmp/summary.h"
#include "sources/openmp/tables.h"
#include "view/source.h"

enum {
    MOST_DRAWN_THREADS = 256
};

static void thread_columns(struct listing *out, const void *item)
{
    const struct team_row *row = item;
    SHOW_PATH(out, "path", row->node, .only = IN_TABLE);
    SHOW_NUMBER(out, "thread", row->thread);
    SHOW_COUNT(out, "ranks", row->ranks);
    SHOW_COUNT(out, "calls", row->calls);
    SHOW_SECONDS(out, "busy_sum_s", row->busy_s, .json = "busy_s.sum");
    SHOW_SECONDS(out, "busy_min_s", row->least_busy_s, .json = "busy_s.min");
    SHOW_SECONDS(out, "busy_mean_s", team_mean_busy_s(row), .json = "busy_s.mean");
    SHOW_SECONDS(out, "busy_max_s", row->most_busy_s, .json = "busy_s.max");
}

static void add_threads_of_team(struct listing *out, const void *parent)
{
    const struct team_summary *team = parent;
    for (size_t i = 0; i < team->thread_count; i++)
        view_add(out, &team->threads[i]);
}

static void add_threads(struct listing *out)
{
    for (size_t i = 0; i < teams_summary(out->a)->count && i < out->top; i++)
        add_threads_of_team(out, &teams_summary(out->a)->all[i]);
}

static const struct view threads = {"openmp_threads", thread_columns,      teams_table,
                                    add_threads,      add_threads_of_team, .only = IN_TABLE};

static json_t *busy_times(const struct team_summary *team)
{
    json_t *times = json_array();
    for (size_t i = 0; i < team->thread_count && i < MOST_DRAWN_THREADS; i++)
        json_array_append_new(times, json_of_real(team_mean_busy_s(&team->threads[i])));
    return times;
}

static void team_columns(struct listing *out, const void *item)
{
    const struct team_summary *team = item;
    SHOW_PATH(out, "path", team->threads->node, .title = "parallel region");
    SHOW_COUNT(out, "thread_count", (int64_t)team->thread_count, .title = "threads");
    SHOW_SECONDS(out, "min_busy_s", team->min_s, .title = "min",
                 .hint = "A thread\u2019s busy time, as a mean over ranks");
    SHOW_SECONDS(out, "mean_busy_s", team->mean_s, .title = "mean");
    SHOW_SECONDS(out, "max_busy_s", team->max_s, .title = "max");
    SHOW_COUNT(out, "max_thread", team->max_thread);
    SHOW_SHARE(out, "load_balance", team->load_balance, .title = "balance",
               .hint = "Mean over max");
    SHOW_JSON(out, "threads", view_list(&threads, out->sheet, team), .only = IN_JSON);
    SHOW_JSON(out, "busy", busy_times(team), .only = IN_PAGE);
}

static void add_teams(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, teams_summary(out->a)->all, teams_summary(out->a)->count);
}

static const struct view teams = {
    "openmp_regions",
    team_columns,
    teams_table,
    add_teams,
    .only = IN_TABLE | IN_TEXT | IN_PAGE,
    .title = "OpenMP regions (busy time per thread)",
    .subject = "The busy times of OpenMP's threads are",
    .text = "path thread_count:8 min_busy_s:10 mean_busy_s:10 max_busy_s:10 max_thread:12 "
            "load_balance:9",
    .has_charts = true,
};

static void efficiency_columns(struct listing *out, const void *item)
{
    const struct openmp_efficiency *e = item;
    SHOW_SHARE(out, "hybrid", e->hybrid);
    SHOW_SHARE(out, "mpi", out->a->digest->efficiency.parallel);
    SHOW_SHARE(out, "parallel", e->parallel);
    SHOW_SHARE(out, "serial", e->serial);
    SHOW_SHARE(out, "load_balance", e->load_balance);
    SHOW_SHARE(out, "scheduling", e->scheduling);
}

static void print_efficiency(FILE *out, struct sheet *sheet)
{
    const struct digest_row *digest = sheet->a->digest;
    const struct openmp_efficiency *e = openmp_digest(sheet->a->step);
    if (e->threads < 2)
        return;
    print_line(out, "OpenMP", "%s threads: %s = serial part %s x load balance %s x scheduling %s",
               figure_count(e->threads).text, figure_percent(e->parallel).text,
               figure_percent(e->serial).text, figure_percent(e->load_balance).text,
               figure_percent(e->scheduling).text);
    if (digest->uses_mpi)
        print_line(out, "Hybrid", "parallel %s = MPI %s x OpenMP %s",
                   figure_percent(e->hybrid).text, figure_percent(digest->efficiency.parallel).text,
                   figure_percent(e->parallel).text);
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    const struct openmp_efficiency *e = openmp_digest(sheet->a->step);
    const struct table *table = teams_table(sheet->a->step);
    if (e->threads < 1 && !table->count && !table->is_withheld) {
        json_stream_put(stream, "openmp", json_null());
        return;
    }
    json_stream_open(stream, "openmp", '{');
    json_stream_put(stream, "threads", json_of_count(e->threads > 0 ? e->threads : NOT_KNOWN));
    json_stream_put(stream, "efficiency", view_object(efficiency_columns, sheet, e));
    view_stream(stream, "regions", &teams, sheet);
    json_stream_close(stream, '}');
}

static void put_in_page(json_t *details, struct sheet *sheet)
{
    const struct openmp_efficiency *e = openmp_digest(sheet->a->step);
    if (e->threads > 1)
        json_put(details, "openmp", view_object(efficiency_columns, sheet, e));
}

const struct source_views openmp_views = {
    VIEWS(&teams, &threads),
    .text[LINES_AFTER_EFFICIENCY] = print_efficiency,
    .json = stream_json,
    .page = put_in_page,
};
