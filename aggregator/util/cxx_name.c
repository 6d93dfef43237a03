#include "util/cxx_name.h"

#include "util/alloc.h"

#include <stdbool.h>
#include <string.h>

static bool follows(const char *text, size_t at, const char *word)
{
    size_t length = strlen(word);
    return at >= length && strncmp(text + at - length, word, length) == 0;
}

/* Comparisons are spelt "(a)<(b)" and "((a)>(b))". */
int cxx_name_bracket_at(const char *text, size_t at)
{
    char c = text[at];
    if (c != '<' && c != '>')
        return strchr("({[", c) ? 1 : strchr(")}]", c) ? -1 : 0;
    size_t start = at && text[at - 1] == c ? at - 1 : at;
    const char *after = text + at + 1 + (text[at + 1] == c || text[at + 1] == '=');
    if (follows(text, start, "operator") || (c == '>' && follows(text, at, "-")) ||
        (follows(text, start, ")") && !follows(text, start, "operator()") && *after == '('))
        return 0;
    return c == '<' ? 1 : -1;
}

/* Walks back from `end`, and returns the place after the first `wanted` outside all brackets, or 0.
 */
static size_t after_last(const char *text, size_t end, char wanted)
{
    int depth = 0;
    for (; end; end--) {
        depth -= cxx_name_bracket_at(text, end - 1);
        if (depth <= 0 && text[end - 1] == wanted)
            break;
    }
    return end;
}

void cxx_name_find_core(const char *name, size_t *start, size_t *end)
{
    *start = 0;
    *end = strlen(name);
    size_t tag = follows(name, *end, "]") ? after_last(name, *end, '[') : 0;
    if (tag > 2 && name[tag - 2] == ' ') /* a hash, or "[clone .kd]" */
        *end = tag - 2;
    static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
    size_t last = *end;
    for (size_t i = 0; i < LENGTH_OF(qualifiers); i++)
        last -= follows(name, last, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    size_t parameters = follows(name, last, ")") ? after_last(name, last, '(') : 0;
    if (parameters < 2)
        return;
    *end = parameters - 1;
    if (name[*end - 1] == '>') /* only a template's name holds its return type */
        *start = after_last(name, *end, ' ');
}
