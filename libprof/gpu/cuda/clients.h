/* The preloaded library's part of the CUDA back end. CUPTI serves one client, and a profiler inside
 * the program must be that one. So this stands in front of the calls by which a client starts. */
#ifndef CUDA_CLIENTS_H
#define CUDA_CLIENTS_H

#include "core/loader/binding.h"

extern struct binding cupti_binding;

/* The `borrow_cupti` of gpu/host.h. */
bool clients_lend_cupti(void (*start)(void), void (*give_way)(void));

#endif
