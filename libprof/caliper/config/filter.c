#include "caliper/config/filter.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum kind {
    MATCH,
    STARTSWITH,
    REGEX,
    KIND_COUNT
};

struct pattern {
    enum kind kind;
    char *text;
    regex_t regex;
    struct pattern *next;
};

/* Caliper's are ECMAScript's. POSIX would take these for something else, and say nothing. */
static bool is_only_ecmascript(const char *regex)
{
    return strstr(regex, "\\d") || strstr(regex, "\\D") || strstr(regex, "(?");
}

/* Takes over `text`. */
static void add(struct name_filter *filter, enum kind kind, char *text, struct reader *reader)
{
    struct pattern *pattern = text && *text ? calloc(1, sizeof *pattern) : NULL;
    if (pattern && kind == REGEX &&
        (is_only_ecmascript(text) || regcomp(&pattern->regex, text, REG_EXTENDED) != 0)) {
        reader_fail(reader, "\"%s\" is not a POSIX extended regular expression", text);
        free(pattern);
        pattern = NULL;
    }
    if (!pattern) {
        free(text);
        return;
    }
    pattern->kind = kind;
    pattern->text = text;
    pattern->next = filter->patterns;
    filter->patterns = pattern;
}

bool filter_read(struct name_filter *filter, struct reader *reader)
{
    static const char *const functions[KIND_COUNT] = {"match", "startswith", "regex"};
    do {
        char *word = reader_word(reader, ",()");
        enum kind kind = MATCH;
        while (word && kind < KIND_COUNT && strcmp(word, functions[kind]) != 0)
            kind++;
        if (!word || kind == KIND_COUNT || !reader_take(reader, '(')) {
            add(filter, MATCH, word, reader);
            continue;
        }
        free(word);
        do
            add(filter, kind, reader_word(reader, ",()"), reader);
        while (reader_take(reader, ','));
        if (!reader_take(reader, ')'))
            return reader_fail(reader, "in %s(): missing ')'", functions[kind]);
    } while (reader_take(reader, ','));
    return reader_take(reader, '\0') || reader_fail_here(reader, "Expected ','");
}

static bool matches(const struct pattern *pattern, const char *name)
{
    regmatch_t found;
    if (pattern->kind == REGEX)
        return regexec(&pattern->regex, name, 1, &found, 0) == 0 && found.rm_so == 0 &&
               !name[found.rm_eo];
    size_t length = strlen(pattern->text);
    return strncmp(name, pattern->text, length) == 0 &&
           (pattern->kind == STARTSWITH || !name[length]);
}

bool filter_matches(const struct name_filter *filter, const char *name)
{
    const struct pattern *pattern = filter->patterns;
    while (pattern && !matches(pattern, name))
        pattern = pattern->next;
    return pattern != NULL;
}

void filter_destroy(struct name_filter *filter)
{
    for (struct pattern *pattern; (pattern = filter->patterns); free(pattern)) {
        filter->patterns = pattern->next;
        if (pattern->kind == REGEX)
            regfree(&pattern->regex);
        free(pattern->text);
    }
}
