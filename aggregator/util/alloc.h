/* Allocation that cannot fail. The command owns its process, so running out of memory ends it with
 * a message and status 1; journals and files are only ever replaced by finished ones. */
#ifndef UTIL_ALLOC_H
#define UTIL_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define LENGTH_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))
/* An empty array may be NULL, to which C lets nothing be added, not even 0. */
#define END_OF(array, count) ((count) ? (array) + (count) : (array))

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t most) __attribute__((returns_nonnull));
char *xvformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0)
    __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Text built with stdio. `text` and `size` are valid after buffer_close, which returns the text. */
struct buffer {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *buffer_open(struct buffer *buffer);
char *buffer_close(struct buffer *buffer) __attribute__((returns_nonnull));

#endif
