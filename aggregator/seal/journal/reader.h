/* Reads a journal. The program may have scribbled on it, so nothing in it is trusted. */
#ifndef SEAL_JOURNAL_READER_H
#define SEAL_JOURNAL_READER_H

#include "journal/sum_layout.h"

#include <stdbool.h>
#include <stddef.h>

/* A private copy. Its text is terminated, and each record that journal_next returns is whole and
 * refers only to records of the right type. */
struct journal_copy {
    struct journal_header *header;
    uint32_t size;
    uint8_t *valid_types; /* for each JOURNAL_ALIGN bytes: the type of the record there, or 0 */
    bool damaged;         /* some records had to be left out */
    double ticks_per_s;
    int64_t copied_ns; /* of one that is still being written, on the monotonic clock; else 0 */
};

/* What makes a record of one type safe to use. One that fails is left out, as damage. */
struct record_type {
    size_t number;
    size_t least_size;
    /* May be NULL. It ends the record's text, and checks each index, and each offset that readers
     * will not look up themselves. The records before it have been checked. */
    bool (*check)(const struct journal_copy *journal, void *record);
    /* Where the record has the offset of the region whose figures it gathers, or 0. The reader
     * checks that offset, and the figures follow the region if that is folded. */
    size_t region_at;
    bool may_be_outside; /* all regions, so that the offset may be 0 */
    /* A record from before its node was reused otherwise sends all of the node's records to the
     * folded region. That would be too much for a type that any region may get. */
    bool is_in_any_region;
};

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

/* Ends the name that lies at `offset` in a record. Returns false if there is no room for one. */
bool journal_terminate_name(void *record, size_t offset);

/* Reads just the header. Returns false if the file is no journal, or not yet one. */
bool journal_read_header(const char *spool, const char *name, struct journal_header *header);

/* Returns false likewise. */
bool journal_read(const char *spool, const char *name, struct journal_copy *journal);

/* Whether its process still runs, in whichever container. */
bool journal_is_in_use(const char *spool, const char *name, const struct journal_header *header);

/* Takes over `bytes`, which are aligned to JOURNAL_ALIGN, and frees them on failure. */
bool journal_parse(char *bytes, size_t size, struct journal_copy *journal);

void journal_copy_destroy(struct journal_copy *journal);

/* Returns the record at `offset` if there is one of that type, else NULL. */
const void *journal_record_at(const struct journal_copy *journal, uint32_t offset, unsigned type);

/* Returns the next record of that type after `*offset`, which starts at 0; NULL at the end. */
const void *journal_next(const struct journal_copy *journal, uint32_t *offset, unsigned type);

/* Returns the node that the record at an offset within the journal has at its `region_at`, or 0.
 * It is also 0 for a type that `is_in_any_region`. */
uint32_t journal_region_of(const struct journal_copy *journal, uint32_t offset);

/* The rate of this node's cycle counter, good to a part in a thousand. */
double journal_rough_ticks_per_s(void);

/* Returns when the process last entered a region or a call, on the monotonic clock. */
int64_t journal_last_entry_ns(const struct journal_copy *journal);

static inline int64_t count_of(uint64_t count)
{
    return count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

/* The phase that efficiencies cover. */
static inline enum journal_phase journal_window_phase(const struct journal_header *header)
{
    return header->mpi_begin ? PHASE_MPI : PHASE_BEFORE_MPI;
}

static inline const char *journal_node_name(const struct journal_node *node)
{
    return (const char *)node + journal_name_offset(node->kind);
}

#endif
