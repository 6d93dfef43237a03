/* Users' text: any bytes at all, made fit for a terminal or for JSON. Callers free the results. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include "util/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* Returns `text` with U+FFFD in place of each byte that is not part of valid UTF-8. */
char *text_valid_utf8(const char *text);

/* Returns `text` with control characters, direction overrides and invalid bytes spelt as \xNN. */
char *text_printable(const char *text);

/* Returns how many bytes of printable `text` fit in `columns`, and their width in `*width`. */
size_t text_fit(const char *text, size_t columns, size_t *width);

/* Returns printable `text` exactly `columns` wide: padded, or cut short with "...". */
char *text_cell(const char *text, size_t columns);

/* Returns `text` as one word of a shell command. */
char *text_shell_word(const char *text);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* Cuts the white space off both ends, in place, and returns where the text now starts. */
char *text_trim(char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Returns how many of its first bytes fit in `most` without cutting a character. */
size_t text_whole_bytes(const char *text, size_t most);

/* Returns whether all of `text` is a decimal integer. */
bool text_to_integer(const char *text, int64_t *value);

/* FNV-1a. Names in a profile's folder depend on it, so it must not change. */
uint64_t text_hash(const char *text);

/* Returns the index of the word that `text` is most likely a slip for, or -1 if none is near. */
int text_nearest(const char *text, const char *const *words, size_t count);

/* Returns ascending numbers as "0-3,7". After `most_runs` runs it ends with ",...". */
char *text_ranges(const int64_t *numbers, size_t count, size_t most_runs);

/* Returns printable `text`, cut to fit but not padded. */
char *text_shortened(const char *text, size_t columns);

/* Prints a line of such text. */
void print_shortened(FILE *out, size_t columns, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
