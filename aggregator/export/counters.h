/* A rank's resource series, as counters of its process in a timeline. */
#ifndef EXPORT_COUNTERS_H
#define EXPORT_COUNTERS_H

#include "export/rank.h"

/* The process has been written. */
void counters_export(struct canvas *canvas, const struct process *process,
                     const struct profile *rank);

#endif
