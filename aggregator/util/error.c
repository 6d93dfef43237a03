#include "util/error.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void tell_user(const char *format, ...)
{
    char sentence[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    char *line = text_printable(sentence);
    fprintf(stderr, "jobprof: %s\n", line);
    free(line);
}
