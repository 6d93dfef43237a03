/* Lists of patterns and of ranges, as settings hold them. The library and the command both match
 * against them, so this needs libc alone and allocates nothing. */
#ifndef JOURNAL_FILTERS_H
#define JOURNAL_FILTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* The most that a list may take, with its NUL. */
enum {
    FILTER_BYTES = 4096
};

static inline int filter_letter(char letter, bool any_case)
{
    return any_case && letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* A pattern ends at a comma. `*` is any text, `?` any character, and a backslash makes the next
 * character plain. Only the last `*` is ever retried, so no pattern takes exponential time. */
static inline bool pattern_matches(const char *pattern, const char *name, bool any_case)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        const char *plain = pattern + (pattern[0] == '\\' && pattern[1]);
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == '?') {
            pattern++;
            while ((*++name & 0xc0) == 0x80)
                continue;
        } else if (*pattern != ',' &&
                   filter_letter(*plain, any_case) == filter_letter(*name, any_case)) {
            pattern = plain + 1;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern || *pattern == ',';
}

/* Returns the comma or the NUL that ends a list's first pattern. */
static inline const char *pattern_end(const char *list)
{
    while (*list && *list != ',')
        list += 1 + (list[0] == '\\' && list[1]);
    return list;
}

static inline bool patterns_match(const char *list, const char *name, bool any_case)
{
    while (*list) {
        if (pattern_matches(list, name, any_case))
            return true;
        list = pattern_end(list);
        list += *list == ',';
    }
    return false;
}

/* An empty `include` admits every name, and `exclude` has the last word. */
static inline bool patterns_admit(const char *include, const char *exclude, const char *name,
                                  bool any_case)
{
    return (!*include || patterns_match(include, name, any_case)) &&
           !patterns_match(exclude, name, any_case);
}

/* The list is "all", "none", or ranges such as "0,4-7,16-,0-1023:64". */
static inline bool ranges_contain(const char *list, int64_t number)
{
    if (*list == 'a')
        return true;
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        int64_t first = strtoll(list, &end, 10), last = first, stride = 1;
        if (*end == '-') {
            end++;
            last = *end >= '0' && *end <= '9' ? strtoll(end, &end, 10) : INT64_MAX;
        }
        if (*end == ':')
            stride = strtoll(end + 1, &end, 10);
        if (number >= first && number <= last && stride > 0 && (number - first) % stride == 0)
            return true;
    }
    return false;
}

/* The MPI calls that the library records, and then NULL. Only the command links this list. */
extern const char *const recorded_mpi_calls[];

#endif
