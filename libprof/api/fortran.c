/* jobprof.h for Fortran, as external procedures: an underscore after the name, and the length of
 * each text after the other arguments. Every compiler on Linux calls so, and the module needs no
 * code. */
#include "annotations/recorder.h"
#include "journal/layout.h"

#include <stdio.h>
#include <string.h>

/* Compilers pass 32 or 64 bits. */
typedef unsigned text_length;

/* With a byte to spare, so that the library sees when a value is too long. */
struct text {
    char bytes[JOURNAL_NAME_MAX + 2];
};

static bool is_recording(void)
{
    return jobprof_private_recorder()->set != NULL;
}

static const char *trimmed(struct text *copy, const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    length = length < sizeof copy->bytes ? length : sizeof copy->bytes - 1;
    memcpy(copy->bytes, text, length);
    copy->bytes[length] = '\0';
    return copy->bytes;
}

#define OF_A_NAME(function)                                \
    void function##_(const char *name, text_length length) \
    {                                                      \
        struct text copy;                                  \
        if (is_recording())                                \
            function(trimmed(&copy, name, length));        \
    }
OF_A_NAME(jobprof_begin)
OF_A_NAME(jobprof_end)
OF_A_NAME(jobprof_loop_begin)
OF_A_NAME(jobprof_loop_end)
OF_A_NAME(jobprof_iteration_end)

void jobprof_iteration_begin_int64_(const char *loop, const int64_t *index, text_length length)
{
    struct text copy;
    if (is_recording())
        jobprof_iteration_begin(trimmed(&copy, loop, length), *index);
}

void jobprof_iteration_begin_(const char *loop, const int32_t *index, text_length length)
{
    jobprof_iteration_begin_int64_(loop, &(int64_t){*index}, length);
}

void jobprof_set_(const char *key, const char *value, text_length key_length,
                  text_length value_length)
{
    struct text key_copy, value_copy;
    if (is_recording())
        jobprof_set(trimmed(&key_copy, key, key_length), trimmed(&value_copy, value, value_length));
}

#define SETTER(kind, type, format, widest)                                                        \
    void jobprof_set_##kind##_(const char *key, const type *value, text_length length)            \
    {                                                                                             \
        char text[32];                                                                            \
        if (is_recording())                                                                       \
            jobprof_set_(key, text, length, snprintf(text, sizeof text, format, (widest)*value)); \
    }
SETTER(int32, int32_t, "%lld", long long)
SETTER(int64, int64_t, "%lld", long long)
SETTER(real32, float, "%.7g", double)
SETTER(real64, double, "%.15g", double)

void jobprof_work_(const double *flops, const double *bytes)
{
    jobprof_work(*flops, *bytes);
}

void jobprof_pause_(void)
{
    jobprof_pause();
}

void jobprof_resume_(void)
{
    jobprof_resume();
}
