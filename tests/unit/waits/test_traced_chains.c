/* Causes, the critical path and the ideal time, on simulated ranks whose answers are known. */
#include "waits/conferred.h"

#include "sources/split/tables.h"
#include "sources/waits/exact/chains/chains.h"
#include "sources/waits/exact/chains/pages.h"
#include "sources/waits/exact/chains/parts.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define ALL (-1)

enum {
    MOST_SIMULATED = 300
};
enum region {
    CHEMISTRY,
    SOLVE,
    ELSEWHERE,
    IN_CALLS,
    REGIONS
};
enum figure {
    CAUSED,
    PASSED_ON,
    IN_TURN,
    AT_RECV,
    ON_FILES,
    ON_PATH,
    FIGURES
};

/* All processes write it. */
static struct results {
    int64_t ns[MOST_SIMULATED][REGIONS][FIGURES];
    int64_t ideal_ns;
    bool were_found;
} * results;

static enum region region_of(const struct profile *rank, int64_t node)
{
    const struct tree_key *key = node == NOT_KNOWN ? NULL : table_row(&rank->tree, (size_t)node);
    return !key                                  ? ELSEWHERE
           : key->kind == KIND_MPI               ? IN_CALLS
           : strcmp(key->name, "chemistry") == 0 ? CHEMISTRY
           : strcmp(key->name, "solve") == 0     ? SOLVE
                                                 : ELSEWHERE;
}

static void add(int64_t *sum, int64_t ns)
{
    SIM_REQUIRE(ns >= 0);
    *sum = add_counts(*sum, ns);
}

static void take_results(struct profile *rank, const char *path, void *chains)
{
    (void)path;
    const struct site_key receive = {SITE_OF_MPI,  "MPI_Recv", "main",   "app",
                                     "/src/app.c", 1,          NOT_KNOWN};
    int64_t(*own)[FIGURES] = results->ns[row_rank(rank->ranks.rows)];
    struct found found;
    found_init(&found);
    chains_find(chains, rank, &found);
    FOR_EACH_ROW (const struct found_cause, cause, &found.causes) {
        int64_t *ns = own[region_of(rank, cause->region)];
        add(&ns[CAUSED], cause->caused_ns);
        add(&ns[PASSED_ON], cause->passed_on_ns);
        add(&ns[IN_TURN], cause->in_turn_ns);
        add(&ns[AT_RECV], cause->waited_at == site_hash(&receive) ? cause->caused_ns : 0);
        add(&ns[ON_FILES], cause->doing == SPLIT_FILE_IO ? cause->caused_ns : 0);
    }
    FOR_EACH_ROW (const struct found_path, piece, &found.path)
        add(&own[region_of(rank, piece->node)][ON_PATH], piece->time_ns);
    results->ideal_ns = found.ideal_ns;
    found_destroy(&found);
}

/* No file of the chains may grow past `most_bytes`, unless that is 0. */
static void analyse_within(struct simulation *sim, int processes, rlim_t most_bytes)
{
    if (!results)
        results =
            mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(results, 0, sizeof *results);
    struct conferred conferred;
    struct conference *conference = conferred_begin(&conferred, sim, processes);
    struct matching *matching = NULL;
    struct chains *chains = NULL;
    struct rlimit usual;
    bool succeeded = matching_create(conference, &matching) && matching;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){most_bytes ? most_bytes : usual.rlim_cur, usual.rlim_max});
    succeeded = succeeded && chains_compare(conference, matching, &chains) &&
                conference->read(conference, NULL, take_results, chains);
    setrlimit(RLIMIT_FSIZE, &usual);
    if (chains)
        results->were_found = true;
    chains_destroy(chains);
    matching_destroy(matching);
    conferred_end(&conferred);
    assert_true(succeeded);
}

static void analyse(struct simulation *sim, int processes)
{
    analyse_within(sim, processes, 0);
    assert_true(results->were_found);
}

static int64_t sum_of(enum figure figure, int rank, int region)
{
    int64_t ns = 0;
    for (int r = 0; r < MOST_SIMULATED; r++)
        for (int place = 0; place < REGIONS; place++)
            if ((rank == ALL || r == rank) && (region == ALL || place == region))
                ns = add_counts(ns, results->ns[r][place][figure]);
    return ns;
}

static int64_t all_waiting_ns(const struct simulation *sim)
{
    int64_t ns = 0;
    for (int rank = 0; rank < sim->size; rank++)
        ns += sim_total_wait_ns(sim, rank);
    return ns;
}

/* Before the ranks are written. */
static int64_t window_ns(const struct simulation *sim)
{
    int64_t end_ns = 0;
    for (int rank = 0; rank < sim->size; rank++)
        end_ns = sim->ranks[rank].now_ns > end_ns ? sim->ranks[rank].now_ns : end_ns;
    return end_ns - SIM_START_NS - SIM_INIT_NS;
}

#define assert_about(ns, expected_ns) \
    assert_in_range(ns, (expected_ns) - (expected_ns) / 100, (expected_ns) + (expected_ns) / 100)

static void all_work(struct simulation *sim, const char *region, int64_t ns)
{
    for (int rank = 0; rank < sim->size; rank++)
        sim_work(sim, rank, region, ns);
}

static struct simulation *moving_imbalance(int ranks, int steps)
{
    struct simulation *sim = sim_create(ranks);
    for (int step = 0; step < steps; step++) {
        all_work(sim, "chemistry", MS);
        sim_work(sim, step % ranks, "chemistry", 2 * MS);
        all_work(sim, "solve", 5 * MS);
        sim_collective(sim, "MPI_Allreduce", NOT_KNOWN);
    }
    return sim;
}

UNIT_TEST(the_cause_is_where_the_late_rank_lost_time_and_not_where_it_was)
{
    struct simulation *sim = moving_imbalance(8, 16);
    analyse(sim, 3);
    for (int rank = 0; rank < 8; rank++) {
        assert_int_equal(sum_of(CAUSED, rank, CHEMISTRY), 2 * MS * 7 * 2);
        assert_int_equal(sum_of(ON_PATH, rank, CHEMISTRY), 3 * MS * 2);
        assert_int_equal(sum_of(ON_PATH, rank, SOLVE), 5 * MS * 2);
    }
    assert_int_equal(sum_of(CAUSED, ALL, ALL), all_waiting_ns(sim));
    assert_int_equal(sum_of(PASSED_ON, ALL, ALL) + sum_of(IN_TURN, ALL, ALL), 0);
    assert_int_equal(sum_of(ON_PATH, ALL, IN_CALLS), 16 * sim->transfer_ns);
    assert_int_equal(results->ideal_ns, 8 * MS * 16);
    sim_destroy(sim);
}

UNIT_TEST(a_long_run_comes_out_the_same_though_it_is_cut_into_phases)
{
    enum {
        STEPS = 3000
    };
    struct simulation *sim = sim_create(3);
    for (int step = 0; step < STEPS; step++) {
        sim_work(sim, step % 3, "chemistry", MS);
        sim_collective(sim, "MPI_Barrier", NOT_KNOWN);
    }
    int64_t real_ns = window_ns(sim);
    analyse(sim, 3);
    for (int rank = 0; rank < 3; rank++) {
        assert_int_equal(sum_of(CAUSED, rank, CHEMISTRY), MS * 2 * STEPS / 3);
        assert_int_equal(sum_of(ON_PATH, rank, CHEMISTRY), MS * STEPS / 3);
    }
    assert_int_equal(sum_of(IN_TURN, ALL, ALL), MS * 2 * (STEPS - 1));
    assert_int_equal(sum_of(ON_PATH, ALL, ALL), real_ns);
    assert_int_equal(results->ideal_ns, MS * STEPS);
    sim_destroy(sim);
}

/* Each stage does a millisecond of work on what it has received. */
static struct simulation *pipeline(int ranks, int steps)
{
    struct simulation *sim = sim_create(ranks);
    sim->transfer_ns = US;
    for (int step = 0; step < steps; step++) {
        sim_work(sim, 0, "chemistry", 9 * MS);
        for (int rank = 0; rank < ranks; rank++) {
            sim_work(sim, rank, "solve", MS);
            if (rank + 1 < ranks)
                sim_message(sim, "MPI_Send", rank, rank + 1);
        }
    }
    return sim;
}

UNIT_TEST(a_long_chain_is_followed_to_its_start)
{
    enum {
        RANKS = 257,
        STEPS = 20
    };
    struct simulation *sim = sim_create(RANKS);
    for (int step = 0; step < STEPS; step++) {
        sim_work(sim, 0, "chemistry", 100 * MS);
        all_work(sim, "solve", 10 * MS);
        for (int rank = 1; rank < RANKS; rank++)
            sim_message(sim, "MPI_Send", rank - 1, rank);
    }
    analyse(sim, 4);
    assert_about(sum_of(CAUSED, 0, CHEMISTRY), 100 * MS * STEPS * (RANKS - 1));
    assert_int_equal(sum_of(CAUSED, ALL, ALL), sum_of(CAUSED, 0, CHEMISTRY));
    assert_about(sum_of(CAUSED, 0, ALL) - sum_of(PASSED_ON, 0, ALL), 100 * MS * STEPS);
    assert_int_equal(sum_of(AT_RECV, 0, ALL), sum_of(CAUSED, 0, ALL));
    assert_int_equal(sum_of(ON_PATH, 0, CHEMISTRY), 100 * MS * STEPS);
    sim_destroy(sim);
}

UNIT_TEST(the_later_stages_of_a_pipeline_are_blamed_only_for_filling_it)
{
    struct simulation *sim = pipeline(12, 100);
    analyse(sim, 1);
    assert_about(sum_of(CAUSED, 0, CHEMISTRY), 9 * MS * 100 * 11);
    assert_in_range(sum_of(CAUSED, ALL, SOLVE), 0, MS * 11 * 12 / 2);
    assert_int_equal(results->ideal_ns, (1000 + 11) * MS);
    sim_destroy(sim);
}

UNIT_TEST(a_delay_that_spreads_through_halos_keeps_its_cause_and_its_sites)
{
    struct simulation *sim = sim_create(32);
    sim_work(sim, 5, "chemistry", 500 * MS);
    for (int step = 0; step < 20; step++) {
        all_work(sim, "solve", MS);
        sim_halo(sim);
    }
    analyse(sim, 2);
    assert_about(sum_of(CAUSED, 5, CHEMISTRY), 500 * MS * 31);
    assert_about(sum_of(PASSED_ON, 5, CHEMISTRY), 500 * MS * 29);
    assert_int_equal(sum_of(CAUSED, ALL, SOLVE), 0);
    sim_destroy(sim);

    sim = sim_create(3);
    sim_work(sim, 0, "chemistry", 10 * MS);
    sim_message(sim, "MPI_Send", 0, 1);
    sim->communicator = sim_add_communicator(sim, (int[]){1, 2}, 2, 0);
    sim_collective(sim, "MPI_Barrier", NOT_KNOWN);
    analyse(sim, 1);
    assert_about(sum_of(CAUSED, 0, CHEMISTRY), 20 * MS);
    assert_about(sum_of(AT_RECV, 0, CHEMISTRY), 10 * MS);
    sim_destroy(sim);
}

UNIT_TEST(in_a_token_ring_each_rank_is_a_cause_in_its_turn)
{
    const int sizes[] = {2, 3, 40}, rounds = 200;
    for (size_t i = 0; i < 2 * LENGTH_OF(sizes); i++) {
        int ranks = sizes[i / 2];
        struct simulation *sim = sim_create(ranks);
        sim->transfer_ns = i % 2 ? US : 0; /* with none, calls end at the same moment */
        for (int turn = 0; turn < rounds * ranks; turn++) {
            sim_work(sim, turn % ranks, "chemistry", MS);
            sim_message(sim, "MPI_Send", turn % ranks, (turn + 1) % ranks);
        }
        analyse(sim, 2);
        for (int rank = 0; rank < ranks; rank++) {
            assert_about(sum_of(CAUSED, rank, CHEMISTRY), MS * rounds * (ranks - 1));
            assert_about(sum_of(IN_TURN, rank, CHEMISTRY), MS * rounds * (ranks - 1));
            assert_int_equal(sum_of(ON_PATH, rank, CHEMISTRY), MS * rounds);
        }
        assert_int_equal(results->ideal_ns, MS * rounds * ranks);
        sim_destroy(sim);
    }
}

UNIT_TEST(waiting_that_only_transfers_bring_about_has_no_cause)
{
    struct simulation *sim = sim_create(2);
    sim->transfer_ns = MS;
    for (int step = 0; step < 50; step++) {
        all_work(sim, "solve", 10 * US);
        for (int from = 0; from < 2; from++) {
            struct sim_request send = sim_post(sim, from, "MPI_Send", !from, 0);
            sim_complete_at(sim, "MPI_Send", &send, 1, sim->ranks[from].now_ns + US);
            sim_leave(sim, sim_post(sim, !from, "MPI_Recv", from, 0));
        }
    }
    int64_t real_ns = window_ns(sim);
    analyse(sim, 1);
    assert_true(all_waiting_ns(sim) > 90 * MS);
    assert_int_equal(sum_of(CAUSED, ALL, ALL), 0);
    assert_int_equal(results->ideal_ns, 10 * US * 50);
    assert_int_equal(sum_of(ON_PATH, ALL, IN_CALLS), real_ns - 10 * US * 50);
    sim_destroy(sim);
}

UNIT_TEST(a_late_receiver_is_a_cause_and_mpi_io_is_file_io)
{
    struct simulation *sim = sim_create(2);
    sim_begin(sim, 1, "chemistry");
    sim_call(sim, 1, "MPI_File_write", sim->ranks[1].now_ns + 30 * MS);
    sim_work(sim, 1, NULL, 10 * MS);
    sim_end(sim, 1);
    sim_message(sim, "MPI_Ssend", 0, 1);
    sim_work(sim, 0, "solve", 5 * MS);
    analyse(sim, 1);
    assert_int_equal(sum_of(CAUSED, 1, CHEMISTRY), 40 * MS);
    assert_int_equal(sum_of(ON_FILES, 1, CHEMISTRY), 30 * MS);
    assert_int_equal(results->ideal_ns, 45 * MS);
    sim_destroy(sim);
}

UNIT_TEST(a_small_excess_is_found_among_very_many_regions_and_calls)
{
    struct simulation *sim = sim_create(4);
    int pairs[] = {sim_add_communicator(sim, (int[]){0, 1}, 2, 0),
                   sim_add_communicator(sim, (int[]){2, 3}, 2, 0)};
    for (int step = 0; step < 6000; step++) {
        all_work(sim, "solve", 90 * US);
        all_work(sim, NULL, 7 * US);
        for (int rank = 0; rank < 4; rank++)
            sim_work(sim, rank, "chemistry", rank < 2 ? 10 * US : 11 * US);
        for (int i = 0; i < 2; i++) {
            sim->communicator = pairs[i];
            sim_collective(sim, "MPI_Allreduce", NOT_KNOWN);
        }
        sim->communicator = 0;
        if (step % 2000 == 1999)
            sim_collective(sim, "MPI_Barrier", NOT_KNOWN);
    }
    analyse(sim, 2);
    assert_int_equal(sum_of(CAUSED, 2, CHEMISTRY) + sum_of(CAUSED, 3, CHEMISTRY), US * 6000 * 2);
    assert_int_equal(sum_of(CAUSED, ALL, ALL), US * 6000 * 2);
    sim_destroy(sim);
}

/* The last to enter is then often not the one that would be with no transfers. */
static struct simulation *blocking_script(uint64_t seed, int64_t transfer_scale)
{
    struct simulation *sim = sim_create(9);
    int thirds = sim_add_communicator(sim, (int[]){1, 4, 7}, 3, 0);
    for (int step = 0; step < 4000; step++) {
        for (int rank = 0; rank < sim->size; rank++)
            sim_work(sim, rank, "solve", 1 + sim_random(&seed, MS));
        int what = sim_random(&seed, 8), one = sim_random(&seed, sim->size);
        sim->communicator = what == 0 ? thirds : 0;
        sim->transfer_ns = transfer_scale * sim_random(&seed, MS);
        if (what < 2) {
            sim_collective(sim, "MPI_Allreduce", NOT_KNOWN);
            continue;
        }
        struct sim_request send = sim_post(sim, one, "MPI_Bsend", (one + what) % sim->size, 0);
        sim_leave(sim, send);
        sim_leave(sim, sim_post(sim, (one + what) % sim->size, "MPI_Recv", one, 0));
    }
    return sim;
}

UNIT_TEST(the_ideal_time_is_that_of_the_same_program_with_no_transfers)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        struct simulation *real = blocking_script(seed, 3), *ideal = blocking_script(seed, 0);
        assert_true(window_ns(real) > window_ns(ideal) * 3 / 2);
        analyse(real, 2);
        assert_int_equal(results->ideal_ns, window_ns(ideal));
        sim_destroy(real);
        sim_destroy(ideal);
    }
}

UNIT_TEST(any_program_gives_one_result_for_any_number_of_processes)
{
    static struct results alone;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct simulation *sim = sim_create(4 + 3 * (int)seed);
        sim_random_script(sim, seed, seed % 2 ? 200 : 2000);
        int64_t real_ns = window_ns(sim);
        analyse(sim, 1);
        assert_in_range(sum_of(CAUSED, ALL, ALL), all_waiting_ns(sim) * 3 / 4, all_waiting_ns(sim));
        assert_true(sum_of(PASSED_ON, ALL, ALL) < sum_of(CAUSED, ALL, ALL));
        assert_int_equal(sum_of(ON_PATH, ALL, ALL), real_ns);
        assert_in_range(results->ideal_ns, real_ns - sum_of(ON_PATH, ALL, IN_CALLS), real_ns - 1);
        memcpy(&alone, results, sizeof alone);
        analyse(sim, 2 + (int)seed);
        assert_memory_equal(&alone, results, sizeof alone);
        sim_destroy(sim);
    }
}

UNIT_TEST(shifted_clocks_change_nothing)
{
    struct simulation *sim = moving_imbalance(4, 40);
    for (int rank = 2; rank < 4; rank++) {
        sim->ranks[rank].node = 1;
        sim->ranks[rank].shift_ns = -3000 * MS;
    }
    analyse(sim, 2);
    for (int rank = 0; rank < 4; rank++) {
        assert_about(sum_of(CAUSED, rank, CHEMISTRY), 2 * MS * 3 * 10);
        assert_about(sum_of(ON_PATH, rank, SOLVE), 5 * MS * 10);
    }
    assert_about(results->ideal_ns, 8 * MS * 40);
    sim_destroy(sim);
}

UNIT_TEST(a_chain_that_leads_to_a_lacking_rank_is_put_down_to_nobody)
{
    for (int how = 0; how < 3; how++) {
        struct simulation *sim = sim_create(6);
        for (int step = 0; step < 10; step++) {
            sim_work(sim, 0, "chemistry", 20 * MS);
            all_work(sim, "solve", MS);
            for (int rank = 1; rank < 6; rank++)
                sim_message(sim, "MPI_Send", rank - 1, rank);
        }
        sim->ranks[2].is_missing = how == 0;
        sim->ranks[2].is_untraced = how == 1;
        sim->ranks[2].full_ns = how == 2 ? SIM_START_NS + SIM_INIT_NS + 110 * MS : 0;
        analyse(sim, 2);
        assert_about(sum_of(CAUSED, 0, CHEMISTRY), 20 * MS * (how == 2 ? 10 + 5 * 4 : 10));
        assert_int_equal(sum_of(CAUSED, ALL, ALL), sum_of(CAUSED, 0, CHEMISTRY));
        assert_int_equal(sum_of(ON_PATH, ALL, ALL), 0);
        assert_int_equal(results->ideal_ns, NOT_KNOWN);
        sim_destroy(sim);
    }
}

UNIT_TEST(a_killed_step_has_a_path_to_its_end)
{
    struct simulation *sim = moving_imbalance(3, 6);
    for (int rank = 0; rank < 3; rank++)
        sim->ranks[rank].was_killed = true;
    sim_work(sim, 1, NULL, 50 * MS);
    analyse(sim, 1);
    assert_int_equal(sum_of(ON_PATH, 1, ELSEWHERE), 50 * MS);
    assert_int_equal(results->ideal_ns, (8 * 6 + 50) * MS);
    sim_destroy(sim);
}

static int64_t damaged_time(uint64_t *seed, int64_t ns)
{
    const int64_t times[] = {0, -1, INT64_MAX, INT64_MIN, INT64_C(1) << 61, ns + 90 * MS, ns - MS};
    return times[sim_random(seed, LENGTH_OF(times))];
}

UNIT_TEST(damaged_traces_are_come_through)
{
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        struct simulation *sim = sim_create(4);
        sim_random_script(sim, round, 60);
        for (int rank = 0; rank < 4; rank++) {
            struct sim_rank *own = &sim->ranks[rank];
            sim_finish_rank(sim, rank);
            FOR_EACH_ROW (struct trace_event, event, &own->events) {
                int what = sim_random(&seed, 150);
                if (what == 0)
                    event->begin_unix_ns = damaged_time(&seed, event->begin_unix_ns);
                else if (what == 1)
                    event->duration_ns = damaged_time(&seed, event->duration_ns);
                else if (what < 8)
                    event->node = (uint32_t)sim_random(&seed, 40) << (what == 2 ? 27 : 0);
            }
            /* Ranks then seem to wait for each other in a circle. */
            FOR_EACH_ROW (struct sim_side, side, &own->sides) {
                side->exchange.number ^= !sim_random(&seed, 4);
                side->exchange.completed.end_ns += sim_random(&seed, 20) ? 0 : 5 * MS;
            }
        }
        analyse(sim, 1);
        sim_destroy(sim);
    }
}

UNIT_TEST(with_no_room_for_its_files_it_finds_nothing)
{
    struct simulation *sim = pipeline(6, 300);
    signal(SIGXFSZ, SIG_IGN);
    for (int processes = 1; processes <= 3; processes += 2) {
        analyse_within(sim, processes, 40000);
        assert_false(results->were_found);
        assert_int_equal(results->ideal_ns, NOT_KNOWN);
    }
    signal(SIGXFSZ, SIG_DFL);
    sim_destroy(sim);
}

UNIT_TEST(records_outlive_their_place_in_the_cache)
{
    enum {
        FILES = 70,
        RECORDS = 1000
    };
    const char *folder = scratch_folder();
    struct pages *pages = pages_open(folder, "numbers", sizeof(int64_t), 1);
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < (int64_t)FILES * RECORDS; i++)
            *(int64_t *)pages_change(pages, i / RECORDS, i % RECORDS) += i;
    assert_true(pages_close(pages));
    pages = pages_open(folder, "numbers", sizeof(int64_t), 1);
    for (int64_t i = 0; i < (int64_t)FILES * RECORDS; i++)
        assert_int_equal(*(const int64_t *)pages_get(pages, i / RECORDS, i % RECORDS), 2 * i);
    assert_int_equal(*(const int64_t *)pages_get(pages, FILES, 5), 0);
    assert_true(pages_abandon(pages));
    folder_remove(folder);
}

static int64_t time_doing(const struct found *found, int64_t region, int64_t doing)
{
    int64_t ns = 0;
    FOR_EACH_ROW (const struct found_cause, cause, &found->causes)
        ns += cause->region == region && cause->doing == doing ? cause->caused_ns : 0;
    return ns;
}

UNIT_TEST(the_sample_tells_what_a_late_rank_was_doing_or_else_the_split_does)
{
    struct profile rank;
    struct found exact, sampled;
    profile_init(&rank, LEVEL_RANK);
    found_init(&exact);
    found_init(&sampled);
    table_append(&rank.ranks, &(struct rank_row){0});
    for (int64_t region = 0; region < 3; region++)
        table_append(&exact.causes, &(struct found_cause){region, "f", SPLIT_PROGRAM, 7, 100 * MS});
    for (int64_t region = 0; region < 2; region++)
        table_append(region_split_table(&rank),
                     &(struct region_split_row){region, {[SPLIT_PROGRAM] = 3, [SPLIT_KERNEL] = 1}});
    table_append(&exact.causes, &(struct found_cause){0, "", SPLIT_FILE_IO, 7, 9 * MS});
    table_append(&sampled.causes, &(struct found_cause){0, "", SPLIT_BLOCKED, 7, 80 * MS});
    table_append(&sampled.causes, &(struct found_cause){0, "", SPLIT_CPU_WAIT, 8, 80 * MS});
    table_append(&sampled.causes, &(struct found_cause){1, "", SPLIT_BLOCKED, 7, MS});
    chains_divide_parts(&exact, &sampled, &rank);
    assert_int_equal(time_doing(&exact, 0, SPLIT_BLOCKED), 100 * MS);
    assert_int_equal(time_doing(&exact, 0, SPLIT_FILE_IO), 9 * MS);
    assert_int_equal(time_doing(&exact, 1, SPLIT_PROGRAM), 75 * MS);
    assert_int_equal(time_doing(&exact, 1, SPLIT_KERNEL), 25 * MS);
    assert_int_equal(time_doing(&exact, 2, SPLIT_PROGRAM), 100 * MS);
    found_destroy(&exact);
    found_destroy(&sampled);
    profile_destroy(&rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cause_is_where_the_late_rank_lost_time_and_not_where_it_was),
        cmocka_unit_test(a_long_run_comes_out_the_same_though_it_is_cut_into_phases),
        cmocka_unit_test(a_long_chain_is_followed_to_its_start),
        cmocka_unit_test(the_later_stages_of_a_pipeline_are_blamed_only_for_filling_it),
        cmocka_unit_test(a_delay_that_spreads_through_halos_keeps_its_cause_and_its_sites),
        cmocka_unit_test(in_a_token_ring_each_rank_is_a_cause_in_its_turn),
        cmocka_unit_test(waiting_that_only_transfers_bring_about_has_no_cause),
        cmocka_unit_test(a_late_receiver_is_a_cause_and_mpi_io_is_file_io),
        cmocka_unit_test(a_small_excess_is_found_among_very_many_regions_and_calls),
        cmocka_unit_test(the_ideal_time_is_that_of_the_same_program_with_no_transfers),
        cmocka_unit_test(any_program_gives_one_result_for_any_number_of_processes),
        cmocka_unit_test(shifted_clocks_change_nothing),
        cmocka_unit_test(a_chain_that_leads_to_a_lacking_rank_is_put_down_to_nobody),
        cmocka_unit_test(a_killed_step_has_a_path_to_its_end),
        cmocka_unit_test(damaged_traces_are_come_through),
        cmocka_unit_test(with_no_room_for_its_files_it_finds_nothing),
        cmocka_unit_test(records_outlive_their_place_in_the_cache),
        cmocka_unit_test(the_sample_tells_what_a_late_rank_was_doing_or_else_the_split_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
