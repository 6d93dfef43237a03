#include "doctor/checkup.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>

void checkup_say(struct checkup *checkup, enum grade grade, const char *format, ...)
{
    static const char *const labels[GRADE_COUNT] = {"ok", "note", "warning", "PROBLEM"};
    va_list arguments;
    va_start(arguments, format);
    char *raw = xvformat(format, arguments);
    va_end(arguments);
    char *sentence = text_printable(raw);
    printf("%-9s%s\n", labels[grade], sentence);
    checkup->counts[grade]++;
    free(sentence);
    free(raw);
}
