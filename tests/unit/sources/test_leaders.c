/* Joining the splits of a rank's processes, and keeping a process's stops. */
#include "sources/split/leaders.h"
#include "unit.h"

#include <math.h>

static const struct schema rows = {.row_size = sizeof(struct process_split)};

static void spend(struct process_split *process, enum split_part part, double from, double to)
{
    process->lane.total.s[part] += to - from;
    lane_spread(&process->lane, part, from, to, to - from);
}

/* The first is the script, and the others are its children. */
static struct process_split *add(struct table *processes, enum split_part part, double from,
                                 double to)
{
    struct process_split *process = table_grow(processes, 1);
    *process = (struct process_split){{from, to},
                                      .pid = (int64_t)processes->count,
                                      .parent = processes->count > 1,
                                      .is_first = processes->count == 1};
    spend(process, part, from, to);
    return process;
}

static struct time_split join(struct table *processes)
{
    struct lane rank = {0, 10};
    leaders_join(processes, &rank);
    leaders_explain_waits(processes, &rank);
    table_clear(processes);
    return rank.total;
}

UNIT_TEST(programs_in_turn_have_their_own_parts)
{
    struct table processes = {&rows};
    add(&processes, SPLIT_BLOCKED, 0, 10);
    add(&processes, SPLIT_PROGRAM, 0, 3);
    add(&processes, SPLIT_FILE_IO, 3, 7);
    struct time_split split = join(&processes);
    assert_near(split.s[SPLIT_PROGRAM], 3, 0.02);
    assert_near(split.s[SPLIT_FILE_IO], 4, 0.02);
    assert_near(split.s[SPLIT_BLOCKED], 3, 0.02);
}

UNIT_TEST(programs_at_once_are_workers_and_their_files_still_show)
{
    struct table processes = {&rows};
    add(&processes, SPLIT_BLOCKED, 0, 10);
    for (int i = 0; i < 2; i++) {
        add(&processes, SPLIT_PROGRAM, 0, 5);
        add(&processes, SPLIT_FILE_IO, 5, 7.5);
    }
    struct time_split split = join(&processes);
    assert_near(split.s[SPLIT_HELPERS], 5, 0.02);
    assert_near(split.s[SPLIT_FILE_IO], 2.5, 0.02);
    assert_near(split.s[SPLIT_BLOCKED], 2.5, 0.02);
}

UNIT_TEST(a_program_leads_beside_the_workers_that_it_forks)
{
    struct table processes = {&rows};
    add(&processes, SPLIT_BLOCKED, 0, 10);
    add(&processes, SPLIT_PROGRAM, 0, 10);
    add(&processes, SPLIT_PROGRAM, 0, 10)->is_copy = true;
    assert_near(join(&processes).s[SPLIT_PROGRAM], 10, 0.02);
}

UNIT_TEST(mpi_leads_beside_a_busy_script)
{
    struct table processes = {&rows};
    add(&processes, SPLIT_PROGRAM, 0, 10);
    add(&processes, SPLIT_COMMUNICATION, 0, 10)->uses_mpi = true;
    assert_near(join(&processes).s[SPLIT_COMMUNICATION], 10, 0.02);
}

UNIT_TEST(what_a_program_leaves_unexplained_is_not_its_scripts_wait)
{
    struct table processes = {&rows};
    add(&processes, SPLIT_BLOCKED, 0, 10);
    add(&processes, SPLIT_UNEXPLAINED, 2, 10);
    assert_near(join(&processes).s[SPLIT_BLOCKED], 2, 0.02);
}

UNIT_TEST(the_parts_of_any_processes_add_up_to_the_ranks_life)
{
    for (int i = 0; i < 300; i++) {
        struct table processes = {&rows};
        for (uint64_t count = 1 + random_below(6); count--;) {
            double from = (double)random_below(100) / 10, to = from + (double)random_below(50) / 10;
            struct process_split *process =
                add(&processes, (enum split_part)random_below(SPLIT_PARTS), from, to);
            process->is_copy = !random_below(4);
            process->is_sum = !random_below(4);
            process->uses_mpi = !random_below(4);
        }
        struct time_split split = join(&processes);
        for (int part = 0; part < SPLIT_PARTS; part++)
            assert_true(split.s[part] >= 0);
        assert_true(fabs(split_sum(&split, ALL_PARTS) - 10) < 1e-9);
    }
}

UNIT_TEST(stops_keep_their_total_when_there_are_too_many_to_list)
{
    struct outside_view view = {0};
    for (int64_t i = 0; i < 100; i++) {
        outside_add_stop(&view, 10 * i, 10 * i + 2);
        outside_add_stop(&view, 10 * i + 1, 10 * i + 3);
    }
    int64_t total = 0;
    for (int i = 0; i < view.stop_count; i++)
        total += view.stops[i].ns;
    assert_int_equal(view.stop_count, MOST_STOPS);
    assert_int_equal(total, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_in_turn_have_their_own_parts),
        cmocka_unit_test(programs_at_once_are_workers_and_their_files_still_show),
        cmocka_unit_test(a_program_leads_beside_the_workers_that_it_forks),
        cmocka_unit_test(mpi_leads_beside_a_busy_script),
        cmocka_unit_test(what_a_program_leaves_unexplained_is_not_its_scripts_wait),
        cmocka_unit_test(the_parts_of_any_processes_add_up_to_the_ranks_life),
        cmocka_unit_test(stops_keep_their_total_when_there_are_too_many_to_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
