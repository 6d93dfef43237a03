/* A rank's resource series, as lanes of its process in a timeline. */
#ifndef EXPORT_SERIES_H
#define EXPORT_SERIES_H

#include "export/writer.h"
#include "model/profile.h"
#include "sources/waits/clocks/clocks.h"

/* The process has been written. */
void series_export(struct canvas *canvas, const struct process *process, const struct profile *rank,
                   const struct clock_map *map);

#endif
