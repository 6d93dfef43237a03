/* Aligning clocks: simulated nodes exchange messages in true time, and tell their own times. */
#include "sources/waits/clocks/clocks.h"
#include "unit.h"
#include "util/alloc.h"

#define US 1e3
#define MS 1e6
#define SECOND 1e9
#define DAY (86400 * SECOND)
#define EPOCH_NS INT64_C(1800000000000000000)

enum {
    MOST_NODES = 4096,
    PARTS = 5,
    TRIALS = 12,
};

struct node {
    int64_t offset_ns;
    double drift, wander_ns; /* the second is the height of a wave over the run */
    double step_at, step_ns;
    double now; /* true */
    bool is_missing;
};

static struct world {
    int count;
    double span;     /* of the run, roughly */
    double stall_ns; /* half of the calls that wait end up to this much later */
    struct node nodes[MOST_NODES];
    struct clock_bounds *all, *parts[PARTS]; /* the parts are optional, and share what `all` gets */
    struct clocks *clocks;
} world;

static const struct crew alone = {.size = 1, .fan = 2};

static double between(double least, double most)
{
    return least + (most - least) * (double)random_below(1000000) / 1e6;
}

static uint64_t id_of(int node)
{
    return (uint64_t)node * UINT64_C(0x9e3779b97f4a7c15);
}

static int64_t reading(int node, double time)
{
    const struct node *own = &world.nodes[node];
    return EPOCH_NS + own->offset_ns +
           (int64_t)(time * (1 + own->drift) + own->wander_ns * sin(6 * time / world.span) +
                     (time > own->step_at ? own->step_ns : 0));
}

static void end_world(void)
{
    clocks_destroy(world.clocks);
    clock_bounds_destroy(world.all);
    memset(&world, 0, sizeof world);
}

/* Offsets are of up to `most_offset` either way, and drifts likewise. */
static void begin_world(int count, double span, double most_offset, double most_drift)
{
    end_world();
    world.count = count;
    world.span = span;
    world.all = clock_bounds_create();
    for (int i = 0; i < count; i++)
        world.nodes[i] = (struct node){(int64_t)between(-most_offset, most_offset),
                                       between(-most_drift, most_drift)};
}

static struct clock_bounds *some_part(void)
{
    return world.parts[0] ? world.parts[random_below(PARTS)] : NULL;
}

static void init(void)
{
    for (int i = 0; i < world.count; i++) {
        int64_t entered_ns = reading(i, -between(50 * MS, 300 * MS));
        int64_t left_ns = reading(i, world.nodes[i].now = between(0, MS));
        struct clock_bounds *part = some_part();
        if (!world.nodes[i].is_missing)
            clock_bounds_add_init(world.all, id_of(i), entered_ns, left_ns);
        if (part)
            clock_bounds_add_init(part, id_of(i), entered_ns, left_ns);
    }
}

static double end_of_call(double entered, double partner)
{
    bool stalls = partner > entered && random_below(2);
    return fmax(entered, partner) + between(2 * US, 4 * US) +
           (stalls ? between(0, world.stall_ns) : 0);
}

/* Among every `stride`th node of `count` from `first`. */
static void meet(int first, int stride, int count, uint64_t number)
{
    double last = 0;
    for (int i = 0; i < count; i++)
        last = fmax(last, world.nodes[first + i * stride].now);
    for (int i = 0; i < count; i++) {
        int node = first + i * stride;
        double entered = world.nodes[node].now;
        world.nodes[node].now = end_of_call(entered, last);
        struct clock_meeting meeting = {id_of(node), (uint64_t)(first + MOST_NODES * stride),
                                        number, reading(node, entered),
                                        reading(node, world.nodes[node].now)};
        struct clock_bounds *part = some_part();
        if (!world.nodes[node].is_missing)
            clock_bounds_add_meeting(world.all, &meeting);
        if (part)
            clock_bounds_add_meeting(part, &meeting);
    }
}

static void tell_message(int from, int to, double sent, double entered, bool is_alone)
{
    struct clock_message message = {id_of(from),
                                    id_of(to),
                                    reading(from, sent),
                                    reading(to, entered),
                                    reading(to, world.nodes[to].now),
                                    64,
                                    is_alone};
    struct clock_bounds *part = some_part();
    if (!world.nodes[from].is_missing && !world.nodes[to].is_missing)
        clock_bounds_add_message(world.all, &message);
    if (part)
        clock_bounds_add_message(part, &message);
}

static void pass(int from, int to)
{
    double entered = world.nodes[to].now;
    world.nodes[to].now = end_of_call(entered, world.nodes[from].now);
    tell_message(from, to, world.nodes[from].now, entered, true);
}

/* Each node of a ring sends to both sides, and waits for both in one call. */
static void swap_halos(void)
{
    static double sent[MOST_NODES];
    for (int i = 0; i < world.count; i++)
        sent[i] = world.nodes[i].now;
    for (int i = 0; i < world.count; i++) {
        int left = (i + world.count - 1) % world.count, right = (i + 1) % world.count;
        world.nodes[i].now = end_of_call(sent[i], fmax(sent[left], sent[right]));
        tell_message(left, i, sent[left], sent[i], false);
        tell_message(right, i, sent[right], sent[i], false);
    }
}

enum pattern {
    COLLECTIVES,
    HALOS,
    ONE_WAY, /* from the last node down to the first */
    GRID,    /* collectives along rows of four, and a hundredth as many along columns */
    PATTERNS
};

enum {
    MOVING = -1
};

/* The late node takes a third longer over each step. */
static void run(enum pattern pattern, int steps, int late)
{
    init();
    for (int step = 0; step < steps; step++) {
        int slow = late == MOVING ? (int)random_below((uint64_t)world.count) : late;
        for (int i = 0; i < world.count; i++)
            world.nodes[i].now +=
                world.span / steps * between(0.74, 0.76) * (i == slow ? 4 : 3) / 3;
        if (pattern == COLLECTIVES)
            meet(0, 1, world.count, (uint64_t)step);
        if (pattern == HALOS)
            swap_halos();
        for (int i = world.count - 1; pattern == ONE_WAY && i > 0; i--)
            pass(i, i - 1);
        for (int row = 0; pattern == GRID && row < world.count; row += 4)
            meet(row, 1, 4, (uint64_t)step);
        for (int column = 0; pattern == GRID && step % 100 == 0 && column < 4; column++)
            meet(column, 4, world.count / 4, (uint64_t)step);
    }
}

static void align(void)
{
    assert_non_null(world.clocks = clocks_agree(&alone, world.all));
}

static int64_t aligned(int node, double time)
{
    return clock_map_ns(clocks_map(world.clocks, id_of(node)), reading(node, time));
}

static double worst_error(int a, int b, double from, double to)
{
    double worst = 0;
    for (int i = 0; i <= 50; i++) {
        double time = from + (to - from) * i / 50;
        worst = fmax(worst, fabs((double)(aligned(a, time) - aligned(b, time))));
    }
    return worst;
}

static void assert_neighbours_within(double most)
{
    for (int i = 1; i < world.count; i++)
        assert_near(worst_error(i - 1, i, world.span / 50, world.span * 0.7), 0, most);
}

UNIT_TEST(offsets_and_drifts_are_found_though_one_node_is_always_late)
{
    const double offsets[] = {2 * MS, 3 * SECOND, 400 * DAY}, spans[] = {SECOND, 3600 * SECOND};
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int trial = 0; trial < TRIALS; trial++) {
            int count = pattern == GRID ? 8 : 2 + (int)random_below(4);
            begin_world(count, spans[trial % 2], offsets[trial % 3], 1e-4);
            /* Messages that are not sure to be waited for cannot overrule a plausible clock. */
            if (pattern == HALOS && trial % 3 == 0)
                continue;
            run(pattern, 600, pattern == ONE_WAY || trial % 4 < 2 ? count - 1 : MOVING);
            align();
            /* One that is within a network's latency of another is left as it is. */
            assert_neighbours_within(trial % 3 ? 10 * US : 110 * US);
        }
    }
}

UNIT_TEST(the_error_is_microseconds_and_the_doubt_says_so)
{
    for (enum pattern pattern = 0; pattern < GRID; pattern++) {
        for (int trial = 0; trial < TRIALS; trial++) {
            begin_world(2, 100 * SECOND, DAY, 1e-4);
            run(pattern, 3000, 1);
            align();
            double error = worst_error(0, 1, 0, 70 * SECOND);
            int64_t doubt_ns = clocks_doubt_ns(world.clocks, id_of(0), id_of(1));
            assert_near(error, 0, 4 * US);
            assert_in_range(doubt_ns, 1, 10 * US);
        }
    }
}

UNIT_TEST(clocks_that_agree_are_left_alone_whoever_is_late_or_stalls)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int trial = 0; trial < 3 * TRIALS; trial++) {
            int count = pattern == GRID ? 8 : 2 + (int)random_below(4);
            begin_world(count, between(0.2, 20) * SECOND, 0, 0);
            world.stall_ns = trial % 3 * 4 * MS;
            run(pattern, 1 + (int)random_below(trial % 2 ? 10 : 300),
                (int)random_below((uint64_t)count + 1) - 1);
            align();
            for (int i = 0; i < count; i++)
                assert_null(clocks_map(world.clocks, id_of(i)));
        }
    }
}

UNIT_TEST(only_the_clock_that_differs_is_moved)
{
    for (int shifted = 0; shifted < 5; shifted++) {
        begin_world(5, SECOND, 0, 0);
        world.nodes[shifted].offset_ns = (int64_t)((shifted % 2 ? 3 : -3) * SECOND);
        run(COLLECTIVES, 100, 4);
        align();
        for (int i = 0; i < 5; i++)
            assert_int_equal(clocks_map(world.clocks, id_of(i)) != NULL, i == shifted);
        assert_neighbours_within(4 * US);
    }
}

UNIT_TEST(stalls_on_a_busy_node_do_not_move_the_fit)
{
    for (enum pattern pattern = 0; pattern < GRID; pattern++) {
        for (int trial = 0; trial < 3 * TRIALS; trial++) {
            begin_world(2, 3 * SECOND, 5 * SECOND, 0);
            world.stall_ns = 4 * MS;
            run(pattern, 40, pattern == ONE_WAY || trial % 2 ? 1 : MOVING);
            align();
            assert_neighbours_within(20 * US);
        }
    }
}

UNIT_TEST(a_rate_that_wanders_is_followed)
{
    for (enum pattern pattern = 0; pattern < GRID; pattern++) {
        begin_world(2, 3600 * SECOND, SECOND, 1e-4);
        world.nodes[1].wander_ns = 2 * MS;
        run(pattern, 20000, 1);
        align();
        assert_neighbours_within(60 * US);
    }
}

UNIT_TEST(a_step_spoils_only_its_own_moment)
{
    for (enum pattern pattern = 0; pattern < GRID; pattern++) {
        for (int trial = 0; trial < TRIALS; trial++) {
            begin_world(2, 1000 * SECOND, SECOND, 1e-4);
            struct node *stepped = &world.nodes[random_below(2)];
            stepped->step_at = between(100, 600) * SECOND;
            stepped->step_ns = (trial % 2 ? 1 : -1) * between(0.1, 2) * SECOND;
            run(pattern, 5000, 1);
            align();
            assert_near(worst_error(0, 1, 10 * SECOND, stepped->step_at - 50 * SECOND), 0, 50 * US);
            assert_near(worst_error(0, 1, stepped->step_at + 50 * SECOND, 700 * SECOND), 0,
                        50 * US);
        }
    }
}

UNIT_TEST(a_wrong_match_is_outvoted)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        begin_world(2, 10 * SECOND, trial % 2 * SECOND, 0);
        run(HALOS, 1000, MOVING);
        double time = world.nodes[1].now = between(0, 7 * SECOND);
        tell_message(0, 1, time + SECOND, time - US, true);
        align();
        assert_neighbours_within(trial % 2 ? 4 * US : 0);
    }
}

UNIT_TEST(a_receiver_that_never_waits_is_placed_by_init)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        begin_world(2, SECOND, 0, 0);
        world.nodes[0].offset_ns = (int64_t)((trial % 2 ? 3 : -3) * SECOND);
        run(ONE_WAY, 20, 0);
        align();
        assert_neighbours_within(MS);
        assert_in_range(clocks_doubt_ns(world.clocks, id_of(0), id_of(1)),
                        worst_error(0, 1, 0, SECOND), 100 * MS);
    }
}

UNIT_TEST(clocks_that_nothing_links_are_not_compared)
{
    begin_world(5, SECOND, SECOND, 0);
    for (int step = 0; step < 20; step++) {
        world.nodes[0].now = world.nodes[2].now += MS;
        pass(0, 1);
        pass(2, 3);
    }
    align();
    assert_in_range(clocks_doubt_ns(world.clocks, id_of(0), id_of(1)), 0, 10 * US);
    assert_int_equal(clocks_doubt_ns(world.clocks, id_of(1), id_of(2)), NOT_KNOWN);
    assert_int_equal(clocks_doubt_ns(world.clocks, id_of(1), id_of(4)), NOT_KNOWN);
    assert_int_equal(clocks_doubt_ns(world.clocks, id_of(4), id_of(4)), 0);
}

UNIT_TEST(thousands_of_nodes_with_some_missing_fit_in_bounded_memory)
{
    for (enum pattern pattern = COLLECTIVES; pattern <= HALOS; pattern++) {
        begin_world(MOST_NODES, 100 * SECOND, DAY, 1e-4);
        for (int i = 0; i < 20; i++)
            world.nodes[random_below(MOST_NODES)].is_missing = true;
        run(pattern, 60, MOVING);
        struct bytes bytes = {0};
        clock_bounds_pack(&bytes, world.all);
        assert_in_range(bytes.size, 0, MOST_NODES * 1024);
        bytes_clear(&bytes);
        align();
        int astray = 0;
        for (int i = 1; i < MOST_NODES; i++)
            if (!world.nodes[i - 1].is_missing && !world.nodes[i].is_missing)
                astray += worst_error(i - 1, i, 5 * SECOND, 70 * SECOND) > 50 * US;
        assert_in_range(astray, 0, pattern == HALOS ? MOST_NODES / 100 : 0);
    }
}

UNIT_TEST(the_result_is_the_same_however_the_work_is_divided)
{
    const int counts[] = {4, 40, 300};
    for (size_t trial = 0; trial < LENGTH_OF(counts); trial++) {
        begin_world(counts[trial], 10 * SECOND, SECOND, 1e-4);
        for (int i = 0; i < PARTS; i++)
            world.parts[i] = clock_bounds_create();
        run(GRID, 300, MOVING);
        for (int i = 0; i < 20000; i++) {
            int from = (int)random_below((uint64_t)world.count);
            world.nodes[from].now += between(0, MS);
            pass(from, (int)random_below((uint64_t)world.count));
        }
        for (int i = PARTS - 1; i > 0; i--) {
            struct bytes bytes = {0};
            clock_bounds_pack(&bytes, world.parts[i]);
            clock_bounds_absorb(bytes.data, world.parts[random_below((uint64_t)i)]);
            clock_bounds_destroy(world.parts[i]);
            bytes_clear(&bytes);
        }
        align();
        struct clocks *divided = clocks_agree(&alone, world.parts[0]);
        for (int i = 0; i < world.count; i++) {
            double time = between(0, 10 * SECOND);
            assert_int_equal(clock_map_ns(clocks_map(divided, id_of(i)), reading(i, time)),
                             aligned(i, time));
            assert_int_equal(clocks_doubt_ns(divided, id_of(0), id_of(i)),
                             clocks_doubt_ns(world.clocks, id_of(0), id_of(i)));
        }
        clocks_destroy(divided);
        clock_bounds_destroy(world.parts[0]);
    }
}

static int64_t any_time(void)
{
    const int64_t odd[] = {INT64_MIN, -1, 0, INT64_MAX};
    return random_below(8) ? EPOCH_NS + (int64_t)random_below(UINT64_C(1) << random_below(62))
                           : odd[random_below(LENGTH_OF(odd))];
}

UNIT_TEST(maps_never_fall_whatever_they_are_made_from)
{
    for (int trial = 0; trial < 200; trial++) {
        begin_world(4, SECOND, 0, 0);
        for (uint64_t i = random_below(200); i > 0; i--) {
            uint64_t a = id_of((int)random_below(4)), b = id_of((int)random_below(4));
            clock_bounds_add_message(world.all,
                                     &(struct clock_message){a, b, any_time(), any_time(),
                                                             any_time(), (int64_t)i - 9, i % 2});
            clock_bounds_add_meeting(
                world.all, &(struct clock_meeting){a, i % 2, i % 7, any_time(), any_time()});
            clock_bounds_add_init(world.all, b, any_time(), any_time());
        }
        align();
        for (int i = 0; i < 400; i++) {
            const struct clock_map *map = clocks_map(world.clocks, id_of(i % 4));
            int64_t a = any_time(), b = any_time();
            assert_true(clock_map_ns(map, a < b ? a : b) <= clock_map_ns(map, a < b ? b : a));
            assert_true(clocks_doubt_ns(world.clocks, id_of(0), id_of(i % 4)) >= NOT_KNOWN);
        }
    }
    end_world();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_and_drifts_are_found_though_one_node_is_always_late),
        cmocka_unit_test(the_error_is_microseconds_and_the_doubt_says_so),
        cmocka_unit_test(clocks_that_agree_are_left_alone_whoever_is_late_or_stalls),
        cmocka_unit_test(only_the_clock_that_differs_is_moved),
        cmocka_unit_test(stalls_on_a_busy_node_do_not_move_the_fit),
        cmocka_unit_test(a_rate_that_wanders_is_followed),
        cmocka_unit_test(a_step_spoils_only_its_own_moment),
        cmocka_unit_test(a_wrong_match_is_outvoted),
        cmocka_unit_test(a_receiver_that_never_waits_is_placed_by_init),
        cmocka_unit_test(clocks_that_nothing_links_are_not_compared),
        cmocka_unit_test(thousands_of_nodes_with_some_missing_fit_in_bounded_memory),
        cmocka_unit_test(the_result_is_the_same_however_the_work_is_divided),
        cmocka_unit_test(maps_never_fall_whatever_they_are_made_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
