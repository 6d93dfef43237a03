#include "analysis/region_match.h"

#include "journal/filters.h"
#include "util/alloc.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Whether `length` bytes of a pattern stand for one name. */
static bool piece_matches(const char *start, size_t length, const char *name)
{
    char *piece = xstrndup(start, length);
    /* To fnmatch, "?" is a byte and not a character. */
    bool matches = strcmp(piece, name) == 0 || fnmatch(piece, name, 0) == 0 ||
                   (!strchr(piece, ',') && pattern_matches(piece, name, false));
    free(piece);
    return matches;
}

/* A slash may part two names or be part of one, so a path can have reached several places in the
 * pattern. A place is the index of one of `starts`; the last is past the pattern's end. */
struct places {
    const char **starts;
    size_t count;
};

static struct places places_in(const char *pattern)
{
    struct places places = {xcalloc(strlen(pattern) + 2, sizeof *places.starts), 1};
    places.starts[0] = pattern;
    for (const char *at = pattern; at == pattern || at[-1]; at++)
        if (*at == '/' || !*at)
            places.starts[places.count++] = at + 1;
    return places;
}

static void advance(const struct places *places, size_t from, const char *name, bool *reached)
{
    size_t slashes = 0;
    for (const char *at = name; *at; at++)
        slashes += *at == '/';
    const char *start = places->starts[from];
    for (size_t to = from + 1; to < places->count && to <= from + 1 + slashes; to++)
        reached[to] =
            reached[to] || piece_matches(start, (size_t)(places->starts[to] - 1 - start), name);
}

void regions_mark(const struct table *tree, const char *pattern, bool *inside)
{
    struct places places = places_in(pattern);
    bool *reached = xcalloc(tree->count, places.count * sizeof *reached);
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        bool is_top = key->parent == NOT_KNOWN, *own = &reached[i * places.count];
        for (size_t from = 0; key->kind == KIND_REGION && from + 1 < places.count; from++)
            if (!from || (is_top ? from == 1 && *pattern == '/'
                                 : reached[(size_t)key->parent * places.count + from]))
                advance(&places, from, key->name, own);
        inside[i] = inside[i] || own[places.count - 1] || (!is_top && inside[key->parent]);
    }
    free(reached);
    free(places.starts);
}
