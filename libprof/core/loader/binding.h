/* Puts wrappers in front of a library's functions once that library is loaded.
 *
 * The wrappers are not exported. The library's own symbol table is pointed at them instead, so a
 * function that it lacks never appears to exist, and the scope that it was loaded with, dlsym and
 * other interposing tools make no difference. */
#ifndef CORE_LOADER_BINDING_H
#define CORE_LOADER_BINDING_H

#include "core/loader/elf_object.h"

enum {
    BINDING_MOST_COPIES = 4
};

struct binding {
    /* The library defines both, and a tool that wraps it does not. The first is redirected. */
    const char *markers[2];
    const char *prefixes[2]; /* the first four bytes of every name that is redirected */
    /* Calls binding_redirect for each function. `program` holds copies of library variables. */
    void (*attach)(const struct elf_object *library, const struct elf_object *program);
    unsigned further_copies; /* how many more libraries `attach` can serve at the same time */
    unsigned gap;            /* counted when one cannot be bound; if 0, GAP_LIBRARY_UNBOUND */
    bool records_nothing;    /* so none is counted */

    bool still_loaded[BINDING_MOST_COPIES]; /* during a scan */
    const void *bound[BINDING_MOST_COPIES]; /* each copy's program headers, while it is loaded */
};

/* Binds whichever of the libraries have been loaded since the last call. The loader's lock must be
 * held, or the process have one thread. May change errno. */
void binding_scan(struct binding *const *bindings, size_t count);

/* Changes when a scan finds that objects were unloaded, so that others may have their addresses. */
extern unsigned binding_generation __attribute__((visibility("hidden")));

/* For `attach`: which of the binding's copies the library is. */
unsigned binding_copy_of(const struct binding *binding, const struct elf_object *library);

/* For `attach`: points the function `name` at `wrapper`, if the library has it. Unless `*original`
 * is set already, it first becomes the function's true address. */
void binding_redirect(const struct elf_object *library, const char *name, void *wrapper,
                      void **original);

#endif
