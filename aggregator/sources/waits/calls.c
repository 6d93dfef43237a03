#include "sources/waits/calls.h"

#include "journal/call_classes.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum unfound_time unfound_time_of(const struct site_key *site)
{
    if (site->kind != SITE_OF_MPI)
        return IS_NEITHER;
    struct call_meaning call = call_meaning(site->call);
    if (call.family == FAMILY_LIFETIME || call.family == FAMILY_FILE)
        return IS_NEITHER;
    bool returns_at_once = call.form != FORM_BLOCKING || call.class == CALL_LOCAL ||
                           call.class == CALL_BUFFERED_SEND || call.class == CALL_START ||
                           call.class == CALL_REMOTE_ACCESS;
    return returns_at_once ? IS_TRANSFER : IS_UNDECIDED;
}

void call_finder_create(struct call_finder *finder, const struct table *tree)
{
    int64_t *links = xreallocarray(NULL, 2 * tree->count + 1, sizeof *links);
    *finder = (struct call_finder){tree, links, links + tree->count + 1};
    for (size_t i = 0; i <= tree->count; i++)
        finder->first[i] = NOT_KNOWN;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        if (key->kind != KIND_MPI)
            continue;
        finder->next[i] = finder->first[key->parent + 1];
        finder->first[key->parent + 1] = (int64_t)i;
    }
}

void call_finder_destroy(struct call_finder *finder)
{
    free(finder->first);
}

int64_t call_finder_node(const struct call_finder *finder, int64_t region, const char *call)
{
    int64_t at = finder->first[region + 1];
    while (at != NOT_KNOWN &&
           strcmp(((const struct tree_key *)table_row(finder->tree, (size_t)at))->name, call) != 0)
        at = finder->next[at];
    return at;
}
