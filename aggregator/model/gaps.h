/* What a profile lacks, as the rows of its table `warnings`. */
#ifndef MODEL_GAPS_H
#define MODEL_GAPS_H

#include "model/table.h"

struct profile;

struct warning_row {
    int64_t rank; /* NOT_KNOWN for the step as a whole */
    const char *text;
    int64_t count;
};

extern const struct schema warning_schema;

void profile_warn(struct profile *profile, int64_t rank, const char *text, int64_t count);

#endif
