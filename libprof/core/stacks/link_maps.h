/* Finds a loaded object in the loader's list, as a debugger does. Unlike dl_iterate_phdr, it takes
 * no lock, and so is safe in a signal handler and inside the loader. */
#ifndef CORE_STACKS_LINK_MAPS_H
#define CORE_STACKS_LINK_MAPS_H

#include "core/loader/elf_object.h"
#include "core/stacks/peek.h"

/* Opens the object that holds `address`, which the caller knows to stay loaded; or returns false.
 * Its `symbols` may be NULL. May change errno. */
bool link_maps_open_at(struct peeker *peeker, uintptr_t address, struct elf_object *object);

#endif
