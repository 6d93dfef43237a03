/* Functions' symbols as people write them. */
#ifndef SYMBOLS_FUNCTION_NAME_H
#define SYMBOLS_FUNCTION_NAME_H

/* Ends the name of a parallel region's body. It stands alone if the symbol names no function. */
#define OPENMP_BODY " [OpenMP]"

/* Returns a new string: demangled, with no parameters, and without what the compiler has added to
 * tell its copies apart. Any text is safe. */
char *function_name_readable(const char *symbol);

#endif
