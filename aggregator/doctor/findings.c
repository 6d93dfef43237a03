#include "doctor/findings.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>

void finding(struct findings *findings, enum verdict verdict, const char *format, ...)
{
    static const char *const labels[VERDICT_COUNT] = {"ok", "note", "warning", "PROBLEM"};
    va_list arguments;
    va_start(arguments, format);
    char *raw = xvformat(format, arguments);
    va_end(arguments);
    char *sentence = text_printable(raw);
    printf("%-9s%s\n", labels[verdict], sentence);
    findings->counts[verdict]++;
    free(sentence);
    free(raw);
}
