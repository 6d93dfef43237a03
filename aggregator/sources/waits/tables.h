/* The tables of wait states. docs/file-format.md says what each column means. */
#ifndef SOURCES_WAITS_TABLES_H
#define SOURCES_WAITS_TABLES_H

#include "model/profile.h"
#include "sources/waits/found.h"

DECLARE_SOURCE(waits);

extern const struct comparison waits_comparison;

/* Puts what was found into the rank's tables, from which it is merged as any other figure is. */
void waits_store(struct profile *rank, const struct found *found);

#endif
