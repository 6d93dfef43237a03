/* What card.js draws beyond the tables: the totals, the causes, and who waits for whom. */
#ifndef SOURCES_WAITS_VIEWS_PAGE_H
#define SOURCES_WAITS_VIEWS_PAGE_H

#include "view/sheet.h"

#include <jansson.h>

/* As `page` of view/source.h. */
void waits_put_in_page(json_t *details, struct sheet *sheet);

#endif
