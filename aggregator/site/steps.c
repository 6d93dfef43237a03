#include "site/steps.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DAY_S 86400.0
#define LONGEST_STEP_S (3650 * DAY_S)
#define LATEST_START_S 1e11
#define MOST_CORES (INT64_C(1) << 32)

enum {
    LONGEST_NAME = 255
};

const char *const skip_labels[] = {[SKIP_UNMERGED] = "unmerged",
                                   [SKIP_NEWER] = "newer",
                                   [SKIP_DAMAGED] = "damaged",
                                   [SKIP_UNREADABLE] = "unreadable"};

/* These rows are never stored, so only their text needs describing. */
#define STEP_TEXT(field) TEXT_COLUMN(struct site_step, field)
static const struct column step_columns[] = {STEP_TEXT(launch_id),  STEP_TEXT(job_id),
                                             STEP_TEXT(user),       STEP_TEXT(account),
                                             STEP_TEXT(executable), STEP_TEXT(folder)},
                           finding_columns[] = {TEXT_COLUMN(struct site_finding, rule)},
                           skipped_columns[] = {TEXT_COLUMN(struct skipped_row, path),
                                                TEXT_COLUMN(struct skipped_row, cause)};
static const struct schema step_schema = SCHEMA_OF(struct site_step, step_columns),
                           rule_schema = SCHEMA_OF(struct site_finding, finding_columns),
                           skipped_schema = SCHEMA_OF(struct skipped_row, skipped_columns);

void site_steps_init(struct site_steps *all)
{
    *all = (struct site_steps){{&step_schema}, {&rule_schema}, {&skipped_schema}};
}

void site_steps_destroy(struct site_steps *all)
{
    table_clear(&all->steps);
    table_clear(&all->findings);
    table_clear(&all->skipped);
}

/* One infinity in one user's file would be in every total. */
static bool is_plausible(const struct profile *step)
{
    const struct digest_row *digest = step_digest(step);
    return step->digest.overview.count == 1 && digest->elapsed_s >= 0 &&
           digest->elapsed_s <= LONGEST_STEP_S && digest->start_unix_s >= 0 &&
           digest->start_unix_s <= LATEST_START_S && digest->cores > 0 &&
           digest->cores <= MOST_CORES && digest->ranks > 0 &&
           digest->ranks <= profile_launch(step)->ranks;
}

static void cut_long_text(const struct table *table, void *row, const char *spared)
{
    for (size_t i = 0; i < table->schema->column_count; i++) {
        char **text = row_field(row, &table->schema->columns[i]);
        if (strlen(*text) > LONGEST_NAME && strcmp(table->schema->columns[i].name, spared) != 0)
            (*text)[LONGEST_NAME] = '\0';
    }
}

static void add_finding(struct table *findings, struct site_step *step,
                        const struct finding_row *finding)
{
    double share = fmin(fmax(finding->stake_s / step->held_s, 0), 1);
    for (size_t i = step->first_finding; i < findings->count; i++) {
        struct site_finding *known = table_row(findings, i);
        if (strncmp(known->rule, finding->rule, LONGEST_NAME) == 0) {
            known->stake_share = fmax(known->stake_share, share);
            return;
        }
    }
    cut_long_text(
        findings,
        table_append(findings, &(struct site_finding){finding->rule, share, finding->is_risk}), "");
    step->finding_count++;
}

static void add_step(struct site_steps *all, const struct profile *step, const char *folder,
                     size_t file_steps)
{
    const struct launch_row *launch = profile_launch(step);
    const struct digest_row *digest = step_digest(step);
    struct site_step row = {
        .launch_id = launch->launch_id,
        .job_id = launch->job_id,
        .user = launch->user,
        .account = launch->account,
        .executable = digest->executable,
        .folder = folder,
        .file_steps = file_steps,
        .ranks = launch->ranks,
        .found_ranks = digest->ranks,
        .cores = digest->cores,
        .is_complete = digest->complete != 0,
        .uses_mpi = digest->uses_mpi != 0,
        .is_script = is_script_step(launch, digest),
        .start_unix_s = digest->start_unix_s,
        .elapsed_s = digest->elapsed_s,
        .held_s = held_seconds(digest),
        .hours = core_hours_of(step),
        .first_finding = all->findings.count,
    };
    FOR_EACH_ROW (const struct finding_row, finding, &step->digest.findings)
        add_finding(&all->findings, &row, finding);
    cut_long_text(&all->steps, table_append(&all->steps, &row), "folder");
}

int site_steps_add(struct site_steps *all, const struct job *job, const char *folder)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (!is_plausible(&job->steps[i]))
            return -1;
    for (size_t i = 0; i < job->step_count; i++)
        add_step(all, &job->steps[i], folder, job->step_count);
    return 0;
}

void site_steps_take(struct site_steps *all, struct site_steps *from)
{
    FOR_EACH_ROW (struct site_step, step, &from->steps)
        step->first_finding += all->findings.count;
    table_take(&all->steps, &from->steps);
    table_take(&all->findings, &from->findings);
    table_take(&all->skipped, &from->skipped);
}

static int compare_owners(const struct site_step *a, const struct site_step *b)
{
    int order = strcmp(a->user, b->user);
    return order ? order : strcmp(a->job_id, b->job_id);
}

static int compare_launches(const struct site_step *a, const struct site_step *b)
{
    int order = compare_owners(a, b);
    return order ? order : strcmp(a->launch_id, b->launch_id);
}

/* Of copies, the most complete comes first. */
static int compare_copies(const void *first, const void *second)
{
    const struct site_step *a = first, *b = second;
    int order = compare_launches(a, b);
    if (!order)
        order = COMPARE(b->found_ranks, a->found_ranks);
    if (!order)
        order = COMPARE(b->file_steps, a->file_steps);
    return order ? order : strverscmp(a->folder, b->folder);
}

static void drop_copies(struct site_steps *all)
{
    table_sort(&all->steps, compare_copies);
    struct site_step *steps = all->steps.rows;
    size_t kept = 0;
    for (size_t i = 0; i < all->steps.count; i++) {
        if (!kept || compare_launches(&steps[kept - 1], &steps[i]) != 0) {
            steps[kept++] = steps[i];
            continue;
        }
        all->copies += strcmp(steps[kept - 1].folder, steps[i].folder) != 0;
        row_free_text(&step_schema, &steps[i]);
    }
    all->steps.count = kept;
}

static int compare_starts(const void *first, const void *second)
{
    const struct site_step *a = first, *b = second;
    int order = compare_owners(a, b);
    if (!order)
        order = COMPARE(a->start_unix_s, b->start_unix_s);
    if (!order)
        order = COMPARE(b->elapsed_s, a->elapsed_s);
    return order ? order : strcmp(a->launch_id, b->launch_id);
}

static double end_of(const struct site_step *step)
{
    return step->start_unix_s + step->elapsed_s;
}

/* Slurm's ids come round again, and a job's steps may each have been given a folder. */
static void number_jobs(struct site_step *steps, size_t count)
{
    double end_s = 0;
    for (size_t i = 0, job = 0; i < count; i++) {
        bool is_new = i && (compare_owners(&steps[i - 1], &steps[i]) != 0 ||
                            (steps[i].start_unix_s > end_s + DAY_S &&
                             strcmp(steps[i - 1].folder, steps[i].folder) != 0));
        job += is_new;
        steps[i].job = job;
        end_s = fmax(is_new ? 0 : end_s, end_of(&steps[i]));
    }
}

/* Under a script, or under a task that runs mpirun, the cores are those of the steps inside. */
static void leave_out_inner_steps(struct site_step *outer, const struct site_step *end)
{
    double covered_s = 0, reached_s = outer->start_unix_s;
    for (const struct site_step *inner = outer + 1;
         inner < end && inner->job == outer->job && inner->start_unix_s < end_of(outer); inner++) {
        if (!outer->is_script && !(inner->uses_mpi && end_of(inner) <= end_of(outer)))
            continue;
        double until_s = fmin(end_of(inner), end_of(outer));
        covered_s += fmax(until_s - fmax(reached_s, inner->start_unix_s), 0);
        reached_s = fmax(reached_s, until_s);
    }
    if (covered_s > 0)
        outer->hours =
            core_hours_unmeasured(fmin(fmax(outer->elapsed_s - covered_s, 0), outer->held_s) *
                                  (double)outer->cores / SECONDS_IN_HOUR);
}

static int compare_skipped(const void *first, const void *second)
{
    const struct skipped_row *a = first, *b = second;
    return a->reason != b->reason ? COMPARE(b->reason, a->reason) : strverscmp(a->path, b->path);
}

void site_steps_settle(struct site_steps *all)
{
    drop_copies(all);
    table_sort(&all->steps, compare_starts);
    table_sort(&all->skipped, compare_skipped);
    struct site_step *steps = all->steps.rows;
    number_jobs(steps, all->steps.count);
    for (size_t i = 0; i < all->steps.count; i++)
        if (steps[i].ranks == 1 && !steps[i].uses_mpi)
            leave_out_inner_steps(&steps[i], steps + all->steps.count);
}
