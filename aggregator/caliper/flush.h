/* The output of one of Caliper's configs, for a process that is flushing it. */
#ifndef CALIPER_FLUSH_H
#define CALIPER_FLUSH_H

#include "util/error.h"

/* Seals the process's excerpt. If that completes the set, writes the output for all. */
int flush_run(char *const *words, struct error *error);

#endif
