/* A site's sums, for programs. JSON's fields and CSV's columns are the same. */
#include "site/print.h"

#include "view/as_json.h"
#include "view/csv_writer.h"
#include "view/listing.h"

enum {
    SITE_SCHEMA = 1,
};

static const char *const table_keys[] = {[BY_USER] = "users",
                                         [BY_ACCOUNT] = "accounts",
                                         [BY_EXECUTABLE] = "executables",
                                         [BY_JOB] = "jobs",
                                         [BY_FINDING] = "findings"};

static const char *const loss_keys[] = {[LOSS_IMBALANCE] = "imbalance_core_hours",
                                        [LOSS_COMMUNICATION] = "communication_core_hours",
                                        [LOSS_STARTUP] = "startup_core_hours",
                                        [LOSS_IDLE] = "idle_core_hours"};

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
    for (enum loss loss = 0; loss < LOSSES; loss++)
        SHOW_REAL(out, loss_keys[loss], group->hours.losses[loss]);
    SHOW_TEXT(out, "top_finding", or_null(group->finding));
    SHOW_REAL(out, "start_unix_s", group->start_unix_s);
    SHOW_REAL(out, "end_unix_s", group->end_unix_s);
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

/* Those after the group's name. */
static view_columns *columns_of(enum grouping by)
{
    return by == BY_JOB ? job_columns : by == BY_FINDING ? finding_columns : figure_columns;
}

static size_t rows_shown(const struct site_groups *groups, const struct site_options *options)
{
    return options->top && options->top < groups->count ? options->top : groups->count;
}

/* A site's rows belong to no step. */
static struct sheet *blank_sheet(void)
{
    static const struct analysis none;
    static struct sheet sheet = {&none};
    return &sheet;
}

static json_t *group_json(const struct site_group *group, enum grouping by)
{
    json_t *row = json_object(), *rest = view_object(columns_of(by), blank_sheet(), group);
    json_put(row, grouping_labels[by], *group->name ? json_of_text(group->name) : json_null());
    json_object_update(row, rest);
    json_decref(rest);
    return row;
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
    json_t *all = json_object();
    json_put(all, "schema", json_integer(SITE_SCHEMA));
    json_put(all, "folder", json_of_text(site->folder));
    json_put(all, "since_unix_s", json_of_real(site->since_unix_s));
    json_put(all, "until_unix_s", json_of_real(site->until_unix_s));
    json_put(all, "total", view_object(figure_columns, blank_sheet(), &site->total));
    json_put(all, "copied_steps", json_of_count((int64_t)site->found->copies));
    json_put(all, "left_out", skipped_json(site));
    for (size_t t = 0; t < options->table_count; t++) {
        enum grouping by = options->tables[t];
        json_t *rows = json_array();
        for (size_t i = 0; i < rows_shown(&site->by[by], options); i++)
            json_array_append_new(rows, group_json(&site->by[by].all[i], by));
        json_put(all, table_keys[by], rows);
    }
    json_dumpf(all, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(all);
}

struct csv_rows {
    struct listing listing;
    struct csv csv;
};

static void put_cell(struct listing *out, const struct listed_column *column, union cell cell)
{
    struct csv *csv = &((struct csv_rows *)out)->csv;
    if (column->declared.type == AS_TEXT)
        csv_text(csv, cell.text ? cell.text : "");
    else if (column->declared.type == AS_REAL)
        csv_real(csv, cell.real);
    else
        csv_count(csv, cell.integer);
}

static void end_row(struct listing *out)
{
    csv_end_row(&((struct csv_rows *)out)->csv);
}

void site_csv(FILE *out, const struct site_sums *site, const struct site_options *options)
{
    static const struct listing_writer writer = {NULL, put_cell, end_row};
    enum grouping by = options->tables[0];
    const struct view view = {table_keys[by], columns_of(by)};
    struct csv_rows rows = {.csv = {out}};
    listing_open(&rows.listing, &view, IN_TABLE, NULL);
    csv_text(&rows.csv, grouping_labels[by]);
    for (size_t i = 0; i < rows.listing.column_count; i++)
        csv_text(&rows.csv, rows.listing.columns[i].key);
    csv_end_row(&rows.csv);
    listing_start(&rows.listing, blank_sheet(), ALL_ROWS, &writer);
    for (size_t i = 0; i < rows_shown(&site->by[by], options); i++) {
        csv_text(&rows.csv, site->by[by].all[i].name);
        view_add(&rows.listing, &site->by[by].all[i]);
    }
    listing_close(&rows.listing);
}
