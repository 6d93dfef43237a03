/* Calls on files. */
#include "model/source.h"

const struct source io_source = {0};
