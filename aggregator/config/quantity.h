/* Numbers with units, as people write them: "64MiB", "10 s", "25%". */
#ifndef CONFIG_QUANTITY_H
#define CONFIG_QUANTITY_H

#include "util/error.h"

enum quantity {
    QUANTITY_COUNT,
    QUANTITY_SIZE,     /* in bytes */
    QUANTITY_DURATION, /* in seconds */
    QUANTITY_FRACTION,
    QUANTITY_FINE_DURATION, /* in seconds, kept to the microsecond; only for reading */
};

/* Gives a number that is finite and not negative. */
int quantity_parse(enum quantity kind, const char *text, double *value, struct error *error);

/* Returns the shortest spelling that quantity_parse reads as the same value. */
char *quantity_text(enum quantity kind, double value);

#endif
