/* Binning ranks for the page: nothing is lost or made up, and a missing rank is no zero. */
#include "analysis/peer_matrix.h"
#include "analysis/time_split.h"
#include "analysis/tree_spread.h"
#include "sources/split/views/heat_map.h"
#include "unit.h"

static struct profile step;
static struct error error;

static void begin_step(int64_t ranks)
{
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){.ranks = ranks});
}

static struct rank_row *add_rank(int64_t rank, double start_s, double elapsed_s, double mpi_s)
{
    struct time_split split = split_unknown();
    split.s[SPLIT_PROGRAM] = elapsed_s - mpi_s;
    split.s[SPLIT_COMMUNICATION] = mpi_s;
    return table_append(&step.ranks, &(struct rank_row){.rank = rank,
                                                        .split = split,
                                                        .instrumented = true,
                                                        .uses_mpi = true,
                                                        .start_unix_s = 1000 + start_s,
                                                        .elapsed_s = elapsed_s,
                                                        .window_s = elapsed_s,
                                                        .mpi_s = mpi_s,
                                                        .gpu_wait_s = NAN});
}

/* It spends the second half of its life in MPI. */
static void add_half_busy_rank(int64_t rank, double start_s, double elapsed_s)
{
    add_rank(rank, start_s, elapsed_s, elapsed_s / 2);
    struct timeline_row timeline = {rank, 0, elapsed_s, elapsed_s / 2, {0, elapsed_s / 2}};
    table_append(&step.timeline, &timeline);
}

static void add_tree_row(int64_t parent, double max_s)
{
    table_append(&step.tree, &(struct merged_row){.key.parent = parent, .time.max = max_s});
}

static double random_share(void)
{
    return (double)random_below(1001) / 1000;
}

UNIT_TEST(bins_hold_every_rank_once)
{
    for (int round = 0; round < 2000; round++) {
        int64_t ranks = 1 + (int64_t)random_below(round % 2 ? MOST_RANKS : 600), held = 0;
        size_t most = 1 + random_below(256);
        int64_t first = round % 3 ? (int64_t)random_below(5000) : 0, last = first + ranks - 1;
        struct rank_bins bins = rank_bins_of(first, last, most);
        for (size_t bin = 0; bin < bins.count; bin++) {
            assert_int_equal(rank_bin_start(&bins, bin), first + held);
            assert_int_equal(rank_bin(&bins, first + held), bin);
            held += rank_bin_size(&bins, bin);
        }
        assert_int_equal(held, ranks);
        assert_in_range(bins.count, 1, most);
        assert_int_equal(rank_bin(&bins, last), bins.count - 1);
        assert_true(first || bins.width == 1 || bins.width / 2 * (int64_t)most < ranks);
    }
}

UNIT_TEST(a_steps_parts_add_up_to_its_ranks_lives)
{
    begin_step(40);
    double lives_s = 0;
    for (int64_t number = 0; number < 40; number++) {
        struct rank_row *rank = add_rank(number, 0, 10, NAN);
        for (int part = 0; number % 5 && part < SPLIT_PARTS; part++)
            rank->split.s[part] = part == SPLIT_SUSPENDED ? NAN : random_share();
        if (number % 5)
            rank->elapsed_s = split_total_s(&rank->split);
        lives_s += rank->elapsed_s;
    }
    struct split_stats stats = split_stats_of(&step.ranks);
    struct time_split mean = split_of_step(&stats);
    assert_near(stats.life.sum, lives_s, 1e-6);
    assert_near(split_total_s(&mean), lives_s / 40, 1e-6);
    assert_int_equal(stats.measured_ranks, 32);
    assert_true(isnan(stats.parts[SPLIT_SUSPENDED].sum));
    assert_near(stats.parts[SPLIT_UNEXPLAINED].max, 10, 0);
    assert_int_equal(stats.parts[SPLIT_UNEXPLAINED].max_rank, 0);
    profile_destroy(&step);
}

UNIT_TEST(a_missing_or_unmeasured_rank_is_not_an_idle_one)
{
    begin_step(8);
    add_rank(0, 0, 10, 4);
    add_rank(4, 0, 10, NAN);
    add_rank(6, 0, 10, 5);
    add_rank(7, 0, 10, 1);
    struct rank_split split;
    assert_int_equal(rank_split_create(&step, 4, &split, &error), 0);
    assert_near(split.of_bin[0].mean.s[SPLIT_PROGRAM], 6, 0);
    assert_true(isnan(split.of_bin[0].mean.s[SPLIT_GPU_WAIT]));
    assert_near(split.of_bin[0].mean.s[SPLIT_COMMUNICATION], 4, 0);
    assert_int_equal(split.of_bin[1].present, 0);
    assert_true(isnan(split.of_bin[1].mean.s[SPLIT_COMMUNICATION]));
    assert_int_equal(split.of_bin[2].measured, 0);
    assert_near(split.of_bin[2].mean.s[SPLIT_UNEXPLAINED], 10, 0);
    assert_int_equal(split.of_bin[3].slowest_rank, 7);
    assert_near(split.of_bin[3].slowest_s, 9, 0);
    rank_split_destroy(&split);
    profile_destroy(&step);
}

UNIT_TEST(a_rank_that_starts_late_is_drawn_late)
{
    enum {
        LATE = 40000 /* beyond the first ranks that are taken in hand */
    };
    begin_step(LATE + 1);
    add_half_busy_rank(0, 0, 128);
    add_half_busy_rank(LATE, 64, 64);
    struct heat_map map;
    assert_int_equal(heat_map_create(&step, 4, &map, &error), 0);
    assert_near(map.span_s, 128, 0);
    assert_int_equal(map.rows[1].timelines, 0);
    for (int i = 0; i < HEAT_COLUMNS; i++) {
        double late = heat_cell_share(&map.rows[2].cells[i], SPLIT_COMMUNICATION);
        assert_near(heat_cell_share(&map.rows[0].cells[i], SPLIT_COMMUNICATION), i >= 32, 1e-12);
        assert_true(i < 32 ? isnan(late) : late == (i >= 48));
    }
    heat_map_destroy(&map);
    profile_destroy(&step);
}

UNIT_TEST(a_cell_has_the_parts_of_its_ranks_and_an_unexplained_rest)
{
    static const struct {
        int64_t rank, part;
        double share;
    } parts[] = {{0, SPLIT_PROGRAM, 0.5}, {0, SPLIT_FILE_IO, 0.25}, {1, SPLIT_PROGRAM, 1}};
    begin_step(2);
    add_rank(0, 0, 64, NAN)->uses_mpi = false;
    add_rank(1, 0, 32, NAN)->uses_mpi = false;
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        struct split_timeline_row row = {parts[i].rank, parts[i].part, parts[i].rank ? 32 : 64};
        for (int bin = 0; bin < SPLIT_BINS; bin++)
            row.s[bin] = parts[i].share * row.span_s / SPLIT_BINS;
        table_append(split_timeline_table(&step), &row);
    }
    struct heat_map map;
    assert_int_equal(heat_map_create(&step, 1, &map, &error), 0);
    assert_int_equal(map.rows->timelines, 2);
    for (int i = 0; i < HEAT_COLUMNS; i++) {
        const struct heat_cell *cell = &map.rows->cells[i];
        assert_near(heat_cell_share(cell, SPLIT_PROGRAM), i < 32 ? 0.75 : 0.5, 1e-12);
        assert_near(heat_cell_share(cell, SPLIT_FILE_IO), i < 32 ? 0.125 : 0.25, 1e-12);
        assert_near(heat_cell_share(cell, SPLIT_UNEXPLAINED), i < 32 ? 0.125 : 0.25, 1e-12);
    }
    heat_map_destroy(&map);
    profile_destroy(&step);
}

UNIT_TEST(a_wrong_clock_does_not_stretch_the_axis)
{
    begin_step(2);
    add_half_busy_rank(0, 0, 10);
    add_half_busy_rank(1, 3600, 10);
    struct heat_map map;
    assert_int_equal(heat_map_create(&step, 2, &map, &error), 0);
    assert_false(map.shares_clock);
    assert_near(map.span_s, 10, 0);
    assert_memory_equal(&map.rows[0], &map.rows[1], sizeof *map.rows);
    heat_map_destroy(&map);
    profile_destroy(&step);
}

UNIT_TEST(a_damaged_timeline_gives_shares_or_nothing)
{
    const double odd[] = {NAN, INFINITY, -INFINITY, -1, 0, 5e-324, 1e308, 1};
    for (int round = 0; round < 1000; round++) {
        double of[6];
        for (size_t i = 0; i < LENGTH_OF(of); i++)
            of[i] = odd[random_below(LENGTH_OF(odd))];
        begin_step(1);
        add_rank(0, of[0], of[1], 0);
        table_append(&step.timeline, &(struct timeline_row){0, of[2], of[3], of[4], {of[5]}});
        if (round % 2)
            table_append(split_timeline_table(&step),
                         &(struct split_timeline_row){0, SPLIT_COMMUNICATION, of[3], {of[5]}});
        struct heat_map map;
        assert_int_equal(heat_map_create(&step, 1, &map, &error), 0);
        for (int i = 0; i < HEAT_COLUMNS; i++) {
            double share = heat_cell_share(&map.rows[0].cells[i], SPLIT_COMMUNICATION);
            assert_true(isnan(share) || (share >= 0 && share <= 1));
        }
        heat_map_destroy(&map);
        profile_destroy(&step);
    }
}

struct totals {
    int64_t present, messages, bytes;
    double elapsed_s, mpi_s, region_s;
};

static void add_random_rank(int64_t rank, int64_t ranks, struct totals *all)
{
    double elapsed_s = 1 + 9 * random_share(), mpi_s = 0;
    struct timeline_row timeline = {rank, random_share(), elapsed_s,
                                    elapsed_s / (64 + 63 * random_share())};
    for (int i = 0; (i + 1) * timeline.bin_s < elapsed_s; i++)
        mpi_s += timeline.mpi_s[i] = timeline.bin_s * random_share();
    table_append(&step.timeline, &timeline);
    add_rank(rank, 2 * random_share(), elapsed_s, mpi_s);
    struct peer_row peer = {rank, (int64_t)random_below((uint64_t)ranks + 6) - 3,
                            (int64_t)random_below(99), (int64_t)random_below(1 << 30)};
    table_append(&step.peers, &peer);
    if (random_below(2)) {
        table_append(&step.rank_trees, &(struct rank_tree_row){rank, 0, .time_s = elapsed_s});
        all->region_s += elapsed_s;
    }
    all->present++;
    all->messages += peer.messages;
    all->bytes += peer.bytes;
    all->elapsed_s += elapsed_s;
    all->mpi_s += mpi_s;
}

static void check_split_and_spread(const struct totals *all, size_t most_bins)
{
    struct rank_split split;
    struct tree_spread spread;
    struct spread_limits limits = {1, most_bins, SIZE_MAX};
    assert_int_equal(rank_split_create(&step, most_bins, &split, &error), 0);
    assert_int_equal(tree_spread_create(&step, limits, &spread, &error), 0);
    struct totals found = {0};
    for (size_t i = 0; i < split.bins.count; i++) {
        const struct split_bin *bin = &split.of_bin[i];
        if (!bin->present)
            continue;
        found.present += bin->present;
        found.elapsed_s += split_total_s(&bin->mean) * (double)bin->present;
        found.mpi_s += bin->mean.s[SPLIT_COMMUNICATION] * (double)bin->present;
        found.region_s += spread.row_count ? spread.cells[i].time_s * (double)bin->present : 0;
    }
    assert_int_equal(found.present, all->present);
    assert_near(found.elapsed_s, all->elapsed_s, 1e-6);
    assert_near(found.mpi_s, all->mpi_s, 1e-6);
    assert_near(found.region_s, all->region_s, 1e-6);
    tree_spread_destroy(&spread);
    rank_split_destroy(&split);
}

static void check_heat(const struct totals *all, size_t most_bins)
{
    struct heat_map map;
    assert_int_equal(heat_map_create(&step, most_bins, &map, &error), 0);
    double running_s = 0, mpi_s = 0;
    for (size_t bin = 0; bin < map.bins.count; bin++)
        for (int i = 0; i < HEAT_COLUMNS; i++) {
            running_s += map.rows[bin].cells[i].running_s;
            mpi_s += map.rows[bin].cells[i].split.s[SPLIT_COMMUNICATION];
        }
    assert_near(running_s, all->elapsed_s, 1e-6);
    assert_near(mpi_s, all->mpi_s, 1e-6);
    heat_map_destroy(&map);
}

static void check_matrix(const struct totals *all, size_t most_bins)
{
    struct peer_matrix matrix;
    assert_int_equal(peer_matrix_create(&step, most_bins, &matrix, &error), 0);
    struct peer_cell sum = matrix.outside;
    for (size_t i = 0; i < matrix.senders.count * matrix.receivers.count; i++) {
        sum.messages += matrix.cells[i].messages;
        sum.bytes += matrix.cells[i].bytes;
    }
    assert_int_equal(sum.messages, all->messages);
    assert_int_equal(sum.bytes, all->bytes);
    peer_matrix_destroy(&matrix);
}

UNIT_TEST(totals_are_conserved)
{
    for (int round = 0; round < 100; round++) {
        int64_t ranks = 1 + (int64_t)random_below(300);
        struct totals all = {0};
        begin_step(ranks);
        add_tree_row(NOT_KNOWN, 1);
        for (int64_t rank = 0; rank < ranks; rank++)
            if (random_below(5))
                add_random_rank(rank, ranks, &all);
        size_t most_bins = 1 + random_below(64);
        check_split_and_spread(&all, most_bins);
        check_heat(&all, most_bins);
        check_matrix(&all, most_bins);
        profile_destroy(&step);
    }
}

UNIT_TEST(no_row_is_placed_before_its_parent)
{
    begin_step(1);
    for (uint64_t i = 0; i < 500; i++)
        add_tree_row((int64_t)random_below(i + 1) - 1, i % 50 ? (double)random_below(20) : NAN);
    add_tree_row(NOT_KNOWN, 100);
    struct tree_spread spread;
    assert_int_equal(tree_spread_create(&step, (struct spread_limits){1, 1, 1}, &spread, &error),
                     0);
    for (size_t i = 0; i < step.tree.count; i++) {
        int64_t parent = ((const struct tree_key *)table_row(&step.tree, i))->parent;
        assert_true(parent == NOT_KNOWN || spread.places[parent] < spread.places[i]);
    }
    assert_int_equal(spread.places[500], 0);
    assert_int_equal(spread.row_count, 0); /* as there are no ranks' rows */
    tree_spread_destroy(&spread);
    profile_destroy(&step);
}

UNIT_TEST(of_too_many_ranks_the_middle_of_each_bin_is_read)
{
    begin_step(24);
    add_tree_row(NOT_KNOWN, 1);
    for (int64_t rank = 0; rank < 16; rank++) {
        add_rank(rank, 0, 1, 0);
        table_append(&step.rank_trees,
                     &(struct rank_tree_row){rank, 0, .time_s = (double)(rank * rank)});
    }
    struct tree_spread spread;
    assert_int_equal(tree_spread_create(&step, (struct spread_limits){1, 3, 4}, &spread, &error),
                     0);
    assert_int_equal(spread.sampled, 2);
    assert_near(spread.cells[0].time_s, (3 * 3 + 4 * 4) / 2.0, 0);
    assert_near(spread.cells[1].time_s, (11 * 11 + 12 * 12) / 2.0, 0);
    assert_true(isnan(spread.cells[2].time_s));
    tree_spread_destroy(&spread);
    profile_destroy(&step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_hold_every_rank_once),
        cmocka_unit_test(a_steps_parts_add_up_to_its_ranks_lives),
        cmocka_unit_test(a_cell_has_the_parts_of_its_ranks_and_an_unexplained_rest),
        cmocka_unit_test(a_missing_or_unmeasured_rank_is_not_an_idle_one),
        cmocka_unit_test(a_rank_that_starts_late_is_drawn_late),
        cmocka_unit_test(a_wrong_clock_does_not_stretch_the_axis),
        cmocka_unit_test(a_damaged_timeline_gives_shares_or_nothing),
        cmocka_unit_test(totals_are_conserved),
        cmocka_unit_test(no_row_is_placed_before_its_parent),
        cmocka_unit_test(of_too_many_ranks_the_middle_of_each_bin_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
