#include "openmp/gomp.h"

struct binding gomp_binding = {.markers = {"", ""}};
