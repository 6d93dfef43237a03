/* C++ names as people write them. */
#ifndef UTIL_DEMANGLE_H
#define UTIL_DEMANGLE_H

/* Returns a new string: `name` demangled, or as it is if it is no mangled name. One that cannot be
 * demangled in full, as when it was cut short, gives its leading name and a hash of it all:
 * "solver::step<...> [5c0ffee5]". Not for several threads at once.
 *
 * The first mangled name starts a child process, which lasts until exit. */
char *demangle(const char *name);

#endif
