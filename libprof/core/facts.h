/* Facts about the process that only the kernel knows. These functions may change errno. */
#ifndef CORE_FACTS_H
#define CORE_FACTS_H

#include "journal/layout.h"

#include <sys/resource.h>

/* Returns an `enum ticks_source`. */
unsigned facts_trusted_clock(void);

/* Fills in a new journal's command and CPUs, and marks its resources as not measured. */
void facts_describe(struct journal_header *header);

void facts_read_cpus(struct journal_header *header);

/* Safe in a signal handler. A figure that cannot be read keeps its last value. */
void facts_read_resources(struct journal_resources *resources);

/* For a child that could not read its own: takes what its parent got from wait4. */
void facts_take_usage(struct journal_header *header, const struct rusage *usage);

void facts_read_umask(struct journal_header *header);

#endif
