/* A site's sums: many jobs' core-hours, added up in several ways and ranked by what was lost. */
#ifndef SITE_SUMS_H
#define SITE_SUMS_H

#include "site/steps.h"

enum grouping {
    BY_USER,
    BY_ACCOUNT,
    BY_EXECUTABLE,
    BY_JOB,
    BY_FINDING,
    GROUPINGS,
};

/* As options and reports spell them. */
extern const char *const grouping_labels[GROUPINGS];

/* The steps that have a user, an account, an executable, a job or a finding in common. */
struct site_group {
    const char *name;
    int64_t jobs, incomplete_jobs, steps;
    struct core_hours hours;
    double start_unix_s, end_unix_s;
    const struct site_step *largest; /* by the core-hours that it held */
    /* The rule with most at stake, or NULL, and those core-hours. A risk comes after any loss. By
     * finding, the group's own. */
    const char *finding;
    double stake_hours;
    bool is_risk;
};

struct site_groups {
    struct site_group *all; /* by falling loss, with the unmeasured last; findings by their jobs */
    size_t count;
};

struct site_sums {
    const char *folder;
    const struct site_steps *found;
    double since_unix_s, until_unix_s; /* infinite if there is no such limit */
    struct site_group total;
    struct site_groups by[GROUPINGS];
    int64_t skipped[SKIP_REASONS];
};

/* Completes a site that has its first four fields, from the settled steps that started at or after
 * the first limit and before the second. The result points into them. */
void site_sums_add_up(struct site_sums *site);
void site_sums_destroy(struct site_sums *site);

/* The largest of the losses, or USES if nothing was lost. */
int main_loss(const struct core_hours *hours);

#endif
