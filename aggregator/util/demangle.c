#include "util/demangle.h"

#include "util/alloc.h"

char *demangle(const char *name)
{
    return xstrdup(name);
}
