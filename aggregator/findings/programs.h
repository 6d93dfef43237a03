/* Next steps for users of well-known programs, who change an input and not the source. */
#ifndef FINDINGS_PROGRAMS_H
#define FINDINGS_PROGRAMS_H

#include "analysis/survey.h"

enum trouble {
    TROUBLE_IMBALANCE,
    TROUBLE_ALL_TO_ALL,
};

/* A sentence on what the step's program offers against the trouble, or NULL. */
const char *program_advice(const struct survey *survey, enum trouble trouble);

#endif
