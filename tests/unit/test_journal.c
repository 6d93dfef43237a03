/* The journal, written by the library's own code in this process and read by the sealer's. */
#include "annotations/metadata.h"
#include "annotations/regions.h"
#include "core/tree/timeline.h"
#include "core/tree/tree.h"
#include "journal/others.h"
#include "mpi/routes.h"
#include "sealed.h"
#include "unit.h"

#include <unistd.h>

static const char *spool;

static int start_recording(void **state)
{
    (void)state;
    spool = scratch_folder();
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, spool, 1);
    setenv(ENV_FEATURES, "3", 1);
    process_start();
    return thread_self() ? 0 : -1;
}

static int remove_spool(void **state)
{
    (void)state;
    folder_remove(spool);
    return 0;
}

static char *journal_bytes(size_t *size)
{
    char path[JOURNAL_PATH_MAX];
    journal_path(path, spool, "", (uint64_t)getpid(), 0);
    return file_read(spool, basename(path), process.journal.mapping.size, size);
}

/* Returns whether the bytes were a journal. Destroy the profile either way. */
static bool seal_bytes(char *bytes, size_t size, struct profile *profile)
{
    struct journal_copy journal;
    struct sealed_rank rank = begin_rank(profile, 1);
    if (!journal_parse(bytes, size, &journal))
        return false;
    add_journal(&rank, &journal, clock_ns(CLOCK_MONOTONIC));
    rank_finish_tables(&rank);
    return true;
}

static void seal_now(struct profile *profile)
{
    size_t size;
    char *bytes = journal_bytes(&size);
    assert_true(seal_bytes(bytes, size, profile));
}

static int64_t calls_named(const struct profile *profile, const char *name)
{
    int64_t calls = 0;
    FOR_EACH_ROW (const struct tree_row, row, &profile->tree)
        calls += strcmp(row->key.name, name) == 0 ? row->totals.calls : 0;
    return calls;
}

UNIT_TEST(is_exact_at_every_instant_of_a_random_walk)
{
    static const char *const names[] = {"a", "b", "c", "a rather longer name than the others"};
    int64_t begun[LENGTH_OF(names)] = {0};
    size_t open[6], depth = 0;
    char buffer[64];
    for (int step = 0; step < 3000 || depth; step++) {
        bool begins = step < 3000 && depth < LENGTH_OF(open) && (!depth || random_below(2));
        size_t name = begins ? open[depth++] = random_below(LENGTH_OF(names)) : open[--depth];
        begun[name] += begins;
        snprintf(buffer, sizeof buffer, "%s", names[name]);
        uint64_t way = random_below(3);
        if (way == 0)
            (begins ? regions_begin_handle : regions_end_handle)(regions_handle_for(buffer));
        else
            (begins ? regions_begin : regions_end)(way == 1 ? buffer : names[name]);
        if (step % 10)
            continue;

        struct profile profile;
        seal_now(&profile);
        for (size_t i = 0; i < LENGTH_OF(names); i++)
            assert_int_equal(calls_named(&profile, names[i]), begun[i]);
        const char *path[MOST_TREE_DEPTH];
        const struct thread_row *thread = profile.threads.rows;
        assert_int_equal(tree_path(&profile.tree, thread->inside, path), depth);
        for (size_t i = 0; i < depth; i++)
            assert_string_equal(path[i], names[open[i]]);

        double top_s = 0, self_s = 0;
        FOR_EACH_ROW (const struct tree_row, row, &profile.tree) {
            top_s += row->key.parent == NOT_KNOWN ? row->time_s : 0;
            self_s += row->self_s;
        }
        assert_near(self_s, top_s, 1e-4);
        assert_int_equal(profile.warnings.count, 0);
        profile_destroy(&profile);
    }
}

UNIT_TEST(the_timeline_keeps_every_tick_in_its_place)
{
    enum {
        SPANS = 400
    };
    struct thread *thread = thread_self();
    int64_t origin = process.journal.header->start_ticks, now = 0, spans[SPANS][2];
    for (int i = 0; i < SPANS; i++) {
        spans[i][0] = now += (int64_t)random_below(UINT64_C(1) << (10 + i / 16));
        spans[i][1] = now += (int64_t)random_below(UINT64_C(1) << (10 + i / 16));
        timeline_add(thread, origin + spans[i][0], origin + spans[i][1]);
    }
    uint32_t shift = thread->shared->shift;
    assert_in_range(now >> shift, JOURNAL_TIMELINE_BINS / 2, JOURNAL_TIMELINE_BINS - 1);
    for (int64_t bin = 0; bin < JOURNAL_TIMELINE_BINS; bin++) {
        int64_t expected = 0;
        for (int i = 0; i < SPANS; i++) {
            int64_t from = spans[i][0] > bin << shift ? spans[i][0] : bin << shift;
            int64_t to = spans[i][1] < (bin + 1) << shift ? spans[i][1] : (bin + 1) << shift;
            expected += to > from ? to - from : 0;
        }
        assert_int_equal(thread->shared->bins[shift & 1][bin], expected);
    }
}

UNIT_TEST(scribbles_never_give_an_unsafe_profile)
{
    struct thread *thread = thread_self();
    metadata_set("mesh", "fine");
    route_peer(thread, 3)->messages = 1;
    tree_enter(thread, tree_find(thread, "MPI_Send", NODE_MPI));
    int readable = 0;
    for (int round = 0; round < 1000; round++) {
        size_t size;
        char *bytes = journal_bytes(&size);
        size_t span = round % 2 ? 8192 : process.journal.header->used;
        for (uint64_t n = 1 + random_below(200); n--;)
            bytes[random_below(span)] = (char)(random_below(2) ? random_below(256) : 0xff);
        struct profile profile;
        readable += seal_bytes(bytes, round % 10 ? size : random_below(size), &profile);
        assert_null(profile_fault(&profile));
        profile_destroy(&profile);
    }
    assert_true(readable > 500);
    tree_leave(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_exact_at_every_instant_of_a_random_walk),
        cmocka_unit_test(the_timeline_keeps_every_tick_in_its_place),
        cmocka_unit_test(scribbles_never_give_an_unsafe_profile),
    };
    return cmocka_run_group_tests(tests, start_recording, remove_spool);
}
