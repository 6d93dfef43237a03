/* Whether the calling thread is loading code, and which. */
#ifndef CORE_STACKS_LOADING_H
#define CORE_STACKS_LOADING_H

#include <stdbool.h>

enum {
    LOADED_NAME_BYTES = 64
};

/* Each is "" where there is none, and is cut to fit. */
struct loading {
    char outer_module[LOADED_NAME_BYTES]; /* what the program's own `import` asked for */
    char inner_module[LOADED_NAME_BYTES]; /* what that has come to import by now */
    char library[LOADED_NAME_BYTES];      /* the file whose constructor the loader is running */
};

/* Returns whether any is set. It is safe in a signal handler, keeps errno, and costs a walk of the
 * stack: core/stacks/thinning.h says when one can be afforded. */
bool loading_find(struct loading *loading);

#endif
