/* Checks that what a file holds is safe to use: that counts are right, and references in range. */
#include "model/profile.h"
#include "model/warnings.h"
#include "util/alloc.h"

#include <stdlib.h>

static bool is_tree(const struct table *tree)
{
    uint8_t *depths = xcalloc(tree->count, sizeof *depths);
    bool valid = true;
    for (size_t i = 0; valid && i < tree->count; i++) {
        int64_t parent = ((const struct tree_key *)table_row(tree, i))->parent;
        valid = parent >= NOT_KNOWN && parent < (int64_t)i &&
                (parent < 0 || depths[parent] < MOST_TREE_DEPTH);
        if (valid)
            depths[i] = parent < 0 ? 1 : depths[parent] + 1;
    }
    free(depths);
    return valid;
}

static bool is_in_range(const struct table *rows, const struct column *column, int64_t least,
                        int64_t end)
{
    for (size_t i = 0; i < rows->count; i++) {
        int64_t value = *(const int64_t *)row_field(table_row(rows, i), column);
        if (value < least || value >= end)
            return false;
    }
    return true;
}

static bool has_known_labels(const struct table *rows)
{
    for (size_t i = 0; rows->count && i < rows->schema->column_count; i++) {
        const struct column *column = &rows->schema->columns[i];
        int64_t count = 0;
        while (column->labels && column->labels[count])
            count++;
        if (count && !is_in_range(rows, column, 0, count))
            return false;
    }
    return true;
}

static const char *ranks_fault(const struct profile *profile, const struct table *rows)
{
    int64_t size = profile_launch(profile)->ranks;
    int64_t least = rows->schema == &warning_schema ? NOT_KNOWN : 0;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t rank = row_rank(table_row(rows, i));
        if (rank < least || rank >= size)
            return "a rank is out of range";
        /* Merging places a rank's rows by the number in its `ranks`. */
        if (!profile_is_step(profile) && rank != row_rank(profile->ranks.rows))
            return "a row is another rank's";
        least = rank + (rows->schema == &rank_schema);
    }
    return NULL;
}

const char *profile_rows_fault(const struct profile *profile,
                               const struct table_declaration *declared, const struct table *rows)
{
    const char *fault = declared->class >= TABLE_OF_RANKS ? ranks_fault(profile, rows) : NULL;
    if (fault || !rows->count)
        return fault;
    const struct column *node = node_column(rows->schema);
    if (node && !is_in_range(rows, node, node->role == ROLE_NODE ? 0 : NOT_KNOWN,
                             (int64_t)profile->tree.count))
        return "a row belongs to no region or call";
    if (!has_known_labels(rows))
        return "a row is of no known kind";
    if (declared->are_sound && !declared->are_sound(profile, rows))
        return "a row has figures or references that cannot be";
    return NULL;
}

static bool has_right_counts(const struct profile *profile)
{
    size_t ranks = profile->ranks.count + profile->ranks.rows_in_file;
    if (!profile_is_step(profile))
        return profile->launch.count == 1 && ranks == 1;
    size_t digests = profile->digest.overview.count;
    return profile->launch.count == 1 && profile->merge.count == 1 && ranks &&
           (!digests || (digests == 1 && step_digest(profile)->ranks == (int64_t)ranks));
}

const char *profile_fault(const struct profile *profile)
{
    static char sentence[200];
    if (!has_right_counts(profile))
        return "a table has the wrong number of rows";
    if (profile_launch(profile)->ranks > MOST_RANKS)
        return "a rank is out of range";
    if (!is_tree(&profile->tree))
        return "the call tree is no tree";
    FOR_EACH_TABLE (at, profile) {
        const char *fault = profile_rows_fault(profile, at.declared, at.table);
        if (fault) {
            snprintf(sentence, sizeof sentence, "in the table %s, %s", at.declared->name, fault);
            return sentence;
        }
    }
    return NULL;
}
