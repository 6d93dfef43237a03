/* Tables as bytes, for another process of the same executable or for a scratch file. */
#ifndef CREW_PACK_H
#define CREW_PACK_H

#include "model/profile.h"

struct bytes {
    char *data;
    size_t size, capacity;
};

void bytes_add(struct bytes *bytes, const void *data, size_t size);

/* Leaves them empty and usable. */
void bytes_clear(struct bytes *bytes);

/* Each appends to `bytes`. */
void table_pack(const struct table *table, struct bytes *bytes);
void step_pack(const struct profile *step, struct bytes *bytes);

/* Each appends to tables, and returns where the next bytes begin. */
const char *table_unpack(const char *data, struct table *table);
const char *step_unpack(const char *data, struct profile *step);

#endif
