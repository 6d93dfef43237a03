/* Where in the program its calls are made. */
#include "model/source.h"

const struct source sites_source = {0};
