/* Resource series in the reports: each rank's bins, and their spread over the ranks. */
#ifndef SOURCES_SERIES_VIEWS_H
#define SOURCES_SERIES_VIEWS_H

#include "view/source.h"

extern const struct source_views series_views;

#endif
