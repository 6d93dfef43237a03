#include "caliper/real.h"

struct binding caliper_binding = {.markers = {"", ""}};
