/* Narrows a job to some of its steps, ranks and regions. What is left is a job like any other, in
 * bounded memory, for any report, comparison or export. It must not be stored. */
#ifndef MERGE_FILTER_H
#define MERGE_FILTER_H

#include "model/profile.h"
#include "util/files.h"

/* All zeros keeps everything. */
struct filter {
    const char *steps;    /* ids, with commas between; or NULL */
    const char *ranks;    /* a list of journal/filters.h, as value_normalise gives it; or NULL */
    struct names regions; /* patterns of analysis/region_match.h */
};

/* Drops the steps that have nothing of what is asked for, and sets the `selection` of the others.
 * Fails, saying what there is, if none is left. The job is then fit only to be destroyed. */
int job_filter(struct job *job, const struct filter *filter, struct error *error);

#endif
