#include "core/naps.h"

__thread struct naps naps;
