/* Where in the user's own source most of some kind of call is made. For the rules of findings. */
#ifndef SOURCES_SITES_WHERE_H
#define SOURCES_SITES_WHERE_H

#include "sources/sites/tables.h"

/* Its text is the step's, and came from the user's program. */
struct where {
    const char *call;     /* the costliest of those made there: "fsync", "MPI_Recv" */
    const char *function; /* or a module and an offset */
    const char *file;     /* without its folder; "" if it is not known */
    int64_t line;         /* NOT_KNOWN likewise */
    double time_s;        /* of all ranks together */
    double share;         /* of the time in all the calls that were asked about */
    int64_t max_rank;     /* which spent most time in `call` there */
    const char *module;
};

/* Finds the line with most time in calls of that kind, and of that name unless `call` is NULL.
 * Returns false if none is known. It reads no row of any rank. */
bool sites_where(const struct profile *step, enum site_kind kind, const char *call,
                 struct where *where);

/* As "write_checkpoint (heat.c:42)", or just the function. Free it. */
char *where_text(const struct where *where);

#endif
