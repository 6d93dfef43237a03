/* The rules that belong to no one source, and the verdict. */
#ifndef FINDINGS_RULES_H
#define FINDINGS_RULES_H

#include "analysis/survey.h"

/* Each ends with one that has no name. */
extern const struct rule resource_rules[], balance_rules[], mpi_rules[];

/* For a step with no finding. Sets `*is_healthy`. */
const char *survey_verdict(const struct survey *survey, bool *is_healthy);

#endif
