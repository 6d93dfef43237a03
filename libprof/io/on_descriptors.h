/* Calls on a descriptor that move no bytes, and those that make or close descriptors. calls.h has
 * the handlers. */
#ifndef IO_ON_DESCRIPTORS_H
#define IO_ON_DESCRIPTORS_H

#include "io/calls.h"

/* Returns the descriptor of the call's handle, or -1. */
int io_descriptor_of(const struct io_call *call, word handle);

/* As io_on_descriptor, for a call whose descriptor is that one. */
word io_on_this_descriptor(const struct io_request *r, int fd);

#endif
