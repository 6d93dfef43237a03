/* Names are taken apart by their brackets alone. Any text is safe; it may only be shortened badly.
 */
#include "view/kernel_names.h"

#include "util/alloc.h"
#include "util/cxx_name.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

enum {
    ANY_DEPTH = 1 << 20,
    TAG_COLUMNS = 6, /* " #" and a row's number */
};

/* What to leave out of a name. */
struct brevity {
    bool inner_scopes; /* the namespaces and classes of template arguments */
    bool parameters;   /* those of the functions that lambdas lie in */
    bool outer_scopes; /* those of the kernel itself */
    int depth;         /* the contents of brackets that lie deeper */
};

/* In the order in which they are tried. Frameworks wrap the user's functor in two templates of
 * their own, so the depth is never less than that. */
static const struct brevity brevities[] = {
    {false, false, false, ANY_DEPTH},
    {true, false, false, ANY_DEPTH},
    {true, true, false, ANY_DEPTH},
    {true, true, true, ANY_DEPTH},
    {true, true, true, 4},
    {true, true, true, 3},
    {true, true, true, 2},
};

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

/* Returns the length of a namespace or class at the start of `text`, with its "::", or 0. A lambda
 * has no name but that of its scope. */
static size_t scope_length(const char *text)
{
    if (text_starts_with(text, ANONYMOUS))
        return strlen(ANONYMOUS);
    size_t length = 0;
    while (is_in_word(text[length]))
        length++;
    return length && text_starts_with(text + length, "::") && text[length + 2] != '{' ? length + 2
                                                                                      : 0;
}

static char *abridged(const char *core, const struct brevity *brevity)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    int depth = 0, hidden_from = 0;
    for (size_t at = 0; core[at];) {
        bool drops_scope = depth ? brevity->inner_scopes : brevity->outer_scopes;
        size_t scope =
            drops_scope && (!at || !is_in_word(core[at - 1])) ? scope_length(core + at) : 0;
        if (scope || (core[at] == ' ' && core[at + 1] == '>')) {
            at += scope ? scope : 1;
            continue;
        }
        int bracket = cxx_name_bracket_at(core, at);
        depth += depth + bracket >= 0 ? bracket : 0;
        if (depth < hidden_from)
            hidden_from = 0;
        if (!hidden_from)
            fputc(core[at], out);
        bool is_list = core[at] == '(' && at && is_in_word(core[at - 1]);
        if (bracket > 0 && !hidden_from && core[at + 1] != ')' &&
            (is_list ? brevity->parameters : core[at] == '<' && depth > brevity->depth)) {
            hidden_from = depth;
            fputs("...", out);
        }
        at++;
    }
    return buffer_close(&buffer);
}

static bool fits(const char *text, size_t columns)
{
    size_t width;
    return !text[text_fit(text, columns, &width)];
}

/* Frees `text`. */
static char *cut(char *text, size_t columns)
{
    if (fits(text, columns))
        return text;
    size_t width;
    char *start = xformat("%.*s...", (int)text_fit(text, columns - 3, &width), text);
    free(text);
    return start;
}

static char *shorten(const char *name, size_t columns)
{
    size_t start, end;
    cxx_name_find_core(name, &start, &end);
    char *core = xstrndup(name + start, end - start), *text = NULL;
    for (size_t i = 0; i < LENGTH_OF(brevities) && (!text || !fits(text, columns)); i++) {
        free(text);
        text = abridged(core, &brevities[i]);
    }
    free(core);
    return cut(text, columns);
}

/* Shows the name whole if there is room, and otherwise also from the word in which it departs from
 * the most similar other one. */
static char *told_apart(const char *name, size_t shared, size_t columns)
{
    size_t start, end;
    cxx_name_find_core(name, &start, &end);
    if (start <= shared && fits(name + start, columns))
        return xstrdup(name + start);
    size_t room = columns / 3, from = shared;
    while (from && is_in_word(name[from - 1]) && shared - from < room / 2)
        from--;
    from = text_whole_bytes(name, from);
    char *first = shorten(name, columns - room - strlen(" ~ "));
    char *difference = cut(xstrdup(name + from), room);
    char *text = xformat("%s ~ %s", first, difference);
    free(first);
    free(difference);
    return text;
}

static size_t shared_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static bool has_twin(char *const *names, size_t count, size_t which)
{
    for (size_t i = 0; i < count; i++)
        if (i != which && strcmp(names[i], names[which]) == 0)
            return true;
    return false;
}

/* The last resort. A numbered name could be another kernel's real one, so then all get numbers. */
static void number_if_alike(char **shortened, size_t count, size_t columns)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= has_twin(shortened, count, i);
    for (size_t i = 0; any && i < count; i++) {
        char *start = cut(shortened[i], columns - TAG_COLUMNS);
        shortened[i] = xformat("%s #%zu", start, i + 1);
        free(start);
    }
}

void kernel_names_shorten(const char *const *names, size_t count, size_t columns, char **shortened)
{
    char **printable = xcalloc(count, sizeof *printable), **plain = xcalloc(count, sizeof *plain);
    for (size_t i = 0; i < count; i++) {
        printable[i] = text_printable(names[i]);
        plain[i] = shorten(printable[i], columns);
    }
    for (size_t i = 0; i < count; i++) {
        size_t most_shared = 0;
        for (size_t j = 0; j < count; j++) {
            size_t shared = shared_length(printable[i], printable[j]);
            if (j != i && strcmp(plain[i], plain[j]) == 0 && shared > most_shared)
                most_shared = shared;
        }
        shortened[i] = has_twin(plain, count, i) ? told_apart(printable[i], most_shared, columns)
                                                 : xstrdup(plain[i]);
    }
    number_if_alike(shortened, count, columns);
    for (size_t i = 0; i < count; i++) {
        free(printable[i]);
        free(plain[i]);
    }
    free(printable);
    free(plain);
}
