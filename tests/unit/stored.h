/* Puts a profile into a file of its own. */
#ifndef STORED_H
#define STORED_H

#include "store/file.h"
#include "unit.h"

static inline void store_alone(const char *path, enum file_kind kind, const struct profile *profile)
{
    struct error error;
    struct store_writer *writer = store_create(path, kind);
    store_add(writer, profile);
    assert_int_equal(store_commit(writer, &error), 0);
}

#endif
