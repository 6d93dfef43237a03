/* A sum of children's journals must give the rank that the journals themselves give. */
#include "annotations/loops.h"
#include "annotations/regions.h"
#include "core/sums/sum.h"
#include "core/tree/tree.h"
#include "gpu/records.h"
#include "journal/others.h"
#include "mpi/routes.h"
#include "sealed.h"
#include "sources/gpu/tables.h"
#include "sources/loops/tables.h"
#include "unit.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILDREN = 24,
    ROOM = 4 << 20,
};

static const char *spool;
static struct journal_header *children[CHILDREN];

static void *add_record(size_t size, unsigned type)
{
    struct journal_record *record = process_append(size);
    journal_publish(record, type);
    return record;
}

static void launch_kernels(struct thread *thread)
{
    static struct journal_gpu_device *device;
    static struct journal_gpu_name *name;
    if (!device) {
        device = add_record(sizeof *device, RECORD_GPU_DEVICE);
        name = add_record(sizeof *name + 8, RECORD_GPU_NAME);
        memcpy(name + 1, "saxpy", sizeof "saxpy");
    }
    struct journal_gpu_totals *totals = add_record(sizeof *totals, RECORD_GPU_TOTALS);
    totals->name = process_offset_of(name);
    totals->device = process_offset_of(device);
    totals->region = thread_region(thread);
    totals->stream = (int64_t)random_below(2);
    totals->count = 1;
    totals->ns = totals->shortest_ns = totals->longest_ns = 1 + (int64_t)random_below(1000000);
    device->busy_ns[0] += totals->ns;
    name->durations[journal_duration_bucket(totals->ns)]++;
}

static void send_message(struct thread *thread)
{
    uint32_t call = tree_find(thread, "MPI_Send", NODE_MPI);
    struct journal_traffic *traffic = (void *)(thread_node(thread, call) + 1);
    struct journal_peer *peer = route_peer(thread, (int32_t)random_below(3));
    uint64_t bytes = random_below(1000);
    tree_enter(thread, call);
    traffic->sent += bytes;
    traffic->sizes[bytes % JOURNAL_SIZE_BUCKETS]++;
    peer->messages++;
    peer->bytes += bytes;
    tree_leave(thread);
}

static void run_loop(void)
{
    regions_begin("loop");
    for (long long i = 0, count = (long long)random_below(300); i < count; i++)
        loops_begin_iteration("loop", i);
    loops_end("loop");
}

/* It may leave regions open. */
static void live(int number)
{
    static const char *const names[] = {
        "a", "b", "a name that is longer than sixty-four bytes, and needs more room"};
    const char *open[4];
    size_t depth = 0;
    for (int i = 0; i < 1000 * number; i++)
        random_below(2);
    struct thread *thread = thread_self();
    for (int step = 0; step < 40; step++) {
        uint64_t choice = random_below(6);
        if (choice < 2 && depth < LENGTH_OF(open))
            regions_begin(open[depth++] = names[random_below(LENGTH_OF(names))]);
        else if (choice == 2 && depth)
            regions_end(open[--depth]);
        else if (choice == 3)
            send_message(thread);
        else if (choice == 4)
            launch_kernels(thread);
        else
            run_loop();
    }
    header_note_ending(process.journal.header, ENDING_EXIT, 0);
}

static int make_children(void **state)
{
    (void)state;
    spool = scratch_folder();
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, spool, 1);
    setenv(ENV_FEATURES, "7", 1);
    process_start();
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0) {
            live(i);
            _exit(0);
        }
        waitpid(child, NULL, 0);
        char path[JOURNAL_PATH_MAX];
        journal_path(path, spool, "", (uint64_t)child, 0);
        if (!(children[i] = (void *)file_read(spool, basename(path), ROOM, NULL)))
            return -1;
    }
    return 0;
}

static int remove_children(void **state)
{
    (void)state;
    for (int i = 0; i < CHILDREN; i++)
        free(children[i]);
    folder_remove(spool);
    return 0;
}

/* One rate for all. The sealer's own, taken over these few milliseconds, can be off by 1%. */
static double ticks_per_s(const struct journal_header *header)
{
    static double rate;
    if (rate == 0)
        rate = journal_rough_ticks_per_s();
    return header->clock == TICKS_COUNTER ? rate : 1e9;
}

/* With no byte to spare, for the sanitizer. */
static struct journal_header *copy_of(const struct journal_header *header, size_t size)
{
    void *copy = NULL;
    assert_int_equal(posix_memalign(&copy, JOURNAL_ALIGN, size), 0);
    return memcpy(memset(copy, 0, size), header, header->used);
}

/* The tree's rows come in the order of `order`'s. */
static void seal(struct journal_header *const *journals, size_t count, const struct table *order,
                 struct profile *profile)
{
    struct sealed_rank rank = begin_rank(profile, 3);
    FOR_EACH_ROW (const struct tree_row, row, order)
        tree_index_row(&rank.tree, row->key);
    for (size_t i = 0; i < count; i++) {
        struct journal_copy journal;
        if (!journal_parse((char *)copy_of(journals[i], journals[i]->used), journals[i]->used,
                           &journal))
            continue;
        journal.ticks_per_s = ticks_per_s(journal.header);
        add_journal(&rank, &journal, journal.header->end.monotonic_ns);
    }
    rank_finish_tables(&rank);
}

/* Opens the sum anew, as each round does. `scribbles` bytes of the child are changed first. */
static bool add(struct journal_header **header, const struct journal_header *child,
                uint64_t scribbles)
{
    uint32_t capacity = (*header)->used + child->used + SUM_SLACK;
    struct journal_header *larger = copy_of(*header, capacity);
    struct journal_header *scratch = copy_of(child, sum_scratch_bytes(child->used));
    free(*header);
    *header = larger;
    while (scribbles--)
        ((char *)scratch)[random_below(child->used)] = (char)random_below(256);
    scratch->used = child->used;
    struct sum sum;
    double rate = ticks_per_s(child) / 1e9;
    assert_true(sum_open(&sum, larger, capacity));
    bool is_added = sum_add(&sum, scratch, rate);
    sum_close(&sum);
    free(scratch);
    return is_added;
}

static struct journal_header *empty_sum(void)
{
    struct journal_header *header = copy_of(children[0], ROOM);
    memset(header, 0, EMPTY_SUM_BYTES);
    sum_start(header, children[0]);
    return header;
}

static void assert_same_rows(const struct table *a, const struct table *b)
{
    assert_int_equal(a->count, b->count);
    assert_true(a->count > 0);
    for (size_t r = 0; r < a->count; r++) {
        for (const struct column *c = a->schema->columns;
             c < END_OF(a->schema->columns, a->schema->column_count); c++) {
            const void *x = row_field(table_row(a, r), c), *y = row_field(table_row(b, r), c);
            if (c->type == COLUMN_TEXT)
                assert_string_equal(*(char *const *)x, *(char *const *)y);
            else if (c->type != COLUMN_REAL && strcmp(c->name, "longest_position") != 0) /* ties */
                assert_int_equal(*(const int64_t *)x, *(const int64_t *)y);
            for (size_t i = 0; c->type == COLUMN_REAL && i < (c->length ? c->length : 1); i++)
                assert_near(((const double *)x)[i], ((const double *)y)[i],
                            1e-7 + 0.01 * ((const double *)x)[i]);
        }
    }
}

UNIT_TEST(a_sum_seals_as_its_children_do)
{
    struct journal_header *sum = empty_sum();
    for (int i = 0; i < CHILDREN; i++)
        assert_true(add(&sum, children[i], 0));
    struct profile apart, together;
    seal(children, CHILDREN, &(struct table){0}, &apart);
    seal(&sum, 1, &apart.tree, &together);
    assert_same_rows(&apart.tree, &together.tree);
    assert_same_rows(&apart.sizes, &together.sizes);
    assert_same_rows(&apart.peers, &together.peers);
    assert_same_rows(loops_table(&apart), loops_table(&together));
    assert_same_rows(streams_table(&apart), streams_table(&together));
    assert_same_rows(devices_table(&apart), devices_table(&together));
    assert_int_equal(together.warnings.count, 0);

    uint32_t used = sum->used;
    for (int i = 0; i < CHILDREN; i++)
        assert_true(add(&sum, children[i], 0));
    assert_int_equal(sum->used, used);
    assert_int_equal(sum->processes, 2 * CHILDREN);
    profile_destroy(&apart);
    profile_destroy(&together);
    free(sum);
}

UNIT_TEST(a_scribbled_child_harms_neither_its_adder_nor_the_sealer)
{
    int added = 0;
    for (int round = 0; round < 200; round++) {
        struct journal_header *sum = empty_sum();
        for (int i = 0; i < 5; i++)
            added += add(&sum, children[random_below(CHILDREN)], random_below(100));
        struct profile profile;
        seal(&sum, 1, &(struct table){0}, &profile);
        assert_null(profile_fault(&profile));
        profile_destroy(&profile);
        free(sum);
    }
    assert_in_range(added, 300, 999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_seals_as_its_children_do),
        cmocka_unit_test(a_scribbled_child_harms_neither_its_adder_nor_the_sealer),
    };
    return cmocka_run_group_tests(tests, make_children, remove_children);
}
