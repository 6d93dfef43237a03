#include "util/secrets.h"

#include "util/secret_kinds.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MASK "***"
#define SPACES " \t\r\n"
#define QUOTES "\"'"

struct span {
    const char *start, *end;
};

/* One word of a command, or one value. It may hold a whole command of a shell's, or JSON. */
struct scan {
    const char *text;
    bool *is_hidden; /* for each byte */
    bool is_code;    /* so a space ends even a value that the text begins with */
    /* These pass from word to word. */
    const char *password_option; /* of the program that was named last */
    char *last_option;           /* the word before, unless it has a value of its own */
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.start);
}

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool span_is(struct span span, const char *text)
{
    return length_of(span) == strlen(text) && strncasecmp(span.start, text, strlen(text)) == 0;
}

static void hide(struct scan *scan, struct span span)
{
    memset(scan->is_hidden + (span.start - scan->text), true, length_of(span));
}

static const char *find_unescaped(const char *at, const char *ends)
{
    while (*at && !strchr(ends, *at))
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

/* A value within longer text: what is quoted, or else up to one of `ends`. */
static struct span value_at(const char *at, const char *ends)
{
    if (at[0] == '\\' && at[1] == '"') { /* JSON within a shell's quotes */
        const char *end = strstr(at + 2, "\\\"");
        return (struct span){at + 2, end ? end : at + strlen(at)};
    }
    if (is_one_of(*at, QUOTES))
        return (struct span){at + 1, find_unescaped(at + 1, (char[]){*at, '\0'})};
    const char *end = find_unescaped(at, ends);
    while (end > at && is_one_of(end[-1], QUOTES ";,})"))
        end--;
    return (struct span){at, end};
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || is_one_of(character, "_-.");
}

/* Hides the password of scheme://user:password@host, and returns where to go on. Passwords are
 * often not encoded, so they may hold any of / : @. */
static const char *scan_url(struct scan *scan, const char *user)
{
    const char *colon = user + strcspn(user, ":/?" SPACES);
    if (*colon != ':')
        return user;
    const char *next_url = strstr(colon, "://"), *end = colon + strcspn(colon, SPACES);
    const char *at_sign =
        memrchr(colon, '@', (size_t)((next_url && next_url < end ? next_url : end) - colon));
    size_t digits = strspn(colon + 1, "0123456789");
    if (!at_sign || (digits && is_one_of(colon[1 + digits], "/?"))) /* a port */
        return colon;
    hide(scan, (struct span){colon + 1, at_sign});
    return at_sign;
}

/* NAME=value, Name: value and "name": "value". */
static void scan_assignment(struct scan *scan, struct span name)
{
    char before = name.start > scan->text ? name.start[-1] : '\0';
    const char *after_quote = name.end + strspn(name.end, "\\" QUOTES);
    const char *sign = after_quote + strspn(after_quote, " ");
    if (!(*sign == '=' || (*sign == ':' && before != '/' && !is_one_of(sign[1], ":/"))))
        return;
    bool is_spaced = *sign == ':' || sign > name.end;
    const char *start = sign + 1 + (is_spaced ? strspn(sign + 1, " ") : 0);
    struct span value = value_at(start, is_one_of(before, "?&") ? "&" SPACES : SPACES);
    if (!before && !scan->is_code)
        value = (struct span){start, start + strlen(start)};
    else if (is_one_of(before, QUOTES) && after_quote == name.end && value.start == start)
        value.end = find_unescaped(start, (char[]){before, '\0'});
    if (is_named_secret(name.start, length_of(name), value.start, length_of(value)))
        hide(scan, value);
}

static bool looks_like_option(struct span word)
{
    return *word.start == '-' && (word.start[1] == '-' || length_of(word) <= 2);
}

/* --password value, Bearer value, and curl's -u name:value. */
static void scan_pair(struct scan *scan, struct span option, struct span value)
{
    if (!length_of(value) || looks_like_option(value))
        return;
    const char *colon = memchr(value.start, ':', length_of(value));
    if (scan->password_option && span_is(option, scan->password_option)) {
        hide(scan, value);
        scan->password_option = NULL;
    } else if (span_is(option, "-u") || span_is(option, "--user")) {
        if (colon && !isdigit((unsigned char)*value.start) && colon[1] != '/')
            hide(scan, (struct span){colon + 1, value.end});
    } else if (span_is(option, "bearer") ||
               (*option.start == '-' &&
                is_named_secret(option.start, length_of(option), value.start, length_of(value)))) {
        hide(scan, value);
    }
}

static void scan_name(struct scan *scan, struct span name)
{
    hide(scan, (struct span){name.start, name.start + known_token_length(name.start)});
    scan_assignment(scan, name);

    const char *option = scan->password_option, *next = name.end + strspn(name.end, QUOTES ",");
    if (option && *option == '-' && text_starts_with(name.start, option) &&
        !is_one_of(name.start[2], SPACES) && name.start[2]) { /* -pvalue */
        bool is_word = name.start == scan->text;
        hide(scan, is_word ? (struct span){name.start + 2, name.start + strlen(name.start)}
                           : value_at(name.start + 2, SPACES));
        scan->password_option = NULL;
    } else if (is_one_of(*next, SPACES) || (*next == '=' && span_is(name, "--user"))) {
        scan_pair(scan, name, value_at(next + 1 + strspn(next + 1, SPACES), SPACES));
    }
    option = password_option_of(name.start, length_of(name));
    if (option && !(scan->password_option && span_is(name, scan->password_option)))
        scan->password_option = option;
}

static char *with_masks(const struct scan *scan)
{
    struct buffer masked;
    FILE *out = buffer_open(&masked);
    for (size_t i = 0; scan->text[i]; i++)
        if (!scan->is_hidden[i])
            fputc(scan->text[i], out);
        else if (!i || !scan->is_hidden[i - 1])
            fputs(MASK, out);
    return buffer_close(&masked);
}

static char *mask(struct scan *scan, const char *text)
{
    const char *option = scan->last_option;
    scan->text = text;
    scan->is_hidden = xcalloc(strlen(text) + 1, sizeof *scan->is_hidden);
    scan->is_code = option && option[0] == '-' && option[1] != '-' && text_ends_with(option, "c");
    if (option)
        scan_pair(scan, (struct span){option, option + strlen(option)},
                  (struct span){text, text + strlen(text)});
    for (const char *at = text; *at;) {
        struct span name = {at, at};
        while (is_name_character(*name.end))
            name.end++;
        if (length_of(name))
            scan_name(scan, name);
        at = text_starts_with(name.end, "://") ? scan_url(scan, name.end + strlen("://"))
             : length_of(name)                 ? name.end
                                               : at + 1;
    }
    char *masked = with_masks(scan);
    free(scan->is_hidden);
    return masked;
}

void secrets_mask_value(const char *name, char **value)
{
    char *old = *value;
    *value = is_named_secret(name, strlen(name), old, strlen(old)) ? xstrdup(MASK)
                                                                   : mask(&(struct scan){0}, old);
    free(old);
}

void secrets_mask_words(struct names *words)
{
    struct scan scan = {0};
    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        words->items[i] = mask(&scan, word);
        free(scan.last_option);
        scan.last_option = strpbrk(word, "=" SPACES) ? NULL : xstrdup(word);
        free(word);
    }
    free(scan.last_option);
}
