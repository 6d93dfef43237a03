#include "site/sums.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const grouping_labels[] = {[BY_USER] = "user",
                                       [BY_ACCOUNT] = "account",
                                       [BY_EXECUTABLE] = "executable",
                                       [BY_JOB] = "job",
                                       [BY_FINDING] = "finding"};

/* A step, under the name of one of its groups. */
struct member {
    const char *name;
    const struct site_step *step;
    double stake_hours; /* these two where the name is a finding's */
    bool is_risk;
};

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->step, b->step);
}

/* Returns the members' steps again, under the rules of their findings, and sorted. */
static struct member *list_findings(const struct site_sums *site, const struct member *members,
                                    size_t count, size_t *found)
{
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += members[i].step->finding_count;
    struct member *findings = xcalloc(room, sizeof *findings);
    *found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct site_step *step = members[i].step;
        for (size_t f = 0; f < step->finding_count; f++) {
            const struct site_finding *finding =
                table_row(&site->found->findings, step->first_finding + f);
            findings[(*found)++] = (struct member){
                finding->rule, step, finding->stake_share * step->hours.held, finding->is_risk};
        }
    }
    qsort(findings, *found, sizeof *findings, compare_members);
    return findings;
}

/* Returns how many of the members, from the first on, are of one group. */
static size_t group_length(const struct member *members, size_t count, enum grouping by)
{
    size_t length = 1;
    while (length < count && strcmp(members[length].name, members->name) == 0 &&
           (by != BY_JOB || members[length].step->job == members->step->job))
        length++;
    return length;
}

static double stakes_of(const struct member *findings, size_t count)
{
    double hours = 0;
    for (size_t i = 0; i < count; i++)
        hours += findings[i].stake_hours;
    return hours;
}

static void find_top_finding(const struct site_sums *site, struct site_group *group,
                             const struct member *members, size_t count)
{
    size_t found;
    struct member *findings = list_findings(site, members, count, &found);
    for (size_t at = 0, length; at < found; at += length) {
        length = group_length(findings + at, found - at, BY_FINDING);
        double hours = stakes_of(findings + at, length);
        bool is_risk = findings[at].is_risk;
        if (!group->finding ||
            (is_risk == group->is_risk ? hours > group->stake_hours : !is_risk)) {
            group->is_risk = is_risk;
            group->finding = findings[at].name;
            group->stake_hours = hours;
        }
    }
    free(findings);
}

/* The members are in the order of their steps, and so of their jobs. */
static struct site_group group_of(const struct member *members, size_t count)
{
    struct site_group group = {.name = count ? members->name : "",
                               .steps = (int64_t)count,
                               .hours = core_hours_unmeasured(0),
                               .start_unix_s = NAN,
                               .end_unix_s = NAN,
                               .stake_hours = NAN};
    bool job_is_complete = true;
    for (size_t i = 0; i < count; i++) {
        const struct site_step *step = members[i].step;
        if (!i || step->job != members[i - 1].step->job) {
            group.jobs++;
            job_is_complete = true;
        }
        group.incomplete_jobs += job_is_complete && !step->is_complete;
        job_is_complete &= step->is_complete;
        core_hours_add(&group.hours, &step->hours);
        group.start_unix_s = fmin(group.start_unix_s, step->start_unix_s);
        group.end_unix_s = fmax(group.end_unix_s, step->start_unix_s + step->elapsed_s);
        if (!group.largest || step->hours.held > group.largest->hours.held)
            group.largest = step;
    }
    return group;
}

static int compare_by_loss(const void *first, const void *second)
{
    const struct site_group *a = first, *b = second;
    int order = COMPARE(fmax(b->hours.lost, -1), fmax(a->hours.lost, -1)); /* -1 for NaN */
    if (!order)
        order = COMPARE(b->hours.held, a->hours.held);
    if (!order)
        order = strverscmp(a->name, b->name);
    return order ? order : COMPARE(a->largest, b->largest);
}

static int compare_by_jobs(const void *first, const void *second)
{
    const struct site_group *a = first, *b = second;
    int order = COMPARE(b->jobs, a->jobs);
    if (!order)
        order = COMPARE(b->stake_hours, a->stake_hours);
    return order ? order : strcmp(a->name, b->name);
}

/* The members are sorted. */
static void add_groups(struct site_sums *site, enum grouping by, const struct member *members,
                       size_t count)
{
    struct site_groups *groups = &site->by[by];
    groups->all = xcalloc(count, sizeof *groups->all);
    for (size_t at = 0, length; at < count; at += length) {
        length = group_length(members + at, count - at, by);
        struct site_group *group = &groups->all[groups->count++];
        *group = group_of(members + at, length);
        if (by == BY_FINDING) {
            group->finding = group->name;
            group->is_risk = members[at].is_risk;
            group->stake_hours = stakes_of(members + at, length);
        } else {
            find_top_finding(site, group, members + at, length);
        }
    }
    qsort(groups->all, groups->count, sizeof *groups->all,
          by == BY_FINDING ? compare_by_jobs : compare_by_loss);
}

static const char *name_by(const struct site_step *step, enum grouping by)
{
    return by == BY_USER         ? step->user
           : by == BY_ACCOUNT    ? step->account
           : by == BY_EXECUTABLE ? step->executable
                                 : step->job_id;
}

void site_sums_add_up(struct site_sums *site)
{
    struct member *members = xcalloc(site->found->steps.count, sizeof *members);
    size_t count = 0, finding_count;
    FOR_EACH_ROW (const struct site_step, step, &site->found->steps)
        if (step->start_unix_s >= site->since_unix_s && step->start_unix_s < site->until_unix_s)
            members[count++] = (struct member){"", step};
    site->total = group_of(members, count);
    find_top_finding(site, &site->total, members, count);

    struct member *findings = list_findings(site, members, count, &finding_count);
    add_groups(site, BY_FINDING, findings, finding_count);
    free(findings);
    for (enum grouping by = 0; by < BY_FINDING; by++) {
        for (size_t i = 0; i < count; i++)
            members[i].name = name_by(members[i].step, by);
        qsort(members, count, sizeof *members, compare_members);
        add_groups(site, by, members, count);
    }
    free(members);
    FOR_EACH_ROW (const struct skipped_row, row, &site->found->skipped)
        site->skipped[row->reason]++;
}

void site_sums_destroy(struct site_sums *site)
{
    for (enum grouping by = 0; by < GROUPINGS; by++)
        free(site->by[by].all);
}

int main_loss(const struct core_hours *hours)
{
    int most = USES;
    for (int use = 0; use < USES; use++)
        if (use_is_loss(use) && hours->of[use] > (most == USES ? 0 : hours->of[most]))
            most = use;
    return most;
}
