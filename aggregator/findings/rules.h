/* The rules that belong to no one source, their advice for well-known programs, and the verdict. */
#ifndef FINDINGS_RULES_H
#define FINDINGS_RULES_H

#include "analysis/survey.h"

/* Each ends with one that has no name. */
extern const struct rule resource_rules[], import_rules[], cpu_rules[], file_rules[],
    blocked_rules[], balance_rules[], late_rank_rules[], mpi_rules[];

/* For a step with no finding. Sets `*is_healthy`. */
const char *survey_verdict(struct survey *survey, bool *is_healthy);

enum trouble {
    TROUBLE_IMBALANCE,
    TROUBLE_ALL_TO_ALL,
    TROUBLE_OUTPUT,
};

/* A sentence on what the step's program offers against the trouble, or NULL. */
const char *program_advice(const struct survey *survey, enum trouble trouble);

#endif
