/* Checks that what a file holds is safe to use: that counts are right, and references in range. */
#include "model/profile.h"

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

static bool is_operation(const struct table *tree, int64_t row)
{
    return row >= 0 && row < (int64_t)tree->count &&
           kind_runs_on_device(((const struct tree_key *)table_row(tree, (size_t)row))->kind);
}

static bool is_node_or_none(const struct table *tree, int64_t row)
{
    return row >= NOT_KNOWN && row < (int64_t)tree->count;
}

static const char *row_fault(const struct profile *profile, const struct schema *schema,
                             const void *row)
{
    if (schema == &thread_schema &&
        !is_node_or_none(&profile->tree, ((const struct thread_row *)row)->inside))
        return "a thread is inside no call";
    if (schema == &rank_tree_schema &&
        (uint64_t)((const struct rank_tree_row *)row)->node >= profile->tree.count)
        return "a rank's figures belong to no region or call";
    if (schema == &sample_schema &&
        (!sample_is_sound(&profile->call_paths, row) ||
         !is_node_or_none(&profile->tree, ((const struct sample_row *)row)->region)))
        return "a sample belongs to no call path or region";
    return NULL;
}

const char *profile_rows_fault(const struct profile *profile, const struct table *rows)
{
    int64_t size = profile_launch(profile)->ranks;
    int64_t least = rows->schema == &warning_schema ? NOT_KNOWN : 0;
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < rows->count; i++) {
        int64_t rank = row_rank(table_row(rows, i));
        if (rank < least || rank >= size)
            return "a rank is out of range";
        least = rank + (rows->schema == &rank_schema);
        fault = row_fault(profile, rows->schema, table_row(rows, i));
    }
    return fault;
}

/* Merging places a rank's rows by the number in its `ranks`. */
static bool is_all_of_rank(const struct table *table, int64_t rank)
{
    return !table->count ||
           (row_rank(table->rows) == rank && row_rank(table_row(table, table->count - 1)) == rank);
}

static const char *rank_tables_fault(const struct profile *profile)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    const char *fault = NULL;
    for (size_t i = 0, count = profile_tables(profile, tables); !fault && i < count; i++) {
        if (tables[i].class < TABLE_OF_RANKS)
            continue;
        fault = profile_rows_fault(profile, tables[i].table);
        if (!fault && !profile_is_step(profile) &&
            !is_all_of_rank(tables[i].table, row_rank(profile->ranks.rows)))
            fault = "a row is another rank's";
    }
    return fault;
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
    if (!has_right_counts(profile))
        return "a table has the wrong number of rows";
    if (profile_launch(profile)->ranks > MOST_RANKS)
        return "a rank is out of range";
    if (!is_tree(&profile->tree))
        return "the call tree is no tree";
    FOR_EACH_ROW (const struct size_row, row, &profile->sizes)
        if ((uint64_t)row->node >= profile->tree.count)
            return "a message size belongs to no call";
    FOR_EACH_ROW (const struct ending_row, row, &profile->digest.endings)
        if (!is_node_or_none(&profile->tree, row->inside))
            return "a rank ended inside no call";
    FOR_EACH_ROW (const struct stream_row, row, &profile->gpu_streams)
        if (!is_operation(&profile->tree, row->node))
            return "a stream's figures belong to no GPU operation";
    FOR_EACH_ROW (const struct duration_row, row, &profile->gpu_durations)
        if (!is_operation(&profile->tree, row->node))
            return "a duration belongs to no GPU operation";
    FOR_EACH_ROW (const struct loop_row, row, &profile->loops)
        if ((uint64_t)row->node >= profile->tree.count || !loop_is_sound(row))
            return "a loop belongs to no region, or has iterations outside its series";
    FOR_EACH_ROW (const struct team_row, row, &profile->teams)
        if ((uint64_t)row->node >= profile->tree.count || row->thread < 0 || row->ranks < 1)
            return "an OpenMP thread belongs to no region or rank";
    FOR_EACH_ROW (const struct counter_row, row, &profile->counters)
        if ((uint64_t)row->node >= profile->tree.count)
            return "a count of cycles belongs to no region or call";
    FOR_EACH_ROW (const struct work_row, row, &profile->work)
        if (!is_node_or_none(&profile->tree, row->node) || (uint64_t)row->kind > CODE_OTHER)
            return "counted work belongs to no region";
    FOR_EACH_ROW (const struct declared_row, row, &profile->declared)
        if ((uint64_t)row->node >= profile->tree.count)
            return "declared work belongs to no region";
    FOR_EACH_ROW (const struct roof_row, row, &profile->roofs)
        if ((uint64_t)row->roof >= ROOF_COUNT)
            return "a roof is of no known kind";
    const char *fault = call_paths_fault(&profile->call_paths);
    return fault ? fault : rank_tables_fault(profile);
}
