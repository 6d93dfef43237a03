/* Takes regions and calls out of a private copy of the journal. */
#ifndef ANNOTATIONS_PRUNE_H
#define ANNOTATIONS_PRUNE_H

#include "annotations/recorder.h"
#include "journal/layout.h"

/* Returns the record after `record`, or with NULL the first; NULL at the end. */
static inline struct journal_record *record_after(struct journal_header *header,
                                                  struct journal_record *record)
{
    char *next = record ? (char *)record + record->size : (char *)(header + 1);
    bool is_there = next < (char *)header + __atomic_load_n(&header->used, __ATOMIC_ACQUIRE) &&
                    ((struct journal_record *)next)->size;
    return is_there ? (struct journal_record *)next : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares that name */
#define FOR_EACH_RECORD(record, header) \
    for (struct journal_record *record = NULL; (record = record_after(header, record));)
/* NOLINTEND(bugprone-macro-parentheses) */

void prune_journal(struct journal_header *copy, jobprof_chooser *choose, void *context);

#endif
