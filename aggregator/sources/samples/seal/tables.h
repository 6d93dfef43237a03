/* Turns a journal's calling-context tree into a rank's call paths, samples and counters. */
#ifndef SOURCES_SAMPLES_SEAL_TABLES_H
#define SOURCES_SAMPLES_SEAL_TABLES_H

#include "model/profile.h"
#include "seal/journal/reader.h"
#include "sources/samples/tables.h"
#include "symbols/resolver.h"

/* Tells the resolver of the addresses in a journal. */
void samples_want_names(const struct journal_copy *journal, struct resolver *resolver);

/* One rank's. */
struct sample_tables {
    struct profile *profile;
    struct resolver *resolver; /* which has run */
    int64_t ranks;             /* of the launch */
    struct tree_index symbols;
    struct path_index paths;
};

/* Where a frame of the journal went, and the line that it is at. `path` is NOT_KNOWN for one that
 * adds nothing to an empty path. */
struct frame_place {
    int64_t region, path, file, line;
    bool is_known;
};

/* `tree_rows` are those of journal_add_tables. Returns a place for each journal_frame_number; free
 * it. */
struct frame_place *samples_add_process(struct sample_tables *tables,
                                        const struct journal_copy *journal,
                                        const int64_t *tree_rows, struct rank_row *rank);

#endif
