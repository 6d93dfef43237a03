#include "util/demangle.h"

#include "util/alloc.h"
#include "util/demangler.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Steps over a length and that many bytes, and returns where those start. NULL if there are none.
 */
static const char *take_identifier(const char **at, int *length)
{
    if (!isdigit((unsigned char)**at))
        return NULL;
    char *start;
    unsigned long stated = strtoul(*at, &start, 10);
    if (!stated || stated > INT16_MAX || strnlen(start, stated) < stated)
        return NULL;
    *length = (int)stated;
    *at = start + stated;
    return start;
}

/* Reads the Itanium ABI's <name> as far as its first template argument. Returns false if it has no
 * identifier before that. */
static bool write_leading_name(FILE *out, const char *at)
{
    at += strspn(at, "Z"); /* what is local to a function goes by that function's name */
    bool is_nested = *at == 'N';
    if (is_nested)
        at += 1 + strspn(at + 1, "rVKRO");
    if (text_starts_with(at, "St")) {
        fputs("std::", out);
        at += 2;
    }
    int parts = 0, length;
    while (!parts || is_nested) {
        at += *at == 'L'; /* static */
        const char *identifier = take_identifier(&at, &length);
        if (!identifier)
            break;
        fputs(parts++ ? "::" : "", out);
        if (text_starts_with(identifier, "_GLOBAL__N"))
            fputs("(anonymous namespace)", out);
        else
            fprintf(out, "%.*s", length, identifier);
        while (*at == 'B') { /* ABI tags */
            at++;
            take_identifier(&at, &length);
        }
    }
    fputs(*at == 'I' ? "<...>" : is_nested && *at != 'E' ? "::..." : "", out);
    return parts > 0;
}

char *demangle(const char *name)
{
    /* The demangler would also take "f" for a type, and make it "float". */
    if (!text_starts_with(name, "_Z"))
        return xstrdup(name);
    char *plain = demangler_ask(name);
    if (plain)
        return plain;

    struct buffer leading;
    bool has_name = write_leading_name(buffer_open(&leading), name + 2);
    uint64_t hash = text_hash(name);
    fprintf(leading.stream, " [%08" PRIx32 "]", (uint32_t)(hash ^ hash >> 32));
    plain = buffer_close(&leading);
    if (has_name)
        return plain;
    free(plain);
    return xstrdup(name);
}
