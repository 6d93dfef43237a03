#include "sources/sites/where.h"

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
    return (struct where){key->call, key->function, basename(key->file),
                          key->line, time_s,        .max_rank = costliest->time.max_rank};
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
    where->share = where->time_s / all_s;
    return where->time_s > 0;
}

char *where_text(const struct where *where)
{
    return *where->file ? xformat("%s (%s:%" PRId64 ")", where->function, where->file, where->line)
                        : xstrdup(where->function);
}
