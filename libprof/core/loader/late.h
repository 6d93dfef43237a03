/* For a library that the program has loaded itself, through libjobprof.so. It then comes after
 * libc, so what it means to stand in front of must be redirected by hand. */
#ifndef CORE_LOADER_LATE_H
#define CORE_LOADER_LATE_H

/* Redirects the imports of the objects that have been loaded since the last call. The library's
 * `exec`, `wait` and `_exit` are left out: its children do not inherit it. */
void late_redirect_imports(void);

/* Has one source's functions redirected too, in all objects. `further` returns NULL for others. */
void late_redirect_also(void *(*further)(const char *name));

#endif
