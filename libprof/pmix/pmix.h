/* Times the PMIx client calls that wire a job up, and takes the rank's identity from them. */
#ifndef PMIX_PMIX_H
#define PMIX_PMIX_H

#include "core/loader/binding.h"

extern struct binding pmix_binding;

#endif
