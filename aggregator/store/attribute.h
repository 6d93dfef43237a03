/* HDF5's attributes, and its ids and text. */
#ifndef STORE_ATTRIBUTE_H
#define STORE_ATTRIBUTE_H

#include <hdf5.h>

/* Closes an id of any kind; accepts the negative one of a call that failed. */
void hid_release(hid_t id);

/* Fixed-length UTF-8. Release it. */
hid_t text_type(size_t size);

/* Takes over `space`. */
int attribute_write(hid_t object, const char *name, hid_t type, hid_t space, const void *data);

int attribute_write_text(hid_t object, const char *name, const char *text);
int attribute_write_integer(hid_t object, const char *name, int64_t value);

/* Each returns -1 if the attribute is absent or of another type or shape. */
int attribute_read_text(hid_t object, const char *name, char *text, size_t size);
int attribute_read_integers(hid_t object, const char *name, int64_t *values, size_t count);

#endif
