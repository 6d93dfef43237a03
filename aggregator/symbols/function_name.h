/* Functions' symbols as people write them. */
#ifndef SYMBOLS_FUNCTION_NAME_H
#define SYMBOLS_FUNCTION_NAME_H

#include <stdint.h>

enum {
    /* Code with neither symbols nor call frame information is told apart by so many bytes. */
    NAMELESS_BYTES = 4096
};

/* Ends the name of a parallel region's body. It stands alone if the symbol names no function. */
#define OPENMP_BODY " [OpenMP]"

/* Returns a new string: demangled, with no parameters, and without what the compiler has added to
 * tell its copies apart. Any text is safe. */
char *function_name_readable(const char *symbol);

/* For one that has no symbol. `entry` is its first address, or 0, and `place` lies in it. */
char *function_name_by_offset(const char *module, uint32_t entry, uint32_t place);

#endif
