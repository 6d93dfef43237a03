/* What the files of libjobprof-caliper share. */
#ifndef CALIPER_COMMON_H
#define CALIPER_COMMON_H

#include "annotations/recorder.h"

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* The order of the library's constructors. */
#define CONSTRUCT_FIRST 1000
#define CONSTRUCT_LAST 2000

/* libjobprof.so's. */
extern const struct jobprof_recorder *recorder __attribute__((visibility("hidden")));

/* One lock guards all that threads share, but for finding an attribute. It is recursive, and
 * unlocking gives errno back. */
void caliper_lock(void);
void caliper_unlock(void);

/* Writes a line to stderr, with "jobprof: " before it. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns a new string, or NULL. */
char *format_text(const char *format, ...) PRINTF_LIKE(1, 2);

/* A list of strings that ends with NULL. Start it as zeros. */
struct texts {
    char **items;
    size_t count;
    bool is_short; /* memory ran out */
};

/* Takes over `text`, which may be NULL for a lack of memory. */
void texts_add(struct texts *texts, char *text);
void texts_destroy(struct texts *texts);

#endif
