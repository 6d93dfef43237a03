/* What reports show of the split beyond a step's and a rank's: that of regions, and over time. */
#ifndef SOURCES_SPLIT_VIEWS_VIEWS_H
#define SOURCES_SPLIT_VIEWS_VIEWS_H

#include "view/source.h"

extern const struct source_views split_views;

#endif
