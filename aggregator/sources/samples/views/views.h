/* Sampled call paths in the reports. */
#ifndef SOURCES_SAMPLES_VIEWS_VIEWS_H
#define SOURCES_SAMPLES_VIEWS_VIEWS_H

#include "view/source.h"

extern const struct source_views samples_views;

void put_samples_in_page(json_t *details, struct sheet *sheet);

#endif
