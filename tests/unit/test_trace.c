/* Traces: the clock under NTP, the order of events, the file, and sealing against a deadline. */
#include "annotations/regions.h"
#include "core/tree/tree.h"
#include "journal/others.h"
#include "model/warnings.h"
#include "seal/trace/order.h"
#include "seal/trace/trace.h"
#include "sealed.h"
#include "store/trace/reader.h"
#include "unit.h"

#include <unistd.h>

#define TICKS_PER_S 3e9
#define SECOND INT64_C(3000000000)

enum {
    HOURS = 10,
    STEERING_S = 64,
    MOST_EVENTS = 30000,
};

static const char *folder;
static char path[64];
static struct trace_event events[MOST_EVENTS], expected[MOST_EVENTS];
static size_t count, expected_count;

static int start_recording(void **state)
{
    (void)state;
    folder = scratch_folder();
    snprintf(path, sizeof path, "%s/rank-0.h5", folder);
    unsetenv(ENV_NODE_SPOOL);
    setenv(ENV_SPOOL, folder, 1);
    setenv(ENV_FEATURES, "18", 1);
    process_start();
    return thread_self() && trace_is_on() ? 0 : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    folder_remove(folder);
    return 0;
}

/* A clock that NTP drives 2 ppm fast and slow by turns, around a drift of 30 ppm. */
static int64_t steered_ns(int64_t ticks)
{
    double s = (double)ticks / TICKS_PER_S, phase = fmod(s, 2 * STEERING_S);
    return (int64_t)((s * (1 + 30e-6) + 2e-6 * fmin(phase, 2 * STEERING_S - phase)) * 1e9);
}

UNIT_TEST(follows_a_steered_clock_for_hours_and_ignores_scribbled_points)
{
    struct trace_clock clock;
    trace_clock_init(&clock);
    const int64_t end = SECOND * 3600 * HOURS;
    for (int64_t ticks = SECOND; ticks <= end; ticks += SECOND / 4) {
        int64_t jitter = (int64_t)random_below(60) - 30;
        table_append(&clock.points, &(struct pair){ticks, steered_ns(ticks) + jitter});
    }
    for (int i = 0; i < 100; i++)
        table_append(&clock.points, &(struct pair){(int64_t)random_below(end) * (i % 3),
                                                   (int64_t)random_below(MOST_TIME)});
    const int64_t offsets[] = {5000, 7, INT64_C(1) << 59, 5000, 5000};
    for (size_t i = 0; i < LENGTH_OF(offsets); i++)
        table_append(&clock.offsets, &(struct pair){offsets[i]});
    trace_clock_settle(&clock, TICKS_PER_S * 1.001, false);

    struct time_map map = {.clock = &clock, .counts_ticks = true};
    int64_t last = 0;
    for (int64_t ticks = SECOND; ticks < end + SECOND / 4;
         ticks += (int64_t)random_below(SECOND / 2)) {
        int64_t ns = time_map_unix_ns(&map, ticks, true);
        assert_near(ns - 5000, steered_ns(ticks), ticks < end ? 300 : 1200);
        assert_true(ns >= last);
        last = ns;
    }
    trace_clock_destroy(&clock);
}

/* Mostly no time passes, as with a coarse counter. An event's node is its depth. */
static void visit_at_random(int64_t *now, uint32_t depth)
{
    struct trace_event *event = &expected[expected_count++];
    *event = (struct trace_event){.begin_unix_ns = *now, .flow = expected_count, .node = depth};
    *now += random_below(3) == 0;
    while (depth < 9 && expected_count < MOST_EVENTS && random_below(2))
        visit_at_random(now, depth + 1);
    event->duration_ns = *now - event->begin_unix_ns;
    events[count++] = *event;
    *now += random_below(3) == 0;
}

UNIT_TEST(puts_visits_in_the_order_in_which_they_began_even_when_times_tie)
{
    static const uint8_t depths[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    count = expected_count = 0;
    for (int64_t now = 0; expected_count < MOST_EVENTS;)
        visit_at_random(&now, 0);
    order_nested(events, count, depths);
    assert_memory_equal(events, expected, sizeof events);
}

static struct trace_reader *open_written(struct store_writer *writer, struct table *tracks)
{
    struct error error;
    assert_int_equal(store_commit(writer, &error), 0);
    *tracks = (struct table){.schema = &track_schema};
    struct trace_reader *reader = trace_open(path, 0, tracks, &error);
    assert_non_null(reader);
    return reader;
}

UNIT_TEST(reads_back_any_part_of_what_was_written)
{
    static const int64_t durations[] = {0, 7, UINT32_MAX - 1, UINT32_MAX, INT64_C(1) << 50};
    for (size_t i = 0; i < MOST_EVENTS; i++) /* only one chunk has flows */
        expected[i] = (struct trace_event){
            (int64_t)random_below(INT64_MAX), durations[random_below(LENGTH_OF(durations))],
            i / 1000 == 10 ? random_below(UINT32_MAX) : 0, (uint32_t)i, random_below(50) == 0};
    struct store_writer *writer = store_create(path, FILE_RANK);
    struct trace_store *store = trace_store_create(writer, 0);
    struct track_row track = {TRACK_STREAM, 1, NOT_KNOWN, "cuda", 2, 3, MOST_EVENTS, 4, 5};
    trace_store_add(store, expected, 100);
    trace_store_add(store, expected + 100, MOST_EVENTS - 100);
    trace_store_finish(store, &(struct table){&track_schema, &track, 1, 1},
                       (struct trace_clock_row){true, 20, 30});

    struct table tracks;
    struct error error;
    struct trace_reader *reader = open_written(writer, &tracks);
    assert_int_equal(tracks.count, 1);
    assert_string_equal(((struct track_row *)tracks.rows)->backend, "cuda");
    assert_int_equal(trace_clock_of(reader).most_error_ns, 30);
    for (int i = 0; i < 20; i++) {
        size_t first = i ? random_below(MOST_EVENTS) : 0;
        size_t some = i ? random_below(MOST_EVENTS - first) : MOST_EVENTS;
        assert_int_equal(trace_read(reader, (int64_t)first, some, events, &error), 0);
        assert_memory_equal(events, expected + first, some * sizeof *events);
    }
    assert_int_equal(trace_read(reader, MOST_EVENTS, 1, events, &error), -1);
    assert_int_equal(trace_read(reader, -1, 1, events, &error), -1);
    assert_null(trace_open(path, 1, &tracks, &error));
    trace_close(reader);
    table_clear(&tracks);
}

/* Seals this process's trace, with a tick for a nanosecond, into `events`. Returns its track. */
static struct track_row seal_own(int64_t deadline_ns, struct profile *profile)
{
    struct journal_copy journal;
    struct trace_clock clock;
    struct event_array held = {0};
    trace_clock_init(&clock);
    struct sealed_rank rank = begin_rank(profile, 1);
    char own[JOURNAL_PATH_MAX];
    journal_path(own, folder, "", (uint64_t)getpid(), 0);
    assert_true(journal_read(folder, basename(own), &journal));
    struct sealed_process sealed = {&rank, &journal, .end_ns = clock_ns(CLOCK_MONOTONIC)};
    sealed_process_add_tables(&sealed);
    struct rank_trace trace = {folder, &clock, deadline_ns, store_create(path, FILE_RANK),
                               0,      &held};
    rank_trace_add_process(&trace, &sealed);
    rank_trace_finish(&trace, profile);

    struct table tracks;
    struct trace_reader *reader = open_written(trace.writer, &tracks);
    assert_int_equal(tracks.count, 1);
    struct track_row track = *(struct track_row *)tracks.rows;
    assert_in_range(track.events, 0, MOST_EVENTS);
    assert_int_equal(trace_read(reader, 0, (size_t)track.events, events, &(struct error){{0}}), 0);
    trace_close(reader);
    table_clear(&tracks);
    free(held.events);
    sealed_process_destroy(&sealed);
    rank_finish_tables(&rank);
    journal_copy_destroy(&journal);
    return track;
}

/* Times are made up, so that they fall on both sides of what each kind of slot can hold. */
UNIT_TEST(slots_hold_any_time_exactly_and_a_deadline_costs_only_events)
{
    struct thread *thread = thread_self();
    regions_begin("visit");
    struct journal_node *node = thread_node(thread, thread->current);
    node->ticks += node->entered; /* the thread stays inside, but the visit is not open */
    int64_t now = node->entered;
    uint64_t flows = 0, number = 0;
    for (size_t i = 0; i < MOST_EVENTS; i++) {
        unsigned bits = i < MOST_EVENTS / 2 ? 8 : i < MOST_EVENTS - 2000 ? 24 : 44;
        node->entered = now += 1 + (int64_t)random_below(UINT64_C(1) << random_below(bits));
        bool launches = random_below(10) == 0;
        for (uint64_t times = launches * (1 + random_below(2)); times--;)
            trace_launch(number += 1 + random_below(UINT64_C(1) << random_below(18)));
        now += (int64_t)random_below(UINT64_C(1) << random_below(bits));
        trace_visit(node, now);
        expected[i] =
            (struct trace_event){node->entered, now - node->entered, launches ? ++flows : 0};
    }
    struct profile profile;
    assert_int_equal(seal_own(INT64_MAX, &profile).events, MOST_EVENTS);
    assert_memory_equal(events, expected, sizeof events);
    assert_int_equal(profile.warnings.count, 0);
    profile_destroy(&profile);

    struct track_row late = seal_own(0, &profile);
    assert_int_equal(late.events, 0);
    assert_int_equal(late.dropped, MOST_EVENTS);
    assert_int_equal(late.full_unix_ns, expected[0].begin_unix_ns);
    assert_ptr_equal(gap_with_code(((struct warning_row *)profile.warnings.rows)->code),
                     &gap_trace_unsealed);
    profile_destroy(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_steered_clock_for_hours_and_ignores_scribbled_points),
        cmocka_unit_test(puts_visits_in_the_order_in_which_they_began_even_when_times_tie),
        cmocka_unit_test(reads_back_any_part_of_what_was_written),
        cmocka_unit_test(slots_hold_any_time_exactly_and_a_deadline_costs_only_events),
    };
    return cmocka_run_group_tests(tests, start_recording, remove_folder);
}
