/* Collects the steps of all profiles under a folder. It merges nothing, and writes nothing. */
#ifndef LAUNCH_SITE_SCAN_H
#define LAUNCH_SITE_SCAN_H

#include "analysis/site_steps.h"
#include "util/error.h"

/* Fills `all` with settled steps. Nothing inside the folder makes it fail. */
int site_scan(const char *folder, struct site_steps *all, struct error *error);

#endif
