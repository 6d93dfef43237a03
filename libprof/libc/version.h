/* The C library of the process, which may be older than the one that jobprof was built on. */
#ifndef LIBC_VERSION_H
#define LIBC_VERSION_H

#include <gnu/libc-version.h>
#include <stdbool.h>
#include <stddef.h>

#pragma weak gnu_get_libc_version

/* Returns the version of glibc, such as "2.17", or NULL under another C library. */
static inline const char *libc_version(void)
{
    return gnu_get_libc_version ? gnu_get_libc_version() : NULL;
}

/* Whether this is glibc 2.28 or later. Under any other, the library only passes calls on, and
 * functions that came after glibc 2.4 may be null. */
static inline bool libc_is_supported(void)
{
    const char *version = libc_version();
    if (!version || version[0] != '2')
        return version != NULL;
    int minor = 0;
    for (const char *digit = version + 2; *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (*digit - '0');
    return minor >= 28;
}

#endif
