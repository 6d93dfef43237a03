/* Policy: whether a step is profiled, and with which settings, given the site and the request. */
#ifndef CONFIG_POLICY_H
#define CONFIG_POLICY_H

#include "config/facts.h"
#include "config/request.h"
#include "config/site.h"
#include "util/files.h"

struct decision {
    bool profiled;
    bool automatic; /* nobody asked, so nobody is to be disturbed */
    char *reason;   /* a sentence, either way */
    /* Every key of a job. An automatic profile also has the rules that apply once it has run. */
    struct table settings;
    char *folder;       /* the profile's */
    struct names notes; /* what the user asked for and does not get */
};

void policy_decide(const struct site *site, const struct request *request,
                   const struct step_facts *facts, struct decision *decision);
void decision_destroy(struct decision *decision);

/* These take a step's effective settings. */

/* Whether its commands are stored with their arguments. */
bool policy_keeps_arguments(const struct table *settings);

/* Whether its folder lies in the user's private one. */
bool policy_output_is_private(const struct table *settings);

/* Whether the rules on task counts admit a launch. */
bool policy_admits_tasks(const struct table *settings, int64_t tasks);

/* Whether a job has run for less than min_seconds by that time. `run` is as job_run.h has it; a job
 * without one counts as long. The site's own settings will do here too. */
bool policy_is_too_short(const struct table *settings, const char *run, int64_t unix_ms);

#endif
