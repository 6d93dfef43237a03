/* A site's sums, for programs. JSON's fields and CSV's columns are the same. */
#include "site/print.h"

#include "util/alloc.h"
#include "view/csv_writer.h"
#include "view/json_values.h"

enum {
    SITE_SCHEMA = 1,
    MOST_FIELDS = 24,
};

struct field {
    const char *name;
    enum column_type type;
    bool is_flag;     /* an integer that JSON gives as a boolean */
    const char *text; /* NULL for none */
    int64_t count;
    double real;
};

struct record {
    struct field fields[MOST_FIELDS];
    size_t count;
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

static void add_text(struct record *record, const char *name, const char *text)
{
    record->fields[record->count++] =
        (struct field){name, COLUMN_TEXT, .text = text && *text ? text : NULL};
}

static void add_count(struct record *record, const char *name, int64_t count)
{
    record->fields[record->count++] = (struct field){name, COLUMN_INTEGER, .count = count};
}

static void add_flag(struct record *record, const char *name, bool flag)
{
    record->fields[record->count++] = (struct field){name, COLUMN_INTEGER, true, .count = flag};
}

static void add_real(struct record *record, const char *name, double real)
{
    record->fields[record->count++] = (struct field){name, COLUMN_REAL, .real = real};
}

static void add_figures(struct record *record, const struct site_group *group)
{
    add_count(record, "jobs", group->jobs);
    add_count(record, "incomplete_jobs", group->incomplete_jobs);
    add_count(record, "steps", group->steps);
    add_real(record, "core_hours", group->hours.held);
    add_real(record, "computing_core_hours", group->hours.computing);
    add_real(record, "lost_core_hours", group->hours.lost);
    add_real(record, "unmeasured_core_hours", group->hours.unmeasured);
    for (enum loss loss = 0; loss < LOSSES; loss++)
        add_real(record, loss_keys[loss], group->hours.losses[loss]);
    add_text(record, "top_finding", group->finding);
    add_real(record, "start_unix_s", group->start_unix_s);
    add_real(record, "end_unix_s", group->end_unix_s);
}

static struct record record_of(const struct site_group *group, enum grouping by)
{
    struct record record = {0};
    add_text(&record, grouping_labels[by], group->name);
    if (by == BY_FINDING) {
        add_count(&record, "jobs", group->jobs);
        add_count(&record, "steps", group->steps);
        add_real(&record, "stake_core_hours", group->stake_hours);
        add_flag(&record, "is_risk", group->is_risk);
        return record;
    }
    if (by == BY_JOB) {
        add_text(&record, "user", group->largest->user);
        add_text(&record, "account", group->largest->account);
        add_text(&record, "executable", group->largest->executable);
        add_count(&record, "cores", group->largest->cores);
        add_text(&record, "path", group->largest->folder);
    }
    add_figures(&record, group);
    return record;
}

static size_t rows_shown(const struct site_groups *groups, const struct site_options *options)
{
    return options->top && options->top < groups->count ? options->top : groups->count;
}

static json_t *record_json(const struct record *record)
{
    json_t *object = json_object();
    for (const struct field *at = record->fields; at < END_OF(record->fields, record->count); at++)
        json_put(object, at->name,
                 at->is_flag                  ? json_boolean(at->count)
                 : at->type == COLUMN_INTEGER ? json_of_count(at->count)
                 : at->type == COLUMN_REAL    ? json_of_real(at->real)
                 : at->text                   ? json_of_text(at->text)
                                              : json_null());
    return object;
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
    struct record record = {0};
    add_figures(&record, &site->total);
    json_t *all = json_object();
    json_put(all, "schema", json_integer(SITE_SCHEMA));
    json_put(all, "folder", json_of_text(site->folder));
    json_put(all, "since_unix_s", json_of_real(site->since_unix_s));
    json_put(all, "until_unix_s", json_of_real(site->until_unix_s));
    json_put(all, "total", record_json(&record));
    json_put(all, "copied_steps", json_of_count((int64_t)site->found->copies));
    json_put(all, "left_out", skipped_json(site));
    for (size_t t = 0; t < options->table_count; t++) {
        enum grouping by = options->tables[t];
        json_t *rows = json_array();
        for (size_t i = 0; i < rows_shown(&site->by[by], options); i++) {
            record = record_of(&site->by[by].all[i], by);
            json_array_append_new(rows, record_json(&record));
        }
        json_put(all, table_keys[by], rows);
    }
    json_dumpf(all, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(all);
}

static void write_record(struct csv *csv, const struct record *record)
{
    for (const struct field *at = record->fields; at < END_OF(record->fields, record->count);
         at++) {
        if (at->type == COLUMN_INTEGER)
            csv_count(csv, at->count);
        else if (at->type == COLUMN_REAL)
            csv_real(csv, at->real);
        else
            csv_text(csv, at->text ? at->text : "");
    }
    csv_end_row(csv);
}

void site_csv(FILE *out, const struct site_sums *site, const struct site_options *options)
{
    enum grouping by = options->tables[0];
    struct csv csv = {out};
    struct record record = record_of(&(struct site_group){.largest = &(struct site_step){0}}, by);
    for (size_t i = 0; i < record.count; i++)
        csv_text(&csv, record.fields[i].name);
    csv_end_row(&csv);
    for (size_t i = 0; i < rows_shown(&site->by[by], options); i++) {
        record = record_of(&site->by[by].all[i], by);
        write_record(&csv, &record);
    }
}
