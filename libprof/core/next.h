/* Finds the function that a wrapper stands in front of. Under glibc it takes no lock and no memory,
 * so a first call may come from malloc, from a signal handler or after a fork. */
#ifndef CORE_NEXT_H
#define CORE_NEXT_H

#include "core/loader/elf_object.h"

struct next {
    void *address;
    bool is_foreign; /* some library's own function, and no stand-in for libc's */
};

/* Never gives NULL. A program that probes for a function finds the wrapper, so one that libc lacks
 * is made up from a system call, or else fails with ENOSYS. Keeps errno. */
struct next next_find(const char *name);

/* Whether a library after this one has a function of that name. */
bool next_exists(const char *name);

/* Opens glibc itself, or returns false. */
bool next_open_libc(struct elf_object *libc);

#endif
