/* Call sites for a made-up rank, whose own row is there already. */
#ifndef MADE_SITES_H
#define MADE_SITES_H

#include "sources/sites/tables.h"
#include "unit.h"

static inline struct site_key made_site(int64_t kind, const char *call, const char *function,
                                        int64_t line)
{
    return (struct site_key){kind, call, function, "app", "/src/app.c", line, NOT_KNOWN};
}

/* Fold the uses afterwards. */
static inline void add_site_use(struct site_index *sites, struct profile *rank, struct site_key key,
                                struct site_use_row use)
{
    use.rank = row_rank(rank->ranks.rows);
    use.site = site_index_row(sites, &key);
    table_append(site_uses_table(rank), &use);
}

static inline void add_random_sites(struct profile *rank)
{
    static const char *const names[] = {"f", "g", "\xff\x1b"};
    struct site_index sites = {sites_table(rank)};
    for (uint64_t n = random_below(30); n--;) {
        int64_t kind = (int64_t)random_below(SITE_KINDS);
        add_site_use(&sites, rank,
                     made_site(kind, names[random_below(2)], names[random_below(3)],
                               (int64_t)random_below(2)),
                     (struct site_use_row){
                         .region = (int64_t)random_below(rank->tree.count + 1) - 1,
                         .calls = kind == SITE_OF_MPI ? (int64_t)random_below(9) : NOT_KNOWN,
                         .is_open = random_below(9) == 0,
                         .time_s = (double)random_below(5) / 3});
    }
    site_uses_fold(site_uses_table(rank));
    site_index_destroy(&sites);
}

#endif
