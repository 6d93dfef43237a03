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

/* Given a step's effective settings: whether its commands are stored with their arguments. */
bool policy_keeps_arguments(const struct table *settings);

/* Given a step's effective settings: whether a launch that has run is worth a file. */
bool policy_keeps(const struct table *settings, int64_t tasks, double elapsed_s);

#endif
