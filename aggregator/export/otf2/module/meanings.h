/* What our regions and collectives are called in OTF2. */
#ifndef EXPORT_OTF2_MEANINGS_H
#define EXPORT_OTF2_MEANINGS_H

#include "export/otf2/archive.h"

#include <otf2/otf2.h>

int operation_of(const char *call, enum call_class class);
OTF2_RegionRole role_of(const struct archive_region *region);
OTF2_Paradigm paradigm_of(const struct archive_region *region);

#endif
