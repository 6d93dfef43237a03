/* The program's calls of libc that the sampler must know of: those that set handlers and stacks for
 * signals, start threads or lock memory. They are redirected in each object's imports, so only a
 * sampled process pays. */
#ifndef SAMPLING_LIBC_CALLS_H
#define SAMPLING_LIBC_CALLS_H

#include "core/loader/elf_object.h"

/* Whether an object other than libc stands in front of the functions that set handlers. */
bool libc_calls_are_wrapped_by(const struct elf_object *object);

/* Finds libc's own functions, or returns false. */
bool libc_calls_start(void);

void libc_calls_redirect(const struct elf_object *object);

#endif
