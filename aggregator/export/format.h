/* The formats of `jobprof export`. Each has a file here, and a line in format.c. */
#ifndef EXPORT_FORMAT_H
#define EXPORT_FORMAT_H

#include "export/input.h"
#include "export/output.h"

struct export_request {
    const struct export_input *input;
    const char *step_id;     /* one that the job has, or NULL for all */
    const char *ranks;       /* a list of journal/filters.h */
    int64_t from_ns, to_ns;  /* from the start of the job's timeline; 0 and INT64_MAX for all */
    bool has_time_range;     /* either was given */
    bool wants_mean;         /* over ranks, in place of each rank's figures */
    bool wants_file_metrics; /* see file_metrics.h; only with each rank's figures */
};

struct export_format {
    const char *name;
    bool is_binary;
    /* Fails for a wrong call: options or a file's name that the format cannot honour. The input is
     * not open yet. */
    int (*check)(const struct export_request *request, const char *path, struct error *error);
    /* Writes the export, and names on stderr what it lacks. It may stop once the output has failed.
     * Gives the words for what it wrote in `*contents`, as in "12 events of 2 ranks". */
    int (*write)(const struct export_request *request, struct output *output, char **contents,
                 struct error *error);
    /* What to do with a finished export, and what to know first if it has more than `large_bytes`.
     */
    const char *advice, *advice_if_large;
    int64_t large_bytes;
    /* In place of `write`, for a format that is a folder. It makes that appear whole or not at all,
     * and gives its size. */
    int (*write_folder)(const struct export_request *request, const char *path, char **contents,
                        int64_t *bytes, struct error *error);
};

extern const struct export_format perfetto_format, chrome_format, hatchet_format, folded_format,
    pprof_format, otf2_format;

/* Returns NULL, with a suggestion, if there is none of that name. `name` may be NULL. */
const struct export_format *export_format_find(const char *name, struct error *error);

/* Writes the export to `path`, whole or not at all. With `tells`, then says what it wrote and what
 * to do with that. */
int export_write(const struct export_format *format, const struct export_request *request,
                 const char *path, bool tells, struct error *error);

static inline bool export_wants_step(const struct export_request *request,
                                     const struct profile *step)
{
    return !request->step_id || strcmp(request->step_id, profile_launch(step)->step_id) == 0;
}

static inline bool export_chooses_ranks(const struct export_request *request)
{
    return strcmp(request->ranks, "all") != 0;
}

/* Fails, saying that --ranks matches nothing where the largest step launched that many. */
int export_explain_no_rank(const struct export_request *request, int64_t launched,
                           struct error *error);

#endif
