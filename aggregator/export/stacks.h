/* What the exports of samples share: a step's call paths, added up over the chosen ranks. */
#ifndef EXPORT_STACKS_H
#define EXPORT_STACKS_H

#include "export/format.h"
#include "sources/samples/tables.h"

struct step_stacks {
    const struct profile *step;
    const char *root;     /* a frame to put above them, as the job has several steps; or NULL */
    struct table samples; /* sample_row, sorted by path, with no rank or region */
    int64_t hz;           /* how many samples a second stands for, even if none was taken */
};

int stacks_check(const struct export_request *request, const char *path, struct error *error);

/* Visits each chosen step that was sampled, or if none was, each that has paths of timed calls.
 * Fails if none has, and says why. Gives the words for what there was. */
int stacks_visit(const struct export_request *request,
                 void (*visit)(const struct step_stacks *stacks, void *context), void *context,
                 char **contents, struct error *error);

static inline int64_t sample_kind(const struct call_paths *tables, const struct sample_row *row)
{
    return symbol_at(tables, path_at(&tables->paths, row->path)->key.symbol)->key.kind;
}

static inline bool sample_is_on_device(const struct call_paths *tables,
                                       const struct sample_row *row)
{
    return symbol_runs_on_device(sample_kind(tables, row));
}

#endif
