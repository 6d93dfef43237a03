/* Arrays of records in scratch files, reached through a cache of bounded size. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_PAGES_H
#define SOURCES_WAITS_EXACT_CHAINS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pages;

/* For the files FOLDER/NAME-0, FOLDER/NAME-1 and so on. The cache suits that many `places` being
 * worked on in turn. A file that is not there is empty, and a record that was never set is zeros.
 */
struct pages *pages_open(const char *folder, const char *name, size_t record_size, size_t places);

/* Each returns a record that stays valid until the next call. After a failure it is zeros. */
const void *pages_get(struct pages *pages, int64_t file, int64_t record);
void *pages_change(struct pages *pages, int64_t file, int64_t record);

bool pages_have_failed(const struct pages *pages);

/* Writes the changes, and frees the cache. Returns false if anything has failed. */
bool pages_close(struct pages *pages);

/* Frees the cache of files that nobody will read again. Returns as pages_close does. */
bool pages_abandon(struct pages *pages);

#endif
