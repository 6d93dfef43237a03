#include "seal/region_names.h"

#include "util/alloc.h"

char *region_name_readable(const char *name)
{
    return xstrdup(name);
}
