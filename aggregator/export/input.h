/* What an export reads: a job's merged steps, and where the files of their ranks are. */
#ifndef EXPORT_INPUT_H
#define EXPORT_INPUT_H

#include "launch/locate.h"
#include "merge/gather.h"
#include "merge/rank_files.h"

struct export_input {
    struct location location;
    const char *path;     /* for a job's id, its newest folder */
    struct gather gather; /* `gather.job` has the steps */
    bool is_rank_file;    /* or a node's; the job then has one step, with those ranks alone */
    struct names folders; /* the job's; for a path, that or the folder that it is in */
};

/* Takes what profile_read takes, or a rank or node file. Destroy `input` even on failure. */
int export_input_open(struct export_input *input, const char *argument, struct error *error);
void export_input_destroy(struct export_input *input);

/* Adds the paths of a step's files that may hold any of `ranks`, a list of journal/filters.h.
 * Returns how many files the step has in all. */
size_t export_input_files(const struct export_input *input, const struct profile *step,
                          const char *ranks, struct names *paths);

/* The same files, as a merge takes them. */
size_t export_input_rank_files(const struct export_input *input, const struct profile *step,
                               const char *ranks, struct rank_files *files);

/* Whether a file written at `path` would replace one of a profile's, or be taken for one. */
bool export_input_claims(const struct export_input *input, const char *path);

#endif
