/* Rooflines in the reports. */
#ifndef SOURCES_ROOFLINE_VIEWS_VIEWS_H
#define SOURCES_ROOFLINE_VIEWS_VIEWS_H

#include "view/source.h"

extern const struct source_views roofline_views;

void put_roofline_in_page(json_t *details, struct sheet *sheet);

#endif
