#include "sources/waits/causes/activities.h"

#include "model/columns.h"
#include "mpi/waits/activity/records.h"
#include "util/alloc.h"

#define ROW struct activity_row
static const struct column activity_columns[] = {
    INTEGER(number), INTEGER(node), INTEGER(region), INTEGER(doing), TEXT(function),
};
#undef ROW

const struct schema activity_schema = SCHEMA_OF(struct activity_row, activity_columns);

bool activities_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    int64_t before = 0;
    FOR_EACH_ROW (const struct activity_row, row, rows) {
        if (row->number <= before || row->number >= ACTIVITIES || row->doing < 0 ||
            row->doing >= SPLIT_PARTS)
            return false;
        before = row->number;
    }
    return true;
}

int64_t *region_hashes(const struct table *tree)
{
    int64_t *hashes = xcalloc(tree->count + 1, sizeof *hashes);
    for (size_t row = 0; row < tree->count; row++) {
        const struct tree_key *key = table_row(tree, row);
        uint64_t hash = key->parent == NOT_KNOWN ? 0 : (uint64_t)hashes[key->parent];
        if (key->kind == KIND_REGION) {
            hash = (hash ^ hash >> 29) + 0xcbf29ce484222325;
            for (const unsigned char *c = (const unsigned char *)key->name; *c; c++)
                hash = (hash ^ *c) * 0x100000001b3;
            hash = hash >> 2 | UINT64_C(1) << 62;
        }
        hashes[row] = (int64_t)hash;
    }
    return hashes;
}
