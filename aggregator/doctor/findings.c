#include "doctor/findings.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>

void finding(struct findings *findings, enum verdict verdict, const char *format, ...)
{
    static const char *const labels[VERDICT_COUNT] = {"ok", "note", "warning", "PROBLEM"};
    struct buffer buffer;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(buffer_open(&buffer), format, arguments);
    va_end(arguments);
    char *sentence = text_printable(buffer_close(&buffer));
    printf("%-9s%s\n", labels[verdict], sentence);
    findings->counts[verdict]++;
    free(sentence);
    free(buffer.text);
}
