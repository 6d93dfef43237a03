/* A warning says that a rank has a gap. Its text is for people and may hold users' names, so its
 * meaning lies in its code alone. */
#ifndef MODEL_WARNINGS_H
#define MODEL_WARNINGS_H

#include "model/gaps.h"
#include "model/profile.h"

struct warning_row {
    int64_t rank; /* NOT_KNOWN for the step as a whole */
    const char *text;
    int64_t count;
    const char *code;
};

extern const struct schema warning_schema;

/* Adds nothing unless `count` is above 0. */
void profile_warn(struct profile *profile, int64_t rank, const struct gap *gap, const char *detail,
                  int64_t count);

/* For what each process of a rank may have to say: adds nothing if the rank has said it. */
void profile_warn_once(struct profile *profile, int64_t rank, const struct gap *gap,
                       const char *detail);

/* Counts the rows of `warnings` that tell of a gap. */
size_t warnings_count(const struct table *warnings, const struct gap *gap);

#endif
