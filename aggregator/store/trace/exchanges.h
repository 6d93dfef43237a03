/* A traced rank's exchanges in its file. They are written and read in order, a block at a time. */
#ifndef STORE_TRACE_EXCHANGES_H
#define STORE_TRACE_EXCHANGES_H

#include "model/messages.h"
#include "store/file.h"

struct exchange_store;

/* store_commit reports any failure. The rank needs no events. */
struct exchange_store *exchange_store_create(struct store_writer *writer, int64_t rank);

void exchange_store_add(struct exchange_store *store, const struct exchange *exchange);

/* Writes the rest, and frees the store. It counts the exchanges itself. */
void exchange_store_finish(struct exchange_store *store, const struct exchange_tables *tables);

struct exchange_reader;

/* Opens those of `rank` in a file that store_read has accepted. Returns NULL on failure. */
struct exchange_reader *exchanges_open(const char *path, int64_t rank, struct error *error);

/* Returns NULL if the rank has no record of its exchanges: it was not traced, did not use MPI, or
 * its file is of format 5. They are the reader's. */
const struct exchange_tables *exchanges_tables(const struct exchange_reader *reader);

/* Reads up to `most` more. Returns how many, 0 at the end, or -1. Even from a damaged file, `kind`
 * and `communicator` are in range, no figure is below NOT_KNOWN, no time is negative or above
 * MOST_EXCHANGE_TIME, no call ends before it begins, and the order holds. The caller checks `node`,
 * `site` and `peer` against their upper bounds. */
int64_t exchanges_read(struct exchange_reader *reader, struct exchange *exchanges, size_t most,
                       struct error *error);

#define MOST_EXCHANGE_TIME (INT64_C(3) << 61)

/* The next read starts from the first again. */
void exchanges_rewind(struct exchange_reader *reader);

/* Accepts NULL. */
void exchanges_close(struct exchange_reader *reader);

#endif
