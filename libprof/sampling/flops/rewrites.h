/* Watches for code that changes after it was loaded, so that no thread runs a stale copy of it. */
#ifndef SAMPLING_FLOPS_REWRITES_H
#define SAMPLING_FLOPS_REWRITES_H

#include "core/loader/elf_object.h"
#include "sampling/translator/host.h"

/* Stands in front of the object's calls of mprotect and dlclose. */
void rewrites_redirect(const struct elf_object *object);

/* Whether the object has code that the kernel knows by its addresses. */
bool rewrites_forbid_copies(const struct elf_object *object);

/* Narrows `source` to what cannot change round `pc`. Returns false if nothing is left. Safe in a
 * signal handler. */
bool rewrites_leave_alone(uintptr_t pc, struct code_source *source);

#endif
