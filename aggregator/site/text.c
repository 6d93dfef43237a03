/* A site's sums, for a terminal. */
#include "site/print.h"

#include "util/text.h"
#include "view/layout.h"
#include "view/time_split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    USUAL_ROWS = 10,
    PATH_COLUMNS = 400,
    OWNER_COLUMNS = 24,
};

static const char *const titles[] = {[BY_USER] = "Users",
                                     [BY_ACCOUNT] = "Accounts",
                                     [BY_EXECUTABLE] = "Executables",
                                     [BY_JOB] = "Worst jobs",
                                     [BY_FINDING] = "Commonest findings"};

/* clang-format off */
static const struct heading
    of_groups[] = {{"jobs", 10}, {"core-hours", 11}, {"lost", 10}, {"% lost", 8},
                   {"unmeasured", 11}, {"mostly to", 19}, {0}},
    of_jobs[] = {{"cores", 10}, {"core-hours", 11}, {"lost", 10}, {"% lost", 8},
                 {"unmeasured", 11}, {"mostly to", 19}, {0}},
    of_findings[] = {{"jobs", 10}, {"% of jobs", 11}, {"core-hours at stake", 21}, {0}};
/* clang-format on */

static struct figure figure_hours(double hours)
{
    struct figure figure = {"0"};
    if (!(hours < 99.95))
        return figure_count(isnan(hours) ? NOT_KNOWN : llround(fmin(hours, 1e18)));
    if (hours > 0 && hours < 0.0005)
        return (struct figure){"<0.001"};
    if (hours > 0)
        snprintf(figure.text, sizeof figure.text, "%.*f",
                 hours < 0.9995  ? 3
                 : hours < 9.995 ? 2
                                 : 1,
                 hours);
    return figure;
}

static struct figure figure_time(double unix_s)
{
    struct figure figure = {"n/a"};
    struct tm local;
    if (localtime_r(&(time_t){(time_t)unix_s}, &local))
        strftime(figure.text, sizeof figure.text, "%Y-%m-%d %H:%M", &local);
    return figure;
}

static const char *use_name(int use)
{
    return use < SPLIT_PARTS      ? part_words((enum split_part)use).name
           : use == USE_IMBALANCE ? "imbalance"
           : use == USE_STARTUP   ? "start-up"
           : use == USE_WAITING   ? "waiting in MPI"
           : use == USE_TRANSFER  ? "transfer in MPI"
           : use == USE_UNUSED    ? "idle cores"
                                  : "-";
}

static const char *name_or_none(const char *name)
{
    return *name ? name : "(none)";
}

static void print_share(FILE *out, const char *label, double hours, double held)
{
    if (isnan(hours))
        print_line(out, label, "not measured");
    else
        print_line(out, label, "%s core-hours (%s)", figure_hours(hours).text,
                   figure_percent(hours / held).text);
}

/* From the largest down. */
static void print_uses(FILE *out, const struct core_hours *hours, bool (*is_told)(int use))
{
    struct buffer list;
    buffer_open(&list);
    size_t *order = falling_order(hours->of, USES);
    for (size_t i = 0, told = 0; i < USES; i++)
        if (is_told((int)order[i]) && hours->of[order[i]] > 0)
            fprintf(list.stream, "%s%s %s", told++ ? ", " : "", use_name((int)order[i]),
                    figure_hours(hours->of[order[i]]).text);
    print_line(out, "", "%s", buffer_close(&list));
    free(order);
    free(list.text);
}

static void print_overview(FILE *out, const struct site_sums *site)
{
    const struct site_group *total = &site->total;
    print_shortened(out, REPORT_COLUMNS, "%s job%s under %s", figure_count(total->jobs).text,
                    plural(total->jobs), site->folder);
    if (isfinite(site->since_unix_s))
        print_line(out, "Since", "%s", figure_time(site->since_unix_s).text);
    if (isfinite(site->until_unix_s))
        print_line(out, "Until", "%s", figure_time(site->until_unix_s).text);
    if (!total->jobs)
        return;
    print_line(out, "Ran", "%s step%s, from %s to %s", figure_count(total->steps).text,
               plural(total->steps), figure_time(total->start_unix_s).text,
               figure_time(total->end_unix_s).text);
    print_line(out, "Held", "%s core-hours", figure_hours(total->hours.held).text);
    print_share(out, "Computing", total->hours.computing, total->hours.held);
    if (total->hours.computing > total->hours.of[SPLIT_PROGRAM])
        print_uses(out, &total->hours, use_is_work);
    print_share(out, "Lost", total->hours.lost, total->hours.held);
    print_uses(out, &total->hours, use_is_loss);
    print_share(out, "Unmeasured", total->hours.unmeasured, total->hours.held);
    if (total->hours.of[SPLIT_SUSPENDED] > 0)
        print_line(out, "Suspended", "%s core-hours more, which count against nobody",
                   figure_hours(total->hours.of[SPLIT_SUSPENDED]).text);
    if (total->incomplete_jobs)
        print_line(out, "Incomplete", "%s job%s, counted as far as recorded",
                   figure_count(total->incomplete_jobs).text, plural(total->incomplete_jobs));
    if (site->found->copies)
        print_line(out, "Copies", "%zu step%s found again in another folder, and counted once",
                   site->found->copies, plural((int64_t)site->found->copies));
}

static void print_group(FILE *out, const struct heading *headings, const char *name, int64_t count,
                        const struct core_hours *hours)
{
    struct figure cause;
    snprintf(cause.text, sizeof cause.text, "%s",
             isnan(hours->lost) ? "n/a" : use_name(main_loss(hours)));
    print_long_row(out, headings, name,
                   (struct figure[]){figure_count(count), figure_hours(hours->held),
                                     figure_hours(hours->lost),
                                     figure_percent(hours->lost / hours->held),
                                     figure_percent(hours->unmeasured / hours->held), cause});
}

static void print_job(FILE *out, const struct site_group *job)
{
    const struct site_step *step = job->largest;
    char *user = text_shortened(name_or_none(step->user), OWNER_COLUMNS);
    char *name = xformat("%s %s: %s", job->name, user, step->executable);
    print_group(out, of_jobs, name, step->cores, &job->hours);
    /* Never cut, so that it can be pasted. */
    char *word = text_shell_word(step->folder), *printable = text_printable(word);
    fprintf(out, "%*sjobprof report %s\n", 2 * ROW_INDENT, "", printable);
    free(printable);
    free(word);
    free(name);
    free(user);
}

static void print_finding(FILE *out, const struct site_group *finding, int64_t all_jobs)
{
    char *name = xformat("%s%s", finding->name, finding->is_risk ? " (a risk, not a loss)" : "");
    print_long_row(out, of_findings, name,
                   (struct figure[]){figure_count(finding->jobs),
                                     figure_percent((double)finding->jobs / (double)all_jobs),
                                     figure_hours(finding->stake_hours)});
    free(name);
}

static void print_table(FILE *out, const struct site_sums *site, enum grouping by, size_t most)
{
    const struct site_groups *groups = &site->by[by];
    if (!groups->count) {
        fprintf(out, "\n%s: none\n", titles[by]);
        return;
    }
    print_headings(out, titles[by],
                   by == BY_JOB       ? of_jobs
                   : by == BY_FINDING ? of_findings
                                      : of_groups);
    for (size_t i = 0; i < groups->count && i < most; i++) {
        const struct site_group *group = &groups->all[i];
        if (by == BY_JOB)
            print_job(out, group);
        else if (by != BY_FINDING)
            print_group(out, of_groups, name_or_none(group->name), group->jobs, &group->hours);
        else
            print_finding(out, group, site->total.jobs);
    }
    if (groups->count > most)
        fprintf(out, "  and %s more; see --top N\n",
                figure_count((int64_t)(groups->count - most)).text);
}

void site_print_skipped(FILE *out, const struct site_sums *site, size_t top)
{
    size_t most = top ? top : USUAL_ROWS, seen[SKIP_REASONS] = {0};
    const char *before = "Left out: ";
    for (enum skip_reason reason = SKIP_REASONS; reason--;) {
        if (!site->skipped[reason])
            continue;
        fprintf(out, "%s%s %s", before, figure_count(site->skipped[reason]).text,
                skip_labels[reason]);
        before = ", ";
    }
    if (site->found->skipped.count)
        fputc('\n', out);
    FOR_EACH_ROW (const struct skipped_row, row, &site->found->skipped) {
        char *path = text_shortened(row->path, PATH_COLUMNS);
        size_t place = seen[row->reason]++;
        if (place < most)
            print_line(out, skip_labels[row->reason], "%s: %s", path, row->cause);
        else if (place == most)
            print_line(out, skip_labels[row->reason], "%s more; see --top N or --format json",
                       figure_count(site->skipped[row->reason] - (int64_t)most).text);
        free(path);
    }
}

void site_text(FILE *out, const struct site_sums *site, const struct site_options *options)
{
    print_overview(out, site);
    for (size_t i = 0; site->total.jobs && i < options->table_count; i++)
        print_table(out, site, options->tables[i], options->top ? options->top : USUAL_ROWS);
    if (site->found->skipped.count)
        fputc('\n', out);
    site_print_skipped(out, site, options->top);
}
