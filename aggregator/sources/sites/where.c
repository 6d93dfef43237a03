#include "sources/sites/where.h"

#include "sources/samples/summary.h"
#include "symbols/code_owner.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_places(const void *first, const void *second)
{
    const struct site_row *a = *(const struct site_row *const *)first,
                          *b = *(const struct site_row *const *)second;
    return site_compare_places(&a->key, &b->key);
}

/* Of a run of sites that are all at one place. */
static struct where sum_of(const struct site_row *const *sites, size_t count)
{
    const struct site_row *costliest = sites[0];
    double time_s = 0;
    for (size_t i = 0; i < count; i++) {
        time_s += sites[i]->time.sum;
        costliest = sites[i]->time.sum > costliest->time.sum ? sites[i] : costliest;
    }
    const struct site_key *key = &costliest->key;
    return (struct where){key->call,  key->function, basename(key->file),
                          key->line,  time_s,        .max_rank = costliest->time.max_rank,
                          key->module};
}

static bool is_of_program(const struct call_paths *tables, const struct path_key *call)
{
    int64_t caller = path_at(&tables->paths, call->parent)->key.symbol;
    const struct tree_key *symbol = &symbol_at(tables, caller)->key;
    const char *module = symbol_module(tables, caller);
    if (symbol->kind == SYMBOL_PYTHON)
        return owner_of_python_function(symbol->name, module) == CODE_OF_PROGRAM;
    return symbol->kind == SYMBOL_NATIVE && owner_of_module(module) == CODE_OF_PROGRAM &&
           owner_of_native_function(symbol->name, symbol_name(tables, call->file)) ==
               CODE_OF_PROGRAM;
}

/* An MPI call's site is its caller, even if that is HDF5. Its paths tell which line led there. */
static void look_above_library(const struct profile *step, struct where *where)
{
    const struct call_paths *tables = call_paths_in(step);
    struct table lines = {&path_schema};
    struct path_index index = {&lines};
    double all_s = 0;
    FOR_EACH_ROW (const struct path_row, leaf, &tables->paths) {
        const struct path_key *call = &leaf->key;
        if (call->parent == NOT_KNOWN ||
            strcmp(symbol_name(tables, call->symbol), where->call) != 0 ||
            strcmp(symbol_name(tables, path_at(&tables->paths, call->parent)->key.symbol),
                   where->function) != 0)
            continue;
        all_s += leaf->totals.total.sum;
        while (call->parent != NOT_KNOWN && !is_of_program(tables, call))
            call = &path_at(&tables->paths, call->parent)->key;
        if (call->parent == NOT_KNOWN)
            continue;
        struct path_key key = {NOT_KNOWN, path_at(&tables->paths, call->parent)->key.symbol,
                               call->file, call->line};
        size_t at = (size_t)path_index_row(&index, key);
        ((struct path_row *)table_row(&lines, at))->totals.total.sum += leaf->totals.total.sum;
    }
    const struct path_row *best = NULL;
    FOR_EACH_ROW (const struct path_row, line, &lines)
        best = line->totals.total.sum > (best ? best->totals.total.sum : 0) ? line : best;
    if (best) {
        where->function = symbol_name(tables, best->key.symbol);
        where->module = basename(symbol_module(tables, best->key.symbol));
        where->file = basename(symbol_name(tables, best->key.file));
        where->line = best->key.line;
        where->time_s *= best->totals.total.sum / all_s;
    }
    path_index_destroy(&index);
    table_clear(&lines);
}

bool sites_where(const struct profile *step, enum site_kind kind, const char *call,
                 struct where *where)
{
    const struct site_row **sites = xcalloc(sites_table(step)->count, sizeof(struct site_row *));
    size_t count = 0;
    double all_s = 0;
    FOR_EACH_ROW (const struct site_row, site, sites_table(step)) {
        if (site->key.kind != kind || (call && strcmp(site->key.call, call) != 0))
            continue;
        all_s += site->time.sum;
        if (site->key.naming != NAMED_NOT_AT_ALL)
            sites[count++] = site;
    }
    qsort(sites, count, sizeof(struct site_row *), compare_places);
    *where = (struct where){0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && compare_places(&sites[first], &sites[next]) == 0)
            next++;
        struct where here = sum_of(sites + first, next - first);
        *where = here.time_s > where->time_s ? here : *where;
    }
    free(sites);
    if (kind == SITE_OF_MPI && where->time_s > 0 &&
        (owner_of_module(where->module) != CODE_OF_PROGRAM ||
         owner_of_native_function(where->function, "") != CODE_OF_PROGRAM))
        look_above_library(step, where);
    where->share = where->time_s / all_s;
    return where->time_s > 0;
}

char *where_text(const struct where *where)
{
    return *where->file ? xformat("%s (%s:%" PRId64 ")", where->function, where->file, where->line)
                        : xstrdup(where->function);
}
