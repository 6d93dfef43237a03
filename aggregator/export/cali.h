/* Each rank's call tree as Caliper's own .cali stream, for runtime-profile. */
#ifndef EXPORT_CALI_H
#define EXPORT_CALI_H

#include "export/format.h"

/* It writes all ranks of the first step, and has neither a check nor advice. */
extern const struct export_format cali_format;

#endif
