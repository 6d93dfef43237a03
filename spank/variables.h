/* Changes to an environment, made the same way by the plugin and by `jobprof run`:
 *
 *   NAME=value    sets it            NAME+=item     appends to a list such as LD_PRELOAD
 *   NAME          unsets it          NAME-=ending   removes the items of that list that end so
 *   NAME?=value   sets it, unless it names another tool: it is unset, empty or "none"
 *
 * Lists are changed and not set, since other plugins may have added to them meanwhile. */
#ifndef SPANK_VARIABLES_H
#define SPANK_VARIABLES_H

struct variables {
    const char *(*get)(void *context, const char *name);
    void (*set)(void *context, const char *name, const char *value); /* NULL unsets */
    void *context;
};

/* Those of this process. */
extern const struct variables own_variables;

/* Does nothing when out of memory. */
void variables_change(const struct variables *variables, const char *change);

/* Takes out the library and the modules of an enclosing step, from any installation. */
void variables_unload(const struct variables *variables);

#endif
