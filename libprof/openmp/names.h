/* The names of parallel regions: "omp:" and the function that they are written in. */
#ifndef OPENMP_NAMES_H
#define OPENMP_NAMES_H

#include "journal/layout.h"

#define OPENMP_PREFIX "omp:"

/* `body` is the function that the compiler made of the region, or NULL if the runtime does not
 * tell. `caller` is where the runtime returns to. Slow. */
void openmp_name(const void *body, const void *caller, char name[JOURNAL_NAME_MAX + 1]);

#endif
