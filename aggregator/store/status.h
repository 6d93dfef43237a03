/* What came of reading a file. */
#ifndef STORE_STATUS_H
#define STORE_STATUS_H

#include <stdbool.h>

enum store_status {
    STORE_OK,
    STORE_MISSING,
    STORE_DAMAGED, /* or no HDF5 file at all: safe to replace with one that is rebuilt */
    STORE_REFUSED, /* somebody else's, unreadable or of an unreleased format: to be left alone */
    STORE_NEWER,   /* of a later format: also to be left alone */
};

static inline bool store_refuses(enum store_status status)
{
    return status == STORE_REFUSED || status == STORE_NEWER;
}

#endif
