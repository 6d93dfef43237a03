/* What must hold of every declared table, so that a new one cannot lose rows unnoticed. */
#include "crew/pack.h"
#include "merge/partial.h"
#include "unit.h"

static bool has_merger(const struct table_declaration *declared)
{
    for (size_t s = 0; s < source_count; s++)
        for (size_t i = 0; i < all_sources[s]->table_count; i++)
            if (all_sources[s]->tables[i].name == declared->name)
                return all_sources[s]->merging && all_sources[s]->merging->merger;
    return true; /* it is no source's */
}

UNIT_TEST(each_declaration_says_all_that_the_loops_need)
{
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    FOR_EACH_TABLE (at, &step) {
        const struct table_declaration *declared = at.declared;
        const struct schema *schema = at.table->schema;
        FOR_EACH_TABLE (other, &step)
            assert_true(other.index == at.index ||
                        strcmp(other.declared->name, declared->name) != 0);
        if (declared->class == TABLE_OF_STEP &&
            !(declared->is_merged_apart && declared->is_filtered_apart))
            assert_non_null(declared->fold);
        if (declared->class == TABLE_OF_STEP && declared->is_merged_apart)
            assert_true(has_merger(declared));
        if (declared->class >= TABLE_OF_RANKS) {
            assert_string_equal(schema->columns[0].name, "rank");
            assert_int_equal(schema->columns[0].offset, 0);
        }
        /* Rows are moved as they are. A rank's file may lack the last columns, which a merge adds.
         */
        if (declared->in_rank && !declared->is_merged_apart) {
            assert_ptr_equal(declared->in_rank->columns, schema->columns);
            assert_int_equal(declared->in_rank->row_size, schema->row_size);
            assert_true(declared->in_rank->column_count <= schema->column_count);
        }
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            bool is_named_as_node =
                column->type == COLUMN_INTEGER && strcmp(column->name, "node") == 0;
            if (is_named_as_node || column->role >= ROLE_NODE)
                assert_ptr_equal(column, node_column(schema));
            if (declared->fold == table_add_counts)
                assert_int_equal(column->type, COLUMN_INTEGER);
        }
    }
}

static bool is_merged_by_the_loops(struct profile_table at)
{
    return at.declared->in_rank && !at.declared->is_merged_apart;
}

/* Its tree has the regions "b" and "a", which a merge puts the other way round. Every table has a
 * row of ones in "a". */
static void make_rank(struct profile *rank, int64_t number)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->tree, &(struct tree_row){{NOT_KNOWN, KIND_REGION, "b"}});
    table_append(&rank->tree, &(struct tree_row){{NOT_KNOWN, KIND_REGION, "a"}});
    FOR_EACH_TABLE (at, rank) {
        /* Rows that also point into another table need that table's owner. */
        if (!is_merged_by_the_loops(at) ||
            (at.declared->are_sound && at.declared->class == TABLE_IN_SHARES))
            continue;
        void *row = table_grow(at.table, 1);
        for (size_t i = 0; i < at.table->schema->column_count; i++) {
            const struct column *column = &at.table->schema->columns[i];
            if (column->type == COLUMN_INTEGER)
                *(int64_t *)row_field(row, column) = strcmp(column->name, "rank") ? 1 : number;
        }
        row_copy_text(at.table->schema, row);
    }
}

UNIT_TEST(every_table_is_sent_merged_and_renumbered)
{
    struct partial halves[2];
    struct profile rank;
    for (int64_t i = 0; i < 2; i++) {
        make_rank(&rank, 1 - i);
        partial_init(&halves[i]);
        partial_add_rank(&halves[i], &rank);
        profile_destroy(&rank);
    }
    struct bytes bytes = {0};
    struct profile sent;
    profile_init(&sent, LEVEL_STEP);
    step_pack(&halves[1].step, &bytes);
    step_unpack(bytes.data, &sent);
    partial_add_step(&halves[0], &sent);
    partial_finish(&halves[0]);

    size_t checked = 0;
    make_rank(&rank, 0);
    FOR_EACH_TABLE (at, &rank) {
        if (!is_merged_by_the_loops(at) || !at.table->count)
            continue;
        const struct table *merged = same_table_in(&halves[0].step, at);
        const struct column *node = node_column(merged->schema);
        assert_int_equal(merged->count, at.declared->class == TABLE_OF_STEP ? 1 : 2);
        for (size_t i = 0; i < merged->count; i++) {
            if (node)
                assert_int_equal(*(int64_t *)row_field(table_row(merged, i), node), 0);
            if (at.declared->class != TABLE_OF_STEP)
                assert_int_equal(row_rank(table_row(merged, i)), i);
        }
        checked++;
    }
    assert_true(checked >= 18);
    bytes_clear(&bytes);
    profile_destroy(&rank);
    profile_destroy(&sent);
    partial_destroy(&halves[0]);
    partial_destroy(&halves[1]);
}

UNIT_TEST(a_row_that_points_outside_the_tree_is_refused_in_every_table)
{
    struct profile rank;
    make_rank(&rank, 0);
    table_append(&rank.launch, &(struct launch_row){.ranks = 1});
    FOR_EACH_TABLE (at, &rank) {
        const struct column *node = node_column(at.table->schema);
        for (int64_t wrong = -2; node && at.table->count && wrong <= 2; wrong += 4) {
            *(int64_t *)row_field(at.table->rows, node) = wrong;
            assert_string_equal(profile_rows_fault(&rank, at.declared, at.table),
                                "a row belongs to no region or call");
        }
    }
    profile_destroy(&rank);
}

UNIT_TEST(counts_add_up_by_their_keys)
{
    enum {
        KEYS = 5
    };
    for (int round = 0; round < 100; round++) {
        int64_t expected[KEYS][KEYS] = {{0}};
        struct table sizes = {&size_schema};
        for (uint64_t rows = random_below(60); rows--;) {
            struct size_row row = {(int64_t)random_below(KEYS), (int64_t)random_below(KEYS),
                                   1 + (int64_t)random_below(9)};
            expected[row.node][row.from_bytes] += row.messages;
            table_append(&sizes, &row);
        }
        table_add_counts(&sizes);
        size_t next = 0;
        for (int64_t node = 0; node < KEYS; node++) {
            for (int64_t bytes = 0; bytes < KEYS; bytes++) {
                struct size_row row = {node, bytes, expected[node][bytes]};
                if (row.messages)
                    assert_memory_equal(table_row(&sizes, next++), &row, sizeof row);
            }
        }
        assert_int_equal(sizes.count, next);
        table_clear(&sizes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_declaration_says_all_that_the_loops_need),
        cmocka_unit_test(every_table_is_sent_merged_and_renumbered),
        cmocka_unit_test(a_row_that_points_outside_the_tree_is_refused_in_every_table),
        cmocka_unit_test(counts_add_up_by_their_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
