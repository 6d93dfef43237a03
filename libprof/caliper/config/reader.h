/* Reads the words and brackets of Caliper's config strings. White space between them is skipped. */
#ifndef CALIPER_CONFIG_READER_H
#define CALIPER_CONFIG_READER_H

#include "caliper/common.h"

enum {
    ERROR_BYTES = 512
};

/* Start it as {text}. After the first error, nothing more is read. */
struct reader {
    const char *at;
    char error[ERROR_BYTES];
};

/* Both return false. The second adds the text that was about to be read. */
bool reader_fail(struct reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
bool reader_fail_here(struct reader *reader, const char *what);

/* Takes the character if it comes next. '\0' stands for the end. */
bool reader_take(struct reader *reader, char wanted);

/* A word ends at white space or one of `separators`. Double quotes protect those, and a backslash
 * any one character. Returns a new string, which may be empty; or NULL after an error. */
char *reader_word(struct reader *reader, const char *separators);

/* Reads "=word" or "(text)" after `key`, and returns the word or the text as it stands, likewise.
 */
char *reader_value(struct reader *reader, const char *key);

#endif
