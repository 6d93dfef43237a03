/* Collects the steps of all profiles under a folder. It merges nothing, and writes nothing. */
#ifndef SITE_SCAN_H
#define SITE_SCAN_H

#include "site/steps.h"
#include "util/error.h"

/* Fills `all` with settled steps. Nothing inside the folder makes it fail. */
int site_scan(const char *folder, struct site_steps *all, struct error *error);

#endif
