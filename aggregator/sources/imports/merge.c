/* Bounds the imports of a step whose ranks each have their own, as in a farm of scripts. */
#include "model/merging.h"
#include "sources/imports/tables.h"

/* Rows that are alike are added up only now and then. */
static bool has_too_many(struct profile *step, bool has_all_ranks)
{
    struct table *rows = imports_table(step);
    if (rows->count <= (has_all_ranks ? 1 : 2) * (size_t)MOST_NAMES_OF_A_SOURCE)
        return false;
    imports_fold(rows);
    return rows->count > MOST_NAMES_OF_A_SOURCE;
}

static uint64_t hash_of(const struct import_row *row)
{
    uint64_t hash = name_hash(name_hash(0, row->kind, row->statement), row->line, row->file);
    return name_hash(hash, 0, row->package);
}

static void weigh(const struct profile *rank, struct table *names)
{
    FOR_EACH_ROW (const struct import_row, row, imports_table(rank))
        table_append(names, &(struct weighed_name){hash_of(row), row->time_ns});
}

static void keep(struct profile *rank, const struct heaviest *heaviest)
{
    struct table *rows = imports_table(rank), all = *rows;
    struct import_row others = {IMPORT_OF_OTHERS, "", "", NOT_KNOWN, ""};
    *rows = (struct table){all.schema};
    FOR_EACH_ROW (const struct import_row, row, &all) {
        bool is_others = row->kind == IMPORT_OF_OTHERS && !*row->package;
        if (!is_others && heaviest_keeps(heaviest, &imports_source, hash_of(row))) {
            table_append(rows, row);
        } else {
            import_row_add(&others, row);
            others.ranks = 1;
        }
    }
    if (others.ranks)
        table_append(rows, &others);
    table_clear(&all);
}

static const struct name_limit limit = {has_too_many, weigh, keep};
const struct source_merging imports_merging = {.name_limit = &limit};
