#include "util/alloc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("jobprof: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
    return checked(strndup(text, most));
}

char *xvformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}

FILE *buffer_open(struct buffer *buffer)
{
    *buffer = (struct buffer){0};
    return buffer->stream = checked(open_memstream(&buffer->text, &buffer->size));
}

char *buffer_close(struct buffer *buffer)
{
    return checked(fclose(buffer->stream) == 0 ? buffer->text : NULL);
}
