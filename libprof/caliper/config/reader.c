#include "caliper/config/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\n\v\f\r"

enum {
    CONTEXT_BYTES = 16
};

bool reader_fail(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*reader->error)
        vsnprintf(reader->error, sizeof reader->error, format, arguments);
    va_end(arguments);
    return false;
}

bool reader_fail_here(struct reader *reader, const char *what)
{
    return reader_fail(reader, "%s%s%.*s%s", what, *reader->at ? " at " : "", CONTEXT_BYTES,
                       reader->at, strlen(reader->at) > CONTEXT_BYTES ? "..." : "");
}

bool reader_take(struct reader *reader, char wanted)
{
    reader->at += strspn(reader->at, SPACE);
    if (*reader->error || *reader->at != wanted)
        return false;
    reader->at += wanted != '\0';
    return true;
}

static char *room_for_rest(struct reader *reader)
{
    char *room = *reader->error ? NULL : calloc(strlen(reader->at) + 1, 1);
    if (!room)
        reader_fail(reader, "Out of memory");
    return room;
}

char *reader_word(struct reader *reader, const char *separators)
{
    char *word = room_for_rest(reader), *end = word;
    bool is_quoted = false;
    for (reader->at += strspn(reader->at, SPACE); word && *reader->at; reader->at++) {
        char c = *reader->at;
        if (c == '"')
            is_quoted = !is_quoted;
        else if (c == '\\' && reader->at[1])
            *end++ = *++reader->at;
        else if (!is_quoted && (strchr(SPACE, c) || strchr(separators, c)))
            break;
        else if (c != '\\')
            *end++ = c;
    }
    return word;
}

/* Up to the bracket that closes the one just taken. */
static char *read_bracketed(struct reader *reader)
{
    char *text = room_for_rest(reader), *end = text;
    bool is_quoted = false;
    for (int depth = 1; text && *reader->at; *end++ = *reader->at++) {
        char c = *reader->at;
        if (c == '\\' && reader->at[1])
            *end++ = *reader->at++;
        else if (c == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && (depth += (c == '(') - (c == ')')) == 0)
            break;
    }
    return text;
}

char *reader_value(struct reader *reader, const char *key)
{
    char *value;
    if (reader_take(reader, '=')) {
        if ((value = reader_word(reader, ",=()")) && !*value)
            reader_fail(reader, "Expected value after \"%s=\"", key);
    } else if (reader_take(reader, '(')) {
        if ((value = read_bracketed(reader)) && !reader_take(reader, ')'))
            reader_fail(reader, "Missing ')' after \"%s\"(", key);
    } else {
        value = room_for_rest(reader);
    }
    if (!*reader->error)
        return value;
    free(value);
    return NULL;
}
