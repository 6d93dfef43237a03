#include "util/error.h"

#include "protocol.h"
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

static enum audience listening;

void tell_to(enum audience audience)
{
    listening = audience;
}

void tell_user(const char *format, ...)
{
    char sentence[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    char *line = text_printable(sentence);
    if (listening != AUDIENCE_NOBODY)
        fprintf(stderr, "%sjobprof: %s\n", listening == AUDIENCE_LOG ? LOG_MARK : "", line);
    free(line);
}
