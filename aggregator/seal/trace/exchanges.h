/* Seals a rank's messages and collectives. They are written last, once its call sites have rows. */
#ifndef SEAL_TRACE_EXCHANGES_H
#define SEAL_TRACE_EXCHANGES_H

#include "seal/trace/tracks.h"

/* Reads those of the process. A rank has one place in MPI's world, so it keeps one process's. */
void exchanges_take(struct making *m);

/* Writes and frees what the rank has kept, if anything. */
void exchanges_write(struct rank_trace *rank);

#endif
