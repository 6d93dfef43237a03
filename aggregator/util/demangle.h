/* C++ names as people write them. */
#ifndef UTIL_DEMANGLE_H
#define UTIL_DEMANGLE_H

/* Returns a new string: `name` demangled, or as it is if it is no mangled name. */
char *demangle(const char *name);

#endif
