/* A source's part in sealing. Every member may be left out: a source with one type of record and
 * one table needs only `records` and `add_process`. Sources are called in the order of their list.
 */
#ifndef SEAL_SOURCE_H
#define SEAL_SOURCE_H

#include "model/source.h"

struct record_type;    /* seal/journal/reader.h */
struct sealed_process; /* seal/journal/tables.h, which is all that most sources need */
struct sealed_rank;    /* likewise */
struct open_spool;     /* seal/open_spool.h */
struct open_launch;    /* likewise */
struct journal_header;
struct making; /* seal/trace/tracks.h */

/* In the order in which they are called. */
struct source_sealing {
    /* Ends with {0}. A record of a type that nobody declares counts as damage. */
    const struct record_type *records;

    /* Before any rank is built. This is the time to ask the spool's resolver for names. */
    void (*preview_spool)(const struct open_spool *spool);
    /* Before a launch's ranks are built for a file. `jobprof top` builds them without. */
    void (*begin_launch)(const struct open_launch *launch);

    /* When a process that left no ending was seen to be gone, on the monotonic clock; or 0. */
    int64_t (*gone_ns)(struct sealed_rank *rank, const struct journal_header *header);
    /* For each process of a rank. Only the first of these may add rows to the tree. */
    void (*add_to_tree)(struct sealed_process *process);
    void (*add_process)(struct sealed_process *process);
    /* If it was traced, before the tracks of threads: names the records of their events that are no
     * nodes, through tracks_name_record. */
    void (*name_events)(struct making *making);
    void (*add_tracks)(struct making *making); /* after those of threads, if it was traced */

    /* The rank's tree and the rest of its row are complete; its tables are yet to be folded. It is
     * called for every rank, even one with no journal. */
    void (*finish_rank)(struct sealed_rank *rank);

    void (*close_spool)(const struct open_spool *spool);
};

#endif
