/* What a stored warning says is absent from a profile. */
#ifndef ANALYSIS_LOSSES_H
#define ANALYSIS_LOSSES_H

#include "config/features.h"

/* Returns the features of which some records are missing, or 0. */
unsigned warning_losses(const char *warning);

#endif
