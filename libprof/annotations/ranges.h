/* Other tools' ranges and marks, as regions.
 *
 * A domain is NULL or a text that lasts, and is known by its address. Unless it is empty, it goes
 * before the name with a colon. Names are copied, and may be NULL. What begins inside an MPI, PMIx
 * or GPU call is that library's own business, and is not recorded. Nothing here changes errno. */
#ifndef ANNOTATIONS_RANGES_H
#define ANNOTATIONS_RANGES_H

#include <stdint.h>

/* Each thread has a stack for each domain. Both return the range's level on it, from 0, whether or
 * not it is recorded, or -1 if there is none. */
int ranges_push(const char *domain, const char *name);
int ranges_pop(const char *domain);

/* As ranges_push, for a name that holds mangled symbols. seal/region_names.h says how they end up.
 */
int ranges_push_symbol(const char *domain, const char *name);

/* These ranges may overlap, and end on any thread. An id is never 0. */
uint64_t ranges_start(const char *domain, const char *name);
void ranges_end(uint64_t id);

/* Counts a visit of no length. */
void ranges_mark(const char *domain, const char *name);

#endif
