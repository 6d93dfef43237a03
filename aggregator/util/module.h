/* Optional parts of an installation, which are loaded only when a command needs them. */
#ifndef UTIL_MODULE_H
#define UTIL_MODULE_H

/* Loads a module such as "lib/jobprof/painter.so", and returns one of its symbols. On failure it
 * returns NULL, and `*reason` is the loader's words, or `if_absent` if there is no such file. */
const void *module_symbol(const char *module, const char *symbol, const char *if_absent,
                          const char **reason);

#endif
