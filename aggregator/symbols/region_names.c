#include "symbols/region_names.h"

#include "journal/layout.h"
#include "util/alloc.h"
#include "util/cxx_name.h"
#include "util/demangle.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define TYPE_PREFIX "_ZTS"
#define TYPE_PHRASE "typeinfo name for "

static size_t word_length(const char *text)
{
    size_t length = 0;
    for (char c; (c = text[length]); length++)
        if (!isalnum((unsigned char)c) && !(c & 0x80) && !strchr("_$.", c))
            break;
    return length;
}

/* A runtime can only guess whether a label is a type, so one that is none loses just the prefix. */
static void write_type(FILE *out, const char *symbol, bool was_cut)
{
    const char *type = symbol + strlen(TYPE_PREFIX);
    char *plain = demangle(symbol);
    if (text_starts_with(plain, TYPE_PHRASE)) {
        fputs(plain + strlen(TYPE_PHRASE), out);
    } else if (was_cut) {
        /* A class is mangled as a variable is, whose start can still be read. */
        char *variable = xformat("_Z%s", type), *start = demangle(variable);
        fputs(strcmp(start, variable) == 0 ? type : start, out);
        free(start);
        free(variable);
    } else {
        fputs(type, out);
    }
    free(plain);
}

static void write_function(FILE *out, const char *symbol)
{
    char *plain = demangle(symbol);
    size_t start, end;
    cxx_name_find_core(plain, &start, &end);
    fprintf(out, "%.*s", (int)(end - start), plain + start);
    /* A hash or a clone's number, which tells it from others. */
    const char *tag = text_ends_with(plain, "]") ? strstr(plain + end, " [") : NULL;
    fputs(tag ? tag : "", out);
    free(plain);
}

/* Frees `text`. */
static char *cut(char *text)
{
    if (strlen(text) <= JOURNAL_NAME_MAX)
        return text;
    int length = (int)text_whole_bytes(text, JOURNAL_NAME_MAX - strlen("... [01234567]"));
    uint64_t hash = text_hash(text);
    char *start = xformat("%.*s... [%08" PRIx32 "]", length, text, (uint32_t)(hash ^ hash >> 32));
    free(text);
    return start;
}

char *region_name_readable(const char *name)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    bool is_full = strlen(name) >= JOURNAL_NAME_MAX;
    while (*name) {
        size_t length = word_length(name);
        char *word = xstrndup(name, length ? length : 1);
        if (text_starts_with(word, TYPE_PREFIX) && length > strlen(TYPE_PREFIX))
            write_type(out, word, is_full && !name[length]);
        else if (text_starts_with(word, "_Z"))
            write_function(out, word);
        else
            fputs(word, out);
        name += strlen(word);
        free(word);
    }
    return cut(buffer_close(&buffer));
}
