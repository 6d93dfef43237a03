/* A site's sums, for programs. JSON's fields and CSV's columns are the same. */
#include "site/print.h"

#include "view/as_json.h"
#include "view/as_table.h"

#include <string.h>

enum {
    SITE_SCHEMA = 1,
};

static const char *const table_keys[] = {[BY_USER] = "users",
                                         [BY_ACCOUNT] = "accounts",
                                         [BY_EXECUTABLE] = "executables",
                                         [BY_JOB] = "jobs",
                                         [BY_FINDING] = "findings"};

static const char *or_null(const char *text)
{
    return text && *text ? text : NULL;
}

static void figure_columns(struct listing *out, const void *item)
{
    const struct site_group *group = item;
    SHOW_COUNT(out, "jobs", group->jobs);
    SHOW_COUNT(out, "incomplete_jobs", group->incomplete_jobs);
    SHOW_COUNT(out, "steps", group->steps);
    SHOW_REAL(out, "core_hours", group->hours.held);
    SHOW_REAL(out, "computing_core_hours", group->hours.computing);
    SHOW_REAL(out, "lost_core_hours", group->hours.lost);
    SHOW_REAL(out, "unmeasured_core_hours", group->hours.unmeasured);
    SHOW_REAL(out, "imbalance_core_hours", group->hours.of[USE_IMBALANCE]);
    SHOW_REAL(out, "communication_core_hours", core_hours_communication(&group->hours));
    SHOW_REAL(out, "startup_core_hours", group->hours.of[USE_STARTUP]);
    SHOW_REAL(out, "idle_core_hours", core_hours_idle(&group->hours));
    SHOW_TEXT(out, "top_finding", or_null(group->finding));
    SHOW_REAL(out, "start_unix_s", group->start_unix_s);
    SHOW_REAL(out, "end_unix_s", group->end_unix_s);
    SHOW_REAL(out, "program_core_hours", group->hours.of[SPLIT_PROGRAM]);
    SHOW_REAL(out, "helpers_core_hours", group->hours.of[SPLIT_HELPERS]);
    SHOW_REAL(out, "gpu_wait_core_hours", group->hours.of[SPLIT_GPU_WAIT]);
    SHOW_REAL(out, "kernel_core_hours", group->hours.of[SPLIT_KERNEL]);
    SHOW_REAL(out, "file_io_core_hours", group->hours.of[SPLIT_FILE_IO]);
    SHOW_REAL(out, "cpu_wait_core_hours", group->hours.of[SPLIT_CPU_WAIT]);
    SHOW_REAL(out, "blocked_core_hours", group->hours.of[SPLIT_BLOCKED]);
    SHOW_REAL(out, "unused_core_hours", group->hours.of[USE_UNUSED]);
    SHOW_REAL(out, "suspended_core_hours", group->hours.of[SPLIT_SUSPENDED]);
    SHOW_REAL(out, "waiting_core_hours", group->hours.of[USE_WAITING]);
    SHOW_REAL(out, "transfer_core_hours", group->hours.of[USE_TRANSFER]);
}

static void job_columns(struct listing *out, const void *item)
{
    const struct site_group *job = item;
    SHOW_TEXT(out, "user", or_null(job->largest->user));
    SHOW_TEXT(out, "account", or_null(job->largest->account));
    SHOW_TEXT(out, "executable", or_null(job->largest->executable));
    SHOW_COUNT(out, "cores", job->largest->cores);
    SHOW_TEXT(out, "path", or_null(job->largest->folder));
    figure_columns(out, job);
}

static void finding_columns(struct listing *out, const void *item)
{
    const struct site_group *finding = item;
    SHOW_COUNT(out, "jobs", finding->jobs);
    SHOW_COUNT(out, "steps", finding->steps);
    SHOW_REAL(out, "stake_core_hours", finding->stake_hours);
    SHOW_FLAG(out, "is_risk", finding->is_risk);
}

/* The view has the name of its grouping, and so does its first column. */
static void group_columns(struct listing *out, const void *item)
{
    const char *by = out->view->name;
    SHOW_TEXT(out, by, or_null(((const struct site_group *)item)->name));
    if (strcmp(by, grouping_labels[BY_JOB]) == 0)
        job_columns(out, item);
    else if (strcmp(by, grouping_labels[BY_FINDING]) == 0)
        finding_columns(out, item);
    else
        figure_columns(out, item);
}

static void add_groups(struct listing *out, const void *parent)
{
    const struct site_groups *groups = parent;
    VIEW_ADD_TOP_OF(out, groups->all, groups->count);
}

static struct view view_by(enum grouping by)
{
    return (struct view){grouping_labels[by], group_columns, .rows_of = add_groups};
}

static struct site_groups first_of(struct site_groups groups, size_t top)
{
    return (struct site_groups){groups.all, top && top < groups.count ? top : groups.count};
}

static json_t *skipped_json(const struct site_sums *site)
{
    json_t *object = json_object(), *paths = json_array();
    for (enum skip_reason reason = 0; reason < SKIP_REASONS; reason++)
        json_put(object, skip_labels[reason], json_of_count(site->skipped[reason]));
    FOR_EACH_ROW (const struct skipped_row, row, &site->found->skipped)
        json_array_append_new(paths, json_pack("{s:o, s:s, s:o}", "path", json_of_text(row->path),
                                               "reason", skip_labels[row->reason], "message",
                                               json_of_text(row->cause)));
    json_put(object, "paths", paths);
    return object;
}

void site_json(FILE *out, const struct site_sums *site, const struct site_options *options)
{
    struct json_stream all = {.out = out};
    json_stream_open(&all, NULL, '{');
    json_stream_put(&all, "schema", json_integer(SITE_SCHEMA));
    json_stream_put(&all, "folder", json_of_text(site->folder));
    json_stream_put(&all, "since_unix_s", json_of_real(site->since_unix_s));
    json_stream_put(&all, "until_unix_s", json_of_real(site->until_unix_s));
    json_stream_put(&all, "total", view_object(figure_columns, NULL, &site->total));
    json_stream_put(&all, "copied_steps", json_of_count((int64_t)site->found->copies));
    json_stream_put(&all, "left_out", skipped_json(site));
    for (size_t t = 0; t < options->table_count; t++) {
        enum grouping by = options->tables[t];
        struct view view = view_by(by);
        struct site_groups shown = first_of(site->by[by], options->top);
        json_stream_put(&all, table_keys[by], view_list(&view, NULL, &shown));
    }
    json_stream_close(&all, '}');
}

void site_csv(FILE *out, const struct site_sums *site, const struct site_options *options)
{
    struct view view = view_by(options->tables[0]);
    struct site_groups shown = first_of(site->by[options->tables[0]], options->top);
    view_write_csv(out, &view, &shown);
}
