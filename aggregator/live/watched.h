/* The ranks of a spool, as its watcher finds and samples them. */
#ifndef LIVE_WATCHED_H
#define LIVE_WATCHED_H

#include "live/glances.h"
#include "live/gpu_meter.h"
#include "live/node_meter.h"
#include "util/files.h"

struct watched {
    const char *spool;
    struct gpu_meter *gpus; /* or NULL */
    struct node_meter node;
    struct glances glances;
    double next_listing_s;
    struct table ranks, journals; /* that are still running */
    struct names seen;            /* the spool's files that have been dealt with, sorted */
    double resident_bytes;        /* of all ranks, at the latest sample */
    double least_bin_s;           /* the narrowest that any has now */
};

void watched_init(struct watched *watched, const char *spool, const char *powercap);
void watched_destroy(struct watched *watched);

/* For a spool that has been made again: the series go on in its files. */
void watched_forget_files(struct watched *watched);

/* Takes in new ranks, and adds an interval to each one's series. */
void watched_sample(struct watched *watched);

/* Has a glance at each process that has a journal, and returns when the next are due. */
double watched_glance(struct watched *watched);

#endif
