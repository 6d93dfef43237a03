/* Text and numbers put straight into an output's room, where printf would take most of the time.
 * Each function returns the end of what it wrote. */
#ifndef EXPORT_DIGITS_H
#define EXPORT_DIGITS_H

#include <stdint.h>
#include <string.h>

static inline char *put_text(char *at, const char *text)
{
    return mempcpy(at, text, strlen(text));
}

static inline char *put_integer(char *at, uint64_t value)
{
    char *end = at + 1;
    for (uint64_t limit = 10; value >= limit && end < at + 19; limit *= 10) /* below 2^63 */
        end++;
    for (char *digit = end; digit > at; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}

#endif
