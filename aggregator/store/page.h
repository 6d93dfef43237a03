/* The report.html in a profile's folder. */
#ifndef STORE_PAGE_H
#define STORE_PAGE_H

#include <stdbool.h>

#define PAGE_FILE "report.html"

/* Other tools write a report.html too. Ours have this near their start, from web/page.html. */
#define PAGE_LABEL "<meta name=\"generator\" content=\"jobprof\">"

/* Removes the folder's page, if it has one. Returns false if the name is taken by something that is
 * not ours to remove. */
bool page_remove(const char *folder);

#endif
