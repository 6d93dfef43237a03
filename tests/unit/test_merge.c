/* Merging ranks into a step, and a step's way through a message and through a file. */
#include "crew/pack.h"
#include "made_samples.h"
#include "made_sites.h"
#include "merge/partial.h"
#include "sources/gpu/tables.h"
#include "sources/samples/tables.h"
#include "store/file.h"
#include "stored.h"

enum {
    RANKS = 12
};

static void start_rank(struct profile *rank, int64_t number, int64_t size)
{
    profile_init(rank, LEVEL_RANK);
    table_append(&rank->launch, &(struct launch_row){.step_id = "0", .ranks = size});
    table_append(&rank->ranks, &(struct rank_row){.rank = number, .instrumented = true});
}

static int64_t add_node(struct profile *rank, struct tree_key key, double time_s)
{
    struct tree_index index = {.tree = &rank->tree};
    int64_t at = tree_index_row(&index, key);
    struct tree_row *row = table_row(&rank->tree, (size_t)at);
    tree_totals_add(&row->totals, &(struct tree_totals){1, 8, 0, time_s, time_s});
    row->time_s += time_s;
    tree_index_destroy(&index);
    return at;
}

/* One row for the durations, with the figures that a journal would give. */
static struct stream_row stream_of(const double *durations, int count)
{
    struct stream_row row = {.backend = "cuda", .calls = count, .shortest_s = durations[0]};
    for (int i = 0; i < count; i++) {
        row.time_s += durations[i];
        row.shortest_s = fmin(row.shortest_s, durations[i]);
        row.longest_s = fmax(row.longest_s, durations[i]);
    }
    for (int i = 0; i < count && count > 1; i++)
        row.stddev_s += pow(durations[i] - row.time_s / count, 2) / (count - 1);
    row.stddev_s = sqrt(row.stddev_s);
    return row;
}

static void add_kernel(struct profile *rank, int64_t number, const char *name)
{
    double durations[] = {(double)random_below(1000) / 7e3, (double)random_below(1000) / 7e3};
    struct stream_row row = stream_of(durations, 2);
    row.node = add_node(rank, (struct tree_key){NOT_KNOWN, KIND_KERNEL, name}, row.time_s);
    row.stream = (int64_t)random_below(2);
    table_append(streams_table(rank), &row);
    table_append(durations_table(rank), &(struct duration_row){row.node, 32 << random_below(3), 2});
    table_append(devices_table(rank), &(struct device_row){number, .id = name});
}

static void random_rank(struct profile *rank, int64_t number)
{
    static const char *const names[] = {"a", "b", "c", "\xff\x1b"};
    start_rank(rank, number, RANKS);
    for (uint64_t n = random_below(30); n--;) {
        struct tree_key key = {(int64_t)random_below(rank->tree.count + 1) - 1,
                               (int64_t)random_below(3), names[random_below(4)]};
        int64_t at = add_node(rank, key, (double)random_below(5) / 3);
        table_append(&rank->sizes, &(struct size_row){at, 1 << random_below(3), 1});
        table_append(&rank->threads, &(struct thread_row){.rank = number, .inside = at});
        table_append(&rank->metadata, &(struct metadata_row){number, key.name, "v"});
    }
    metadata_fold(&rank->metadata);
    for (uint64_t n = random_below(4); n--;)
        add_kernel(rank, number, names[random_below(4)]);
    add_random_samples(rank);
    add_random_sites(rank);
    if (rank->tree.count)
        table_append(counters_table(rank), &(struct counter_row){0, 3, 5});
    table_append(&rank->timeline, &(struct timeline_row){number, .mpi_s[127] = 0.5});
}

static void copy_rank(const struct profile *from, struct profile *to)
{
    profile_init(to, LEVEL_RANK);
    FOR_EACH_TABLE (at, from)
        table_copy(same_table_in(to, at), at.table);
}

static void assert_same_table(const struct table *a, const struct table *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t r = 0; r < a->count; r++) {
        for (size_t c = 0; c < a->schema->column_count; c++) {
            const struct column *column = &a->schema->columns[c];
            const void *x = row_field(table_row(a, r), column),
                       *y = row_field(table_row(b, r), column);
            if (column->type == COLUMN_TEXT)
                assert_string_equal(*(char *const *)x, *(char *const *)y);
            else
                assert_memory_equal(x, y, sizeof(double) * (column->length ? column->length : 1));
        }
    }
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
    FOR_EACH_TABLE (at, a)
        assert_same_table(at.table, same_table_in(b, at));
}

static void send_to(struct partial *to, const struct partial *from)
{
    struct bytes bytes = {0};
    step_pack(&from->step, &bytes);
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    step_unpack(bytes.data, &step);
    partial_add_step(to, &step);
    profile_destroy(&step);
    bytes_clear(&bytes);
}

UNIT_TEST(any_order_and_grouping_give_the_same_step)
{
    for (int round = 0; round < 200; round++) {
        struct partial in_order, parts[4];
        struct profile ranks[RANKS], copy;
        partial_init(&in_order);
        for (int i = 0; i < 4; i++)
            partial_init(&parts[i]);
        for (int i = 0; i < RANKS; i++) {
            random_rank(&ranks[i], i);
            copy_rank(&ranks[i], &copy);
            partial_add_rank(&in_order, &copy);
            profile_destroy(&copy);
        }
        for (int i = 0, start = (int)random_below(RANKS); i < RANKS; i++) {
            struct profile *rank = &ranks[(start + 5 * i) % RANKS];
            partial_add_rank(&parts[random_below(4)], rank);
            profile_destroy(rank);
        }
        for (int i = 3; i > 0; i--) {
            send_to(&parts[random_below((uint64_t)i)], &parts[i]);
            partial_destroy(&parts[i]);
        }
        partial_finish(&in_order);
        partial_finish(&parts[0]);
        assert_same_profile(&in_order.step, &parts[0].step);
        partial_destroy(&in_order);
        partial_destroy(&parts[0]);
    }
}

UNIT_TEST(statistics_are_over_the_ranks_that_were_measured)
{
    struct partial partial;
    partial_init(&partial);
    for (int number = 0; number < 4; number++) { /* of 5; rank 3 is static */
        struct profile rank;
        start_rank(&rank, number, 5);
        ((struct rank_row *)rank.ranks.rows)->instrumented = number < 3;
        if (number < 3)
            add_node(&rank, (struct tree_key){NOT_KNOWN, KIND_MPI, "MPI_Send"}, 1 + number);
        if (number == 0) {
            int64_t region = add_node(&rank, (struct tree_key){NOT_KNOWN, KIND_REGION, "io"}, 6);
            add_node(&rank, (struct tree_key){region, KIND_MPI, "MPI_Send"}, 3);
        }
        partial_add_rank(&partial, &rank);
        profile_destroy(&rank);
    }
    partial_finish(&partial);

    const struct merged_row *region = partial.step.tree.rows, *call = partial.step.calls.rows;
    assert_string_equal(region->key.name, "io");
    assert_near(region->time.min, 0, 0);
    assert_near(region->time.mean, 2, 0);
    assert_int_equal(call->totals.calls, 4);
    assert_near(call->time.min, 2, 0);
    assert_near(call->time.mean, 3, 0);
    assert_near(call->time.max, 4, 0);
    assert_int_equal(call->time.max_rank, 0);
    partial_destroy(&partial);
}

UNIT_TEST(streams_add_up_to_the_deviation_of_all_their_operations)
{
    for (int round = 0; round < 200; round++) {
        /* Long and nearly equal ones too, whose squares would cancel as doubles. */
        double durations[40], least_ns = round % 2 ? 1e10 : 1e3;
        struct stream_row sum = {0};
        for (int i = 0; i < 40; i++)
            durations[i] = (least_ns + (double)random_below(1000)) / 1e9;
        for (int at = 0, count; at < 40; at += count) {
            count = 1 + (int)random_below(40 - (uint64_t)at);
            struct stream_row part = stream_of(durations + at, count);
            stream_add(&sum, &part);
        }
        struct stream_row whole = stream_of(durations, 40);
        assert_int_equal(sum.calls, 40);
        assert_near(sum.time_s, whole.time_s, 1e-9);
        assert_near(sum.shortest_s, whole.shortest_s, 0);
        assert_near(sum.longest_s, whole.longest_s, 0);
        assert_near(sum.stddev_s, whole.stddev_s, 1e-11);
    }
}

UNIT_TEST(a_file_gives_back_what_was_written)
{
    const char *folder = scratch_folder();
    char *path = xformat("%s/rank-3.h5", folder);
    for (int round = 0; round < 30; round++) {
        struct profile written, *read;
        struct error error;
        size_t count;
        random_rank(&written, 3);
        store_alone(path, FILE_RANK, &written);
        assert_int_equal(store_read(path, LEVEL_RANK, &read, &count, &error), STORE_OK);
        assert_int_equal(count, 1);
        assert_same_profile(&written, read);
        profile_destroy(read);
        free(read);
        profile_destroy(&written);
    }
    free(path);
    folder_remove(folder);
}

UNIT_TEST(one_ranks_long_name_does_not_widen_the_rows_of_a_whole_node)
{
    const char *folder = scratch_folder();
    char *path = xformat("%s/node-n.h5", folder), *long_name = xformat("%4000d", 0);
    struct store_writer *writer = store_create(path, FILE_NODE);
    for (int64_t number = 0; number < RANKS; number++) {
        struct profile rank;
        start_rank(&rank, number, RANKS);
        bool is_odd_one = number == RANKS / 2;
        for (int i = 0; i < (is_odd_one ? 1 : 2000); i++)
            table_append(&rank.tree, &(struct tree_row){{NOT_KNOWN, KIND_REGION,
                                                         is_odd_one ? long_name : "short"}});
        store_add(writer, &rank);
        profile_destroy(&rank);
    }
    struct error error;
    struct stat file;
    struct job read;
    assert_int_equal(store_commit_displacing(writer, NULL, &file, &error), 0);
    assert_in_range(file.st_size, 1, 12 << 20); /* one batch would have 90 MB */
    assert_int_equal(store_read(path, LEVEL_RANK, &read.steps, &read.step_count, &error), STORE_OK);
    assert_int_equal(read.step_count, RANKS);
    job_destroy(&read);
    free(long_name);
    free(path);
    folder_remove(folder);
}

UNIT_TEST(tables_that_are_read_with_one_schema_stay_apart)
{
    static const struct column columns[] = {{"rank", COLUMN_INTEGER}};
    static const struct schema schema = SCHEMA_OF(int64_t, columns);
    const char *folder = scratch_folder();
    char *path = xformat("%s/step.h5", folder);
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){.step_id = "0", .ranks = RANKS});
    table_append(&step.merge, &(struct merge_row){1});
    table_append(&step.ranks, &(struct rank_row){.rank = 7});
    table_grow(&step.peers, SMALL_STEP_BYTES / peer_schema.row_size + 1);
    store_alone(path, FILE_STEP, &step);
    struct job job;
    assert_int_equal(store_read_steps(path, 0, &job, &(struct error){{0}}), STORE_OK);
    struct backing *backing = job.steps->backing;
    struct table rows = {&schema};
    assert_int_equal(backing->read(backing, "ranks", 0, 1, &rows), 0);
    assert_int_equal(backing->read(backing, "peers", 0, 1, &rows), 0);
    assert_memory_equal(rows.rows, ((int64_t[]){7, 0}), 2 * sizeof(int64_t));
    table_clear(&rows);
    job_destroy(&job);
    profile_destroy(&step);
    free(path);
    folder_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_grouping_give_the_same_step),
        cmocka_unit_test(statistics_are_over_the_ranks_that_were_measured),
        cmocka_unit_test(streams_add_up_to_the_deviation_of_all_their_operations),
        cmocka_unit_test(a_file_gives_back_what_was_written),
        cmocka_unit_test(one_ranks_long_name_does_not_widen_the_rows_of_a_whole_node),
        cmocka_unit_test(tables_that_are_read_with_one_schema_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
