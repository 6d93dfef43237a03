/* Demangled names of kernels, made short enough to read and kept different from each other. */
#ifndef VIEW_KERNEL_NAMES_H
#define VIEW_KERNEL_NAMES_H

#include <stddef.h>

/* Stores in `shortened` a printable name of at most `columns` for each of a few `names`. No two are
 * alike. `columns` is 24 or more. The caller frees each. */
void kernel_names_shorten(const char *const *names, size_t count, size_t columns, char **shortened);

#endif
