/* Names of functions, from the symbol tables of the loaded objects' files. */
#ifndef CORE_LOADER_SYMBOLS_H
#define CORE_LOADER_SYMBOLS_H

#include "core/loader/elf_object.h"

/* Copies the symbol of the function that `code` lies in. Returns false if no table has it: the file
 * is stripped, or no longer what was loaded. Slow, and may change errno. The process is locked. */
bool symbols_name(const struct elf_object *object, const void *code, char *name, size_t size);

#endif
