/* Turns a journal's calling-context tree into a rank's call paths, samples and counters. */
#ifndef SOURCES_SAMPLES_SEAL_TABLES_H
#define SOURCES_SAMPLES_SEAL_TABLES_H

#include "seal/trace/tracks.h"
#include "sources/samples/seal/frames.h"
#include "sources/samples/seal/timed_calls.h"
#include "sources/samples/tables.h"
#include "symbols/resolver.h"

/* Tells the resolver of the addresses in a journal. */
void samples_want_names(const struct journal_copy *journal, struct resolver *resolver);

/* Where a frame of the journal went, and the line that it is at. `path` is NOT_KNOWN for one that
 * adds nothing to an empty path. */
struct frame_place {
    int64_t region, path, file, line;
    bool is_known;
};

/* Over the tables of one rank. Start it as zeros. */
struct sample_indexes {
    struct tree_index symbols;
    struct path_index paths;
    struct table
        plain_calls; /* file and blocking calls, until the rank's end settles their times */
    double asked_s[CLAIM_COUNT];
};

/* Whether names of source files are to lose their folders, as users' paths are not kept. */
bool samples_hide_folders(const struct rank_input *input);

/* The rank has a resolver. Returns a place for each journal_frame_number; free it. */
struct frame_place *samples_add_process(const struct sealed_process *process,
                                        struct sample_indexes *indexes);

/* After the last process, and once the time split is known. It destroys the indexes. */
void samples_finish_rank(struct sealed_rank *rank, struct sample_indexes *indexes);

/* In tracks.c. `places` are those of the process in hand. */
void samples_add_tracks(struct making *m, const struct frame_place *places);

#endif
