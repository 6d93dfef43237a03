/* What each thread does with its time: running, waiting for a CPU, or asleep. */
#include "model/source.h"

const struct source split_source = {0};
