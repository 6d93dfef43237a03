/* OpenMP in the reports: the efficiencies, the parallel regions and their threads. */
#ifndef SOURCES_OPENMP_VIEWS_H
#define SOURCES_OPENMP_VIEWS_H

#include "view/source.h"

extern const struct source_views openmp_views;

#endif
