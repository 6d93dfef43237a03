/* Random call paths for a rank, with recursion and shared callees. */
#ifndef MADE_SAMPLES_H
#define MADE_SAMPLES_H

#include "model/profile.h"
#include "sources/samples/tables.h"
#include "unit.h"

/* Each sample stands for a millisecond. The rank's row is there already. */
static inline void add_random_samples(struct profile *rank)
{
    static const char *const names[] = {"f", "g", "h", "i"};
    struct rank_row *own = rank->ranks.rows;
    struct tree_index symbols = {.tree = &call_paths_in(rank)->symbols};
    struct path_index paths = {.rows = &call_paths_in(rank)->paths};
    own->sample_hz = 1000;
    for (uint64_t n = random_below(40); n--;) {
        int64_t module = tree_index_row(
            &symbols, (struct tree_key){NOT_KNOWN, SYMBOL_MODULE, names[random_below(2)]});
        int64_t file = tree_index_row(
            &symbols, (struct tree_key){NOT_KNOWN, SYMBOL_FILE, names[random_below(2)]});
        int64_t function = tree_index_row(
            &symbols, (struct tree_key){module, SYMBOL_NATIVE, names[random_below(4)]});
        int64_t parent = (int64_t)random_below(paths.rows->count + 1) - 1,
                count = 1 + (int64_t)random_below(9);
        int64_t path = path_index_row(
            &paths, (struct path_key){parent, function, file, (int64_t)random_below(2)});
        table_append(
            samples_table(rank),
            &(struct sample_row){own->rank, (int64_t)random_below(rank->tree.count + 1) - 1, path,
                                 file, (int64_t)random_below(3), count, (double)count / 1e3});
    }
    samples_fold(samples_table(rank));
    tree_index_destroy(&symbols);
    path_index_destroy(&paths);
}

#endif
