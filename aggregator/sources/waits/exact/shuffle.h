/* Takes any number of rows from one process of a conference to another, where they arrive sorted as
 * sorter.h has it. Each sender writes one file, and each receiver opens those in turn. */
#ifndef SOURCES_WAITS_EXACT_SHUFFLE_H
#define SOURCES_WAITS_EXACT_SHUFFLE_H

#include "sources/waits/exact/sorter.h"

struct shuffle;

/* Only the first `senders` members of the crew send, and only the first `receivers` receive. No
 * other shuffle in `folder` may have the `name`. Both texts must last. */
struct shuffle *shuffle_create(struct conference *conference, const char *folder, const char *name,
                               size_t row_size, int senders, int receivers);

void shuffle_send(struct shuffle *shuffle, int to, const void *row);

/* All processes call it, when they have sent all. Returns false if the merge has been given up, or
 * a process is gone. */
bool shuffle_deliver(struct shuffle *shuffle);

/* What this process has been sent. It is still the shuffle's. */
struct sorter *shuffle_received(const struct shuffle *shuffle);

/* Whether this process lost rows, as a file could not be written or read. */
bool shuffle_has_failed(const struct shuffle *shuffle);

/* Accepts NULL. */
void shuffle_destroy(struct shuffle *shuffle);

#endif
