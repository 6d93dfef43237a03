/* Work that may crash or stall, done in a child that writes its answer. */
#ifndef UTIL_ANSWER_H
#define UTIL_ANSWER_H

#include <stdint.h>
#include <stdio.h>

/* Returns all that `work` wrote and a NUL; free it. Returns NULL if it did not finish by a time on
 * CLOCK_MONOTONIC, and the child is then killed. */
char *answer_from_child(void (*work)(FILE *out, void *context), void *context, int64_t deadline_ns,
                        size_t *size);

#endif
