/* The list of views, and `jobprof report --table`. */
#include "report/tables/tables.h"

#include "model/rank_tables.h"
#include "report/report.h"
#include "util/text.h"
#include "view/as_table.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const struct view *const core_views[] = {
    &steps_view, &findings_view, &endings_view, &warnings_view, &metadata_view, &settings_view,
    &time_split_view,
    &regions_view, &mpi_view, &pmix_view, &region_calls_view, &message_sizes_view,
    &ranks_view, &rank_regions_view, &rank_calls_view, &peers_view, &timeline_view, &threads_view,
    &communicators_view,
};
/* clang-format on */

const struct view *source_view_at(size_t index)
{
    for (size_t i = 0; i < source_count; i++)
        for (const struct view *const *view = SOURCE_HOOK(i, views, views); view && *view; view++)
            if (!index--)
                return *view;
    return NULL;
}

const struct view *view_at(size_t index)
{
    return index < LENGTH_OF(core_views) ? core_views[index]
                                         : source_view_at(index - LENGTH_OF(core_views));
}

static void refuse_table(const char *name, const struct names *tables, struct error *error)
{
    const char *const *names = (const char *const *)tables->items;
    int nearest = name ? text_nearest(name, names, tables->count) : -1;
    struct buffer list;
    buffer_open(&list);
    for (size_t i = 0; i < tables->count; i++)
        fprintf(list.stream, "%s%s", i ? ", " : "", names[i]);
    buffer_close(&list);
    if (!name || !names)
        error_set(error, "name a table with --table: %s", list.text);
    else if (nearest >= 0)
        error_set(error, "unknown table \"%s\" (did you mean \"%s\"?); the tables are %s", name,
                  names[nearest], list.text);
    else
        error_set(error, "unknown table \"%.100s\"; the tables are %s", name, list.text);
    free(list.text);
}

static const struct view *find_table(const char *name, struct error *error)
{
    struct names tables = {0};
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++) {
        if (!view_appears(view, IN_TABLE))
            continue;
        if (name && (!strcmp(name, view->name) || (view->alias && !strcmp(name, view->alias))))
            break;
        names_add(&tables, xstrdup(view->name));
    }
    if (!view)
        refuse_table(name, &tables, error);
    names_destroy(&tables);
    return view;
}

int report_check_table(const char *name, struct error *error)
{
    return find_table(name, error) ? 0 : -1;
}

void report_list_tables(FILE *out)
{
    struct json_stream stream = {.out = out};
    json_stream_open(&stream, NULL, '[');
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++)
        if (view_appears(view, IN_TABLE))
            json_stream_put(&stream, NULL, flat_table_describe(view));
    json_stream_close(&stream, ']');
}

/* Says on stderr where a filter cannot apply, as the rows could be taken for its result. */
static int prepare_step(const struct view *view, struct profile *step, size_t top,
                        struct error *error)
{
    const char *id = profile_launch(step)->step_id;
    if (view_is_withheld(view, step))
        tell_user("step %s has no rows: %s is known only for all ranks, so leave out --ranks", id,
                  view->name);
    else if (step->selection.lacks_sums && view == &findings_view)
        tell_user("step %s has all its rows: findings is known only for all ranks, not for --ranks",
                  id);
    else if (step->selection.regions && view->table && !node_column(view->table(step)->schema))
        tell_user(
            "step %s has all its rows: %s is known only for the whole run, not for a --region", id,
            view->name);
    if (view->needs == NEEDS_RANK_ANALYSIS)
        return step_load_ranks(step, error);
    bool chooses = view->needs == NEEDS_RANK_ROWS_FOR_TOP && top && top < ALL_ROWS;
    return view->needs == NEEDS_RANK_ROWS || chooses ? step_load(step, &step->ranks, error) : 0;
}

static int add_step(struct flat_table *table, const struct profile *step, size_t top,
                    struct error *error)
{
    struct analysis a;
    struct rank_analysis ranks;
    struct sheet sheet;
    analysis_create(step, &a);
    sheet_create(&a, top, &sheet);
    if (table->view->needs == NEEDS_RANK_ANALYSIS) {
        rank_analysis_create(step, &ranks);
        sheet.ranks = &ranks;
    }
    flat_table_add_step(table, &sheet);
    if (sheet.ranks)
        rank_analysis_destroy(&ranks);
    int result = sheet_finish(&sheet, error);
    analysis_destroy(&a);
    return result;
}

int report_table(FILE *out, struct job *job, const struct report_options *options,
                 struct error *error)
{
    struct flat_table table = {out, find_table(options->table, error), options->is_json};
    if (!table.view)
        return -1;
    for (size_t i = 0; i < job->step_count; i++)
        if (prepare_step(table.view, &job->steps[i], options->top, error) < 0)
            return -1;
    flat_table_start(&table);
    for (size_t i = 0; i < job->step_count; i++)
        if (add_step(&table, &job->steps[i], options->top, error) < 0)
            return -1;
    flat_table_end(&table);
    return 0;
}
