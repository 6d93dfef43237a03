/* What the unit tests share: cmocka, seeded random numbers, and a folder to work in. */
#ifndef UNIT_H
#define UNIT_H

#include "util/files.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Both we and cmocka have one. */
#undef fail
#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(actual, expected, tolerance)                                  \
    do {                                                                          \
        if (!(fabs((double)(actual) - (double)(expected)) <= (tolerance)))        \
            fail_msg("%.12g is not %.12g", (double)(actual), (double)(expected)); \
    } while (0)

/* Compares text that the caller was to free, and frees it. */
static inline void assert_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

/* The same sequence in every run. */
static inline uint64_t random_below(uint64_t limit)
{
    static uint64_t bits = UINT64_C(0x2545f4914f6cdd1d);
    bits ^= bits << 13;
    bits ^= bits >> 7;
    bits ^= bits << 17;
    return bits % limit;
}

static inline void random_bytes(char *text, size_t size)
{
    size_t length = random_below(size);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(1 + random_below(255));
    text[length] = '\0';
}

/* Returns a new folder, in a buffer that the next call reuses. Remove it with folder_remove. */
static inline const char *scratch_folder(void)
{
    static char path[32];
    snprintf(path, sizeof path, "/tmp/jobprof-unit.XXXXXX");
    assert_non_null(mkdtemp(path));
    return path;
}

#endif
