/* Regions, by name and by handle. jobprof.h has the contracts. */
#ifndef ANNOTATIONS_REGIONS_H
#define ANNOTATIONS_REGIONS_H

#include "jobprof.h"

void regions_begin(const char *name);
void regions_end(const char *name);

jobprof_handle regions_handle_for(const char *name);
void regions_begin_handle(jobprof_handle handle);
void regions_end_handle(jobprof_handle handle);

#endif
