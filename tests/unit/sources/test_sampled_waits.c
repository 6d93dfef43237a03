/* The always-on estimate of waiting, on simulated ranks whose true waiting is known. */
#include "simulated_ranks.h"
#include "sources/waits/sampled/shelf.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    ROWS = 400,
    WIDTH = 4, /* of a grid of ranks */
    NEIGHBOURS = 4,
};

#define WORK (100 * MICROSECOND)
#define TRANSFER (5 * MICROSECOND)

static int64_t about(int64_t ns)
{
    return ns - ns / 20 + (int64_t)random_below((uint64_t)ns / 10 + 1);
}

/* `late` is a rank, or none. */
static void work(struct simulation *simulation, int late, int64_t delay_ns)
{
    for (int rank = 0; rank < simulation->count; rank++) {
        if (rank == late)
            simulate_work(simulation, rank, "chemistry", about(delay_ns));
        simulate_work(simulation, rank, "solve", about(WORK));
    }
}

static int any_rank(const struct simulation *simulation)
{
    return (int)random_below((uint64_t)simulation->count);
}

/* On a torus. The opposite of a direction is that ^ 1. */
static int neighbour(const struct simulation *simulation, int rank, int direction)
{
    int step = direction < 2 ? 1 : WIDTH;
    return (rank + simulation->count + (direction % 2 ? step : -step)) % simulation->count;
}

static void halo(struct simulation *simulation, int64_t transfer_ns)
{
    struct simulated_request(*requests)[2 * NEIGHBOURS] =
        xcalloc((size_t)simulation->count, sizeof *requests);
    for (int rank = 0; rank < simulation->count; rank++) {
        for (int way = 0; way < NEIGHBOURS; way++) {
            int peer = neighbour(simulation, rank, way);
            requests[rank][way] = simulate_post(simulation, rank, SAMPLED_RECEIVE, peer, way ^ 1);
            requests[rank][NEIGHBOURS + way] =
                simulate_post(simulation, rank, SAMPLED_SEND, peer, way);
        }
    }
    for (int rank = 0; rank < simulation->count; rank++)
        simulate_completion(simulation, rank, "MPI_Waitall", requests[rank], LENGTH_OF(*requests),
                            about(transfer_ns));
    free(requests);
}

/* Gives each of the halo's channels a count of its own, so that their draws differ. */
static void stagger_channels(struct simulation *simulation)
{
    for (int rank = 0; rank < simulation->count; rank++) {
        for (int way = 0; way < NEIGHBOURS; way++) {
            int peer = neighbour(simulation, rank, way);
            for (int i = 0; i < rank * NEIGHBOURS + way; i++) {
                struct simulated_request send =
                    simulate_post(simulation, rank, SAMPLED_SEND, peer, way);
                struct simulated_request receive =
                    simulate_post(simulation, peer, SAMPLED_RECEIVE, rank, way);
                simulate_completion(simulation, rank, "MPI_Send", &send, 1, 1);
                simulate_completion(simulation, peer, "MPI_Recv", &receive, 1, 1);
            }
        }
    }
}

enum pattern {
    ALLREDUCE,
    BROADCAST,
    REDUCE,
    PAIRS_OF_RANKS,
    EAGER_MESSAGES,
    LARGE_MESSAGES,
    HEADER_AND_PAYLOAD,
    HALO,
    STAGGERED_HALO,
    PATTERNS
};

/* While another member is late, it cannot be told if their data passes through that one. */
static bool is_rooted(enum pattern pattern)
{
    return pattern == BROADCAST || pattern == REDUCE;
}

static void communicate(struct simulation *simulation, enum pattern pattern, int64_t transfer_ns)
{
    int count = simulation->count;
    if (pattern == ALLREDUCE)
        simulate_allreduce(simulation, about(transfer_ns));
    if (pattern == BROADCAST)
        simulate_collective_among(simulation, 0, count, SAMPLED_FROM_ROOT, "MPI_Bcast",
                                  about(transfer_ns));
    if (pattern == REDUCE)
        simulate_collective_among(simulation, 0, count, SAMPLED_TO_ROOT, "MPI_Reduce",
                                  about(transfer_ns));
    if (is_rooted(pattern)) /* or some would run ahead */
        simulate_allreduce(simulation, TRANSFER);
    for (int rank = 0; rank + 1 < count; rank += 2) {
        if (pattern == PAIRS_OF_RANKS)
            simulate_collective_among(simulation, rank, 2, SAMPLED_ALL, "MPI_Barrier",
                                      about(transfer_ns));
        if (pattern == HEADER_AND_PAYLOAD)
            simulate_message(simulation, rank, rank + 1, true, MICROSECOND);
        if (pattern >= EAGER_MESSAGES && pattern <= HEADER_AND_PAYLOAD)
            simulate_message(simulation, rank, rank + 1, pattern == EAGER_MESSAGES,
                             about(transfer_ns));
        if (pattern == EAGER_MESSAGES)
            simulate_message(simulation, rank + 1, rank, true, about(transfer_ns));
    }
    if (pattern == HALO || pattern == STAGGERED_HALO)
        halo(simulation, transfer_ns);
}

static struct simulation start(enum pattern pattern, uint64_t seed, size_t rows)
{
    struct simulation simulation =
        simulation_start(pattern >= HALO ? 3 * WIDTH : 4, seed * PATTERNS + pattern, rows);
    if (pattern == STAGGERED_HALO)
        stagger_channels(&simulation);
    return simulation;
}

/* Ranks are late in turn. */
static struct simulation moving(enum pattern pattern, uint64_t seed, size_t rows, int steps,
                                int64_t transfer_ns)
{
    struct simulation simulation = start(pattern, seed, rows);
    for (int step = 0; step < steps; step++) {
        work(&simulation, any_rank(&simulation), 2 * WORK);
        communicate(&simulation, pattern, transfer_ns);
    }
    return simulation;
}

static struct simulated_sums estimate(struct simulation *simulation)
{
    simulation_end(simulation);
    simulation_estimate(simulation, 1);
    return simulated_sums(simulation, ALL_RANKS, NULL);
}

static void assert_within(double found, double truth, double share, const char *what, int pattern)
{
    if (!(fabs(found - truth) <= share * truth + 1e-6))
        fail_msg("%s of pattern %d: %g, and not %g", what, pattern, found, truth);
}

UNIT_TEST(a_sample_that_has_every_exchange_gives_the_truth)
{
    for (enum pattern pattern = 0; pattern < STAGGERED_HALO; pattern++) {
        struct simulation simulation = moving(pattern, 0, ROWS, 20, TRANSFER);
        estimate(&simulation);
        for (int rank = 0; rank < simulation.count; rank++) {
            struct simulated_sums sums = simulated_sums(&simulation, rank, NULL);
            assert_near(sums.wait, sums.true_wait, 1e-8);
            assert_near(sums.late_receiver, sums.true_late_receiver, 1e-8);
            assert_near(sums.error, 0, 0);
        }
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(many_short_waits_are_estimated_in_every_pattern)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int64_t transfer_ns = TRANSFER; transfer_ns <= WORK; transfer_ns *= 20) {
            struct simulation simulation = moving(pattern, 1, ROWS, 2000, transfer_ns);
            struct simulated_sums sums = estimate(&simulation);
            assert_within(sums.wait, sums.true_wait, transfer_ns == TRANSFER ? 0.02 : 0.1,
                          "waiting", pattern);
            assert_true(sums.undecided < (is_rooted(pattern) ? 0.2 : 0.001) * sums.time);
            double partners = 0;
            for (int rank = 0; rank < simulation.count; rank++)
                partners += simulated_waiting_for(&simulation, rank);
            assert_near(partners, sums.wait, 1e-4 * sums.wait);
            simulation_destroy(&simulation);
        }
    }
}

UNIT_TEST(one_late_rank_is_the_partner_that_is_waited_for)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        struct simulation simulation = start(pattern, 2, ROWS);
        int late = pattern == BROADCAST ? 0 : 1;
        for (int step = 0; step < 2000; step++) {
            work(&simulation, late, 10 * WORK);
            communicate(&simulation, pattern, TRANSFER);
        }
        struct simulated_sums sums = estimate(&simulation);
        double direct = pattern >= HALO ? 0
                                        : simulated_sums(&simulation, ALL_RANKS,
                                                         pattern == REDUCE ? "MPI_Reduce" : NULL)
                                              .true_wait;
        for (int way = 0; pattern >= HALO && way < NEIGHBOURS; way++)
            direct +=
                simulated_sums(&simulation, neighbour(&simulation, late, way), NULL).true_wait;
        assert_within(sums.wait, sums.true_wait, 0.02, "waiting", pattern);
        assert_within(simulated_waiting_for(&simulation, late), direct, 0.05, "waiting for it",
                      pattern);
        assert_near(sums.late_receiver, sums.true_late_receiver, 0.02 * sums.wait);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(rare_stalls_of_a_rank_are_waiting_and_those_of_the_network_are_transfer)
{
    const int64_t stall_ns = 2000 * WORK;
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int is_network = 0; is_network < 2; is_network++) {
            struct simulation simulation = start(pattern, 3, ROWS);
            for (int step = 1; step <= 2000; step++) {
                bool stalls = step % 700 == 0;
                work(&simulation, stalls && !is_network ? 0 : NOT_KNOWN, stall_ns);
                communicate(&simulation, pattern, stalls && is_network ? stall_ns : TRANSFER);
            }
            struct simulated_sums sums = estimate(&simulation);
            assert_true(sums.time > 2e-9 * (double)stall_ns);
            assert_near(sums.wait, sums.true_wait, 0.02 * sums.time);
            assert_near(sums.undecided, 0, 0.03 * sums.time);
            simulation_destroy(&simulation);
        }
    }
}

UNIT_TEST(a_rank_that_loses_its_cpu_inside_a_call_is_waited_for_in_the_next)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        struct simulation simulation = start(pattern, 16, ROWS);
        for (int step = 0; step < 2000; step++) {
            work(&simulation, NOT_KNOWN, 0);
            simulation.ranks[any_rank(&simulation)].held_up_ns = step % 10 ? 0 : 40 * WORK;
            communicate(&simulation, pattern, TRANSFER);
        }
        struct simulated_sums sums = estimate(&simulation);
        assert_within(sums.wait, sums.true_wait, 0.1, "waiting", pattern);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_slow_and_noisy_network_is_transfer)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        struct simulation simulation = start(pattern, 4, ROWS);
        for (int step = 0; step < 2000; step++) {
            work(&simulation, NOT_KNOWN, 0);
            communicate(&simulation, pattern, WORK << random_below(5));
        }
        struct simulated_sums sums = estimate(&simulation);
        assert_within(sums.time - sums.wait - sums.undecided, sums.time - sums.true_wait, 0.04,
                      "transfer", pattern);
        simulation_destroy(&simulation);
    }
}

/* Only one of a call's two exchanges is mostly in the sample, but the other has the same partner.
 */
UNIT_TEST(slow_transfers_among_waits_for_one_partner_are_not_filled_in_as_waiting)
{
    double found = 0, truth = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct simulation simulation = simulation_start(2, 400 + seed, 30);
        simulate_message(&simulation, 0, 1, true, 1);
        for (int step = 0; step < 200; step++) {
            struct simulated_request requests[2][2];
            work(&simulation, step % 3 ? 1 : NOT_KNOWN, 10 * WORK);
            for (int rank = 0; rank < 2; rank++) {
                requests[rank][0] = simulate_post(&simulation, rank, SAMPLED_RECEIVE, !rank, 0);
                requests[rank][1] = simulate_post(&simulation, rank, SAMPLED_SEND, !rank, 0);
            }
            for (int rank = 0; rank < 2; rank++)
                simulate_completion(&simulation, rank, "MPI_Sendrecv", requests[rank], 2,
                                    step % 3 ? TRANSFER : 10 * WORK);
        }
        struct simulated_sums sums = estimate(&simulation);
        found += sums.wait;
        truth += sums.true_wait;
        simulation_destroy(&simulation);
    }
    assert_within(found, truth, 0.1, "waiting", 0);
}

/* As on too few CPUs, a call may go on for long after its last partner has come. */
UNIT_TEST(a_shift_with_uneven_transfers_waits_as_long_as_its_receives_do)
{
    enum {
        RANKS = 4
    };
    double found = 0, truth = 0;
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct simulation simulation = simulation_start(RANKS, 500 + seed, 200);
        for (int rank = 0; rank < RANKS; rank++)
            for (int i = 0; i < rank; i++)
                simulate_message(&simulation, rank, (rank + 1) % RANKS, true, 1);
        for (int step = 0; step < 1000; step++) {
            struct simulated_request requests[RANKS][2];
            work(&simulation, any_rank(&simulation), 10 * WORK);
            for (int rank = 0; rank < RANKS; rank++) {
                requests[rank][0] = simulate_post(&simulation, rank, SAMPLED_RECEIVE,
                                                  (rank + RANKS - 1) % RANKS, 0);
                requests[rank][1] =
                    simulate_post(&simulation, rank, SAMPLED_SEND, (rank + 1) % RANKS, 0);
                requests[rank][1].is_eager = true;
            }
            for (int rank = 0; rank < RANKS; rank++) {
                simulate_completion(&simulation, rank, "MPI_Sendrecv", requests[rank], 2,
                                    TRANSFER << random_below(9));
            }
        }
        struct simulated_sums sums = estimate(&simulation);
        found += sums.wait;
        truth += sums.true_wait;
        simulation_destroy(&simulation);
    }
    assert_within(found, truth, 0.1, "waiting", 0);
}

/* The late rank has posted its receives in time, so the others' sends show none of their waiting.
 */
static struct simulation with_early_receives(int ranks, uint64_t seed, int64_t most_transfer_ns)
{
    struct simulation simulation = simulation_start(ranks, seed, ROWS);
    int ways = ranks > 2 ? NEIGHBOURS : 1;
    if (ranks > 2)
        stagger_channels(&simulation);
    else
        simulate_message(&simulation, 0, 1, true, 1);
    struct simulated_request requests[3 * WIDTH][2 * NEIGHBOURS];
    for (int step = 0; step < 1000; step++) {
        for (int sends = 0; sends < 2; sends++) {
            for (int i = 0; i < ranks * ways; i++) {
                int rank = i / ways, way = i % ways;
                requests[rank][sends * ways + way] =
                    simulate_post(&simulation, rank, sends ? SAMPLED_SEND : SAMPLED_RECEIVE,
                                  ranks > 2 ? neighbour(&simulation, rank, way) : !rank,
                                  ranks > 2 ? way ^ !sends : 0);
            }
            if (!sends)
                work(&simulation, 1, 10 * WORK);
        }
        for (int rank = 0; rank < ranks; rank++)
            simulate_completion(&simulation, rank, "MPI_Waitall", requests[rank], 2 * (size_t)ways,
                                TRANSFER + (int64_t)random_below((uint64_t)most_transfer_ns));
        simulate_allreduce(&simulation, TRANSFER);
    }
    return simulation;
}

UNIT_TEST(sends_whose_receives_were_posted_early_do_not_halve_a_wait)
{
    for (int kind = 0; kind < 3; kind++) {
        double found = 0, truth = 0;
        for (uint64_t seed = 0; seed < 4; seed++) {
            struct simulation simulation =
                with_early_receives(kind < 2 ? 2 : 3 * WIDTH, 600 + seed, kind == 1 ? 5 * WORK : 1);
            estimate(&simulation);
            struct simulated_sums sums = simulated_sums(&simulation, ALL_RANKS, "MPI_Waitall");
            found += sums.wait;
            truth += sums.true_wait;
            simulation_destroy(&simulation);
        }
        assert_within(found, truth, 0.05, "waiting", kind);
    }
}

/* Two standard errors should cover 95%. One that is always far too large would be of no use, so in
 * one case of three the truth should lie beyond one. */
UNIT_TEST(the_stated_error_covers_the_truth_about_as_often_as_it_should)
{
    enum {
        SEEDS = 30
    };
    int within_one[2] = {0}, within_two[2] = {0};
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        int before = within_two[0] + within_two[1];
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            struct simulation simulation =
                moving(pattern, 100 + seed, pattern >= HALO ? 200 : 60, 300, WORK);
            estimate(&simulation);
            for (int of_all = 0; of_all < 2; of_all++) {
                int rank = of_all ? ALL_RANKS : pattern == BROADCAST;
                struct simulated_sums sums = simulated_sums(&simulation, rank, NULL);
                within_one[of_all] += fabs(sums.wait - sums.true_wait) <= sums.error;
                within_two[of_all] += fabs(sums.wait - sums.true_wait) <= 2 * sums.error;
            }
            simulation_destroy(&simulation);
        }
        assert_in_range(within_two[0] + within_two[1] - before, 2 * SEEDS * 4 / 5, 2 * SEEDS);
    }
    for (int of_all = 0; of_all < 2; of_all++) {
        assert_in_range(100 * within_one[of_all] / (SEEDS * PATTERNS), 55, 90);
        assert_in_range(100 * within_two[of_all] / (SEEDS * PATTERNS), 90, 100);
    }
}

UNIT_TEST(clocks_that_are_seconds_apart_change_little)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        struct simulation simulation = moving(pattern, 5, ROWS, 2000, TRANSFER);
        for (int rank = 0; rank < simulation.count; rank++)
            simulation.ranks[rank].shift_ns = 3000 * MILLISECOND * (rank % 3 - 1) + rank;
        struct simulated_sums sums = estimate(&simulation);
        assert_within(sums.wait, sums.true_wait, 0.05, "waiting", pattern);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_missing_rank_makes_time_undecided_and_never_transfer)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int missing = 0; missing < 2; missing++) {
            struct simulation simulation = moving(pattern, 6, ROWS, 2000, TRANSFER);
            simulation.ranks[missing].is_missing = true;
            struct simulated_sums sums = estimate(&simulation);
            assert_false(simulation.ranks[missing].is_found);
            assert_true(sums.wait > 0.3 * sums.true_wait && sums.wait < 1.03 * sums.true_wait);
            assert_true(sums.wait + sums.undecided > 0.97 * sums.true_wait);
            assert_near(simulated_waiting_for(&simulation, missing), 0, 0);
            assert_int_equal(simulation.ranks[2].found.ideal_ns, NOT_KNOWN);
            simulation_destroy(&simulation);
        }
    }
}

/* The rank is in that call until it is killed. */
static void hang(struct simulation *simulation, int number, const char *call, int64_t ns)
{
    struct simulated_rank *rank = &simulation->ranks[number];
    struct sampled_exchange row = {SAMPLED_UNKNOWN, .peer = NOT_KNOWN, .posted_ns = rank->now_ns,
                                   .weight_ns = WEIGHT_OF_OPEN_CALL};
    simulated_completion(rank, simulated_call(rank, call, 0, ns, false), row.posted_ns, 1, &row);
    table_append(sampled_exchanges_table(&rank->profile), &row);
}

UNIT_TEST(a_killed_job_is_estimated_up_to_the_calls_in_which_it_hung)
{
    const char *const calls[] = {
        [ALLREDUCE] = "MPI_Allreduce", [LARGE_MESSAGES] = "MPI_Recv", [HALO] = "MPI_Waitall"};
    for (enum pattern pattern = 0; pattern < LENGTH_OF(calls); pattern++) {
        if (!calls[pattern])
            continue;
        struct simulation simulation = moving(pattern, 7, ROWS, 2000, TRANSFER);
        hang(&simulation, 1, calls[pattern], 60000 * MILLISECOND);
        for (int rank = 0; rank < simulation.count; rank++)
            simulation.ranks[rank].is_killed = true;
        struct simulated_sums sums = estimate(&simulation);
        assert_within(sums.wait, sums.true_wait, 0.02, "waiting", pattern);
        assert_near(sums.undecided, 60, 0.01);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_partner_whose_sample_ends_early_is_not_taken_to_be_on_time)
{
    struct simulation simulation = start(LARGE_MESSAGES, 8, ROWS);
    for (int step = 0; step < 4000; step++) {
        work(&simulation, 0, 2 * WORK);
        communicate(&simulation, LARGE_MESSAGES, TRANSFER);
    }
    simulation.ranks[0].is_killed = true;
    simulation_end(&simulation);
    struct profile *checkpoint = &simulation.ranks[0].profile;
    ((struct sampled_channel *)sampled_channels_table(checkpoint)->rows)->until = 2000;
    for (struct table *rows = sampled_exchanges_table(checkpoint);
         ((struct sampled_exchange *)table_row(rows, rows->count - 1))->number >= 2000;)
        rows->count--;
    simulation_estimate(&simulation, 1);
    struct simulated_sums sums = simulated_sums(&simulation, 1, NULL);
    assert_within(sums.wait, sums.true_wait / 2, 0.2, "waiting", LARGE_MESSAGES);
    assert_within(sums.wait + sums.undecided, sums.true_wait, 0.02, "the two", LARGE_MESSAGES);
    simulation_destroy(&simulation);
}

UNIT_TEST(sides_that_number_a_message_differently_leave_a_stall_undecided)
{
    struct simulation simulation = start(EAGER_MESSAGES, 9, ROWS);
    for (int step = 0; step < 2000; step++) {
        work(&simulation, step == 1000 ? 0 : NOT_KNOWN, 1000 * MILLISECOND);
        communicate(&simulation, EAGER_MESSAGES, TRANSFER);
    }
    FOR_EACH_ROW (struct sampled_exchange, row,
                  sampled_exchanges_table(&simulation.ranks[0].profile))
        if (row->kind == SAMPLED_SEND && row->number == 1000)
            row->check = ++row->number;
    estimate(&simulation);
    assert_near(simulated_sums(&simulation, 1, "MPI_Recv").undecided, 1, 0.06);
    simulation_destroy(&simulation);
}

/* The receiver's long gap is before an earlier message than the one that holds the sender up. */
UNIT_TEST(a_stall_shows_in_an_earlier_exchange_of_the_channel)
{
    struct simulation simulation = start(EAGER_MESSAGES, 15, ROWS);
    for (int step = 0; step < 2000; step++) {
        work(&simulation, step == 1000 ? 1 : NOT_KNOWN, 1000 * MILLISECOND);
        simulate_message(&simulation, 0, 1, true, 1);
        struct simulated_request send = simulate_post(&simulation, 0, SAMPLED_SEND, 1, 0);
        struct simulated_request receive = simulate_post(&simulation, 1, SAMPLED_RECEIVE, 0, 0);
        simulate_completion(&simulation, 0, "MPI_Ssend", &send, 1, TRANSFER);
        simulate_completion(&simulation, 1, "MPI_Recv", &receive, 1, TRANSFER);
    }
    estimate(&simulation);
    struct simulated_sums sums = simulated_sums(&simulation, 0, "MPI_Ssend");
    assert_within(sums.late_receiver, sums.true_late_receiver, 0.02, "waiting", 0);
    simulation_destroy(&simulation);
}

/* A send goes on only once the receiver has come back to its MPI_Wait. */
UNIT_TEST(a_send_that_ends_after_its_receiver_has_worked_is_undecided_until_then)
{
    for (int is_in_mpi = 0; is_in_mpi < 2; is_in_mpi++) {
        struct simulation simulation = simulation_start(2, 18, ROWS);
        for (int step = 0; step < 1000; step++) {
            struct simulated_request receive = simulate_post(&simulation, 1, SAMPLED_RECEIVE, 0, 0);
            struct simulated_request send = simulate_post(&simulation, 0, SAMPLED_SEND, 1, 0);
            if (is_in_mpi)
                simulated_call(&simulation.ranks[1], "MPI_Send", 0, WORK, false);
            else
                simulate_work(&simulation, 1, "solve", WORK);
            simulate_completion(&simulation, 0, "MPI_Send", &send, 1, WORK + TRANSFER);
            simulate_completion(&simulation, 1, "MPI_Wait", &receive, 1, TRANSFER);
        }
        estimate(&simulation);
        struct simulated_sums sums = simulated_sums(&simulation, 0, NULL);
        assert_near(sums.wait, 0, 0);
        assert_near(sums.undecided, is_in_mpi ? 0 : 1000 * WORK / 1e9, 1e-4);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_receive_that_ends_after_its_sender_has_worked_is_undecided_until_then)
{
    for (int is_in_mpi = 0; is_in_mpi < 2; is_in_mpi++) {
        struct simulation simulation = simulation_start(2, 19, ROWS);
        for (int step = 0; step < 1000; step++) {
            struct simulated_request send = simulate_post(&simulation, 0, SAMPLED_SEND, 1, 0);
            struct simulated_request receive = simulate_post(&simulation, 1, SAMPLED_RECEIVE, 0, 0);
            if (is_in_mpi) {
                struct simulated_request back[] = {
                    simulate_post(&simulation, 1, SAMPLED_SEND, 0, 0),
                    simulate_post(&simulation, 0, SAMPLED_RECEIVE, 1, 0)};
                simulate_completion(&simulation, 0, "MPI_Recv", &back[1], 1, WORK);
                simulate_completion(&simulation, 1, "MPI_Isend", &back[0], 1, 0);
            } else {
                simulate_work(&simulation, 0, "solve", WORK);
            }
            simulate_completion(&simulation, 1, "MPI_Recv", &receive, 1, WORK + TRANSFER);
            simulate_completion(&simulation, 0, "MPI_Wait", &send, 1, TRANSFER);
        }
        estimate(&simulation);
        struct simulated_sums sums = simulated_sums(&simulation, 1, "MPI_Recv");
        assert_near(sums.wait, 0, 0);
        assert_near(sums.undecided, is_in_mpi ? 0 : 1000 * WORK / 1e9, 1e-4);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_loop_of_polls_waits_only_for_the_time_that_was_booked_to_it)
{
    struct simulation simulation = start(EAGER_MESSAGES, 10, ROWS);
    for (int step = 0; step < 2000; step++) {
        work(&simulation, 0, 2 * WORK);
        communicate(&simulation, EAGER_MESSAGES, TRANSFER);
    }
    simulation_end(&simulation);
    struct profile *poller = &simulation.ranks[1].profile;
    FOR_EACH_ROW (struct sampled_exchange, row, sampled_exchanges_table(poller))
        row->call_ns /= 4;
    FOR_EACH_ROW (struct sampled_use, use, sampled_uses_table(poller))
        use->time_ns /= 4;
    simulation_estimate(&simulation, 1);
    struct simulated_sums sums = simulated_sums(&simulation, 1, "MPI_Recv");
    assert_within(sums.wait, sums.true_wait / 4, 0.01, "waiting", EAGER_MESSAGES);
    simulation_destroy(&simulation);
}

UNIT_TEST(a_scan_waits_only_for_the_ranks_below)
{
    struct simulation simulation = simulation_start(4, 11, ROWS);
    for (int step = 0; step < 1000; step++) {
        work(&simulation, 2, 10 * WORK);
        simulate_collective_among(&simulation, 0, 4, SAMPLED_PREFIX, "MPI_Scan", TRANSFER);
        simulate_allreduce(&simulation, TRANSFER);
    }
    estimate(&simulation);
    struct simulated_sums above = simulated_sums(&simulation, 3, "MPI_Scan");
    assert_within(above.wait, above.true_wait, 0.01, "waiting", 0);
    assert_near(simulated_sums(&simulation, 0, "MPI_Scan").wait, 0, 0);
    simulation_destroy(&simulation);
}

/* The worker's own sample has far more of their messages than the master's. */
UNIT_TEST(ranks_with_very_different_thresholds_are_matched_without_bias)
{
    enum {
        WORKERS = 12,
        SEEDS = 8
    };
    double found = 0, truth = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct simulation simulation = simulation_start(WORKERS + 1, 200 + seed, ROWS);
        for (int task = 0; task < 300 * WORKERS; task++) {
            int worker = 1 + task % WORKERS;
            simulate_work(&simulation, 0, "prepare", about(WORK));
            simulate_message(&simulation, 0, worker, false, about(2 * WORK));
            simulate_work(&simulation, worker, "solve", (int64_t)random_below(30 * WORK));
        }
        struct simulated_sums sums = estimate(&simulation);
        found += sums.wait;
        truth += sums.true_wait;
        simulation_destroy(&simulation);
    }
    assert_within(found, truth, 0.02, "waiting", 0);
}

UNIT_TEST(the_ideal_time_is_that_of_the_same_run_with_no_transfers)
{
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (int64_t delay_ns = 0; delay_ns <= 2 * WORK; delay_ns += 2 * WORK) {
            struct simulation runs[2] = {start(pattern, 12, ROWS), start(pattern, 12, ROWS)};
            int64_t ends_ns[2] = {0};
            for (int is_ideal = 0; is_ideal < 2; is_ideal++) {
                struct simulation *run = &runs[is_ideal];
                for (int step = 0; step < 1000; step++) {
                    work(run, any_rank(run), delay_ns);
                    communicate(run, pattern, is_ideal ? 0 : WORK);
                }
                for (int rank = 0; rank < run->count; rank++)
                    ends_ns[is_ideal] =
                        (int64_t)fmax((double)ends_ns[is_ideal], (double)run->ranks[rank].now_ns);
            }
            estimate(runs);
            double share_of_run = !delay_ns ? 0.05 : is_rooted(pattern) ? 0.2 : 0.12;
            assert_near(runs->ranks->found.ideal_ns, ends_ns[1], share_of_run * (double)ends_ns[0]);
            simulation_destroy(&runs[0]);
            simulation_destroy(&runs[1]);
        }
    }
}

UNIT_TEST(there_is_no_ideal_time_if_threads_make_calls_side_by_side)
{
    struct simulation simulation = moving(ALLREDUCE, 17, ROWS, 100, TRANSFER);
    estimate(&simulation);
    assert_true(simulation.ranks->found.ideal_ns > 0);
    FOR_EACH_ROW (struct sampled_use, use, sampled_uses_table(&simulation.ranks[1].profile))
        use->time_ns *= 2;
    simulation_estimate(&simulation, 1);
    assert_int_equal(simulation.ranks->found.ideal_ns, NOT_KNOWN);
    simulation_destroy(&simulation);
}

static struct bytes result_of(struct simulation *simulation, int processes)
{
    struct bytes bytes = {0};
    simulation_estimate(simulation, processes);
    for (int rank = 0; rank < simulation->count; rank++) {
        const struct found *found = &simulation->ranks[rank].found;
        bytes_add(&bytes, &found->ideal_ns, sizeof found->ideal_ns);
        table_pack(&found->waits, &bytes);
        table_pack(&found->partners, &bytes);
    }
    return bytes;
}

static void assert_same_for_any_crew(struct simulation *simulation, int processes)
{
    struct bytes alone = result_of(simulation, 1), shared = result_of(simulation, processes);
    assert_int_equal(alone.size, shared.size);
    assert_memory_equal(alone.data, shared.data, alone.size);
    bytes_clear(&alone);
    bytes_clear(&shared);
}

UNIT_TEST(any_number_of_processes_gives_the_same_result)
{
    /* The larger step goes through files. */
    for (int ranks = 3 * WIDTH; ranks < 100; ranks *= 8) {
        struct simulation simulation = simulation_start(ranks, 13, ROWS);
        for (int step = 0; step < 200; step++) {
            work(&simulation, any_rank(&simulation), WORK);
            for (enum pattern pattern = 0; pattern < STAGGERED_HALO; pattern += 1 + step % 3)
                communicate(&simulation, pattern, TRANSFER);
        }
        for (int rank = 0; rank < ranks; rank++)
            simulation.ranks[rank].shift_ns = rank / WIDTH * MILLISECOND;
        simulation.ranks[5].is_killed = true;
        simulation_end(&simulation);
        assert_same_for_any_crew(&simulation, 3);
        assert_true(simulated_sums(&simulation, ALL_RANKS, NULL).wait > 0);
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_step_with_more_collectives_than_there_is_room_for_is_thinned_fairly)
{
    struct simulation simulation = simulation_start(200, 14, 1000);
    for (int step = 0; step < 700; step++) {
        for (int rank = 0; rank < simulation.count; rank++)
            simulate_work(&simulation, rank, "solve", WORK + (int64_t)random_below(WORK));
        communicate(&simulation, PAIRS_OF_RANKS, 4 * TRANSFER);
    }
    struct simulated_sums sums = estimate(&simulation);
    assert_true(sums.error > 0); /* although no rank has left any out */
    assert_within(sums.wait, sums.true_wait, 0.01, "waiting", PAIRS_OF_RANKS);
    simulation_destroy(&simulation);
}

/* One word, as long as the table stays what reading a file accepts. */
static void damage(struct profile *rank, struct table *rows,
                   bool (*is_sound)(const struct profile *, const struct table *))
{
    static const int64_t odd[] = {0,         1,        2,         NOT_KNOWN,  -2,
                                  255,       256,      INT32_MAX, UINT32_MAX, WEIGHT_OF_OPEN_CALL,
                                  INT64_MAX, INT64_MIN};
    if (!rows->count)
        return;
    size_t words = rows->schema->row_size / sizeof(int64_t), at = random_below(words);
    int64_t *word = (int64_t *)table_row(rows, random_below(rows->count)) + at, before = *word;
    *word = random_below(2) ? odd[random_below(LENGTH_OF(odd))]
                            : ((int64_t *)table_row(rows, random_below(rows->count)))[at];
    if (is_sound && !is_sound(rank, rows))
        *word = before;
}

UNIT_TEST(damaged_samples_give_figures_that_fit_in_the_calls)
{
    for (uint64_t seed = 0; seed < 80; seed++) {
        struct simulation simulation = moving(seed % PATTERNS, 300 + seed, 30, 30, TRANSFER);
        simulation.ranks[1].is_killed = true;
        simulation.ranks[2].shift_ns = MILLISECOND;
        simulation_end(&simulation);
        for (int harm = 0; harm < 300; harm++) {
            struct profile *rank = &simulation.ranks[any_rank(&simulation)].profile;
            damage(rank, sampled_exchanges_table(rank), sampled_exchanges_are_sound);
            if (harm % 30 == 0) {
                damage(rank, wait_sample_table(rank), wait_sample_is_sound);
                damage(rank, sampled_channels_table(rank), NULL);
                damage(rank, sampled_uses_table(rank), sampled_uses_are_sound);
            }
        }
        assert_same_for_any_crew(&simulation, seed % 10 ? 1 : 2);
        for (int rank = 0; rank < simulation.count; rank++) {
            FOR_EACH_ROW (const struct found_wait, wait, &simulation.ranks[rank].found.waits) {
                const struct table *uses = sampled_uses_table(&simulation.ranks[rank].profile);
                const struct sampled_use *use = uses->rows;
                while (use->node != wait->node || use->site != wait->site)
                    use++;
                assert_in_range(wait->wait_ns, 0, use->time_ns);
                assert_in_range(wait->undecided_ns, 0, use->time_ns - wait->wait_ns);
                assert_in_range(wait->late_receiver_ns, 0, wait->wait_ns);
                assert_in_range(wait->own_error_ns, 0, use->time_ns);
            }
        }
        simulation_destroy(&simulation);
    }
}

UNIT_TEST(a_shelf_gives_back_what_it_has_put_in_a_file)
{
    enum {
        RANKS = 100
    };
    struct shelf *shelf = shelf_create(1000);
    for (int64_t rank = RANKS; rank--;) {
        struct bytes block = {0};
        for (int64_t word = 0; rank % 10 != 3 && word <= rank; word++)
            bytes_add(&block, &(int64_t){rank * word}, sizeof word);
        shelf_put(shelf, rank, &block);
        bytes_clear(&block);
    }
    shelf_close(shelf);
    for (int i = 0; i < 1000; i++) {
        int64_t rank = (int64_t)random_below(RANKS + 2) - 1;
        size_t size;
        const int64_t *words = shelf_fetch(shelf, rank, &size);
        assert_int_equal(!words, rank < 0 || rank >= RANKS || rank % 10 == 3);
        assert_true(!words ||
                    (size == (size_t)(rank + 1) * sizeof rank && words[rank] == rank * rank));
    }
    shelf_destroy(shelf);
}

UNIT_TEST(a_shelf_that_cannot_write_holds_a_bounded_amount_and_then_says_so)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (int ranks = 10; ranks <= 1000; ranks *= 100) {
        struct shelf *shelf = shelf_create(100);
        struct bytes block = {0};
        bytes_add(&block, (int64_t[10]){0}, 10 * sizeof(int64_t));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max});
        for (int rank = 0; rank < ranks; rank++)
            shelf_put(shelf, rank, &block);
        setrlimit(RLIMIT_FSIZE, &usual);
        struct crew crew;
        crew_fork(&crew, 1);
        assert_true(shelf_share(shelf, &(struct conference){&crew}));
        crew_disband(&crew);
        assert_int_equal(shelf_lacks_room(shelf), ranks > 10);
        assert_int_equal(shelf_count(shelf), ranks > 10 ? 0 : ranks);
        bytes_clear(&block);
        shelf_destroy(shelf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_that_has_every_exchange_gives_the_truth),
        cmocka_unit_test(many_short_waits_are_estimated_in_every_pattern),
        cmocka_unit_test(one_late_rank_is_the_partner_that_is_waited_for),
        cmocka_unit_test(rare_stalls_of_a_rank_are_waiting_and_those_of_the_network_are_transfer),
        cmocka_unit_test(a_rank_that_loses_its_cpu_inside_a_call_is_waited_for_in_the_next),
        cmocka_unit_test(a_slow_and_noisy_network_is_transfer),
        cmocka_unit_test(slow_transfers_among_waits_for_one_partner_are_not_filled_in_as_waiting),
        cmocka_unit_test(a_shift_with_uneven_transfers_waits_as_long_as_its_receives_do),
        cmocka_unit_test(the_stated_error_covers_the_truth_about_as_often_as_it_should),
        cmocka_unit_test(clocks_that_are_seconds_apart_change_little),
        cmocka_unit_test(a_missing_rank_makes_time_undecided_and_never_transfer),
        cmocka_unit_test(a_killed_job_is_estimated_up_to_the_calls_in_which_it_hung),
        cmocka_unit_test(a_partner_whose_sample_ends_early_is_not_taken_to_be_on_time),
        cmocka_unit_test(sides_that_number_a_message_differently_leave_a_stall_undecided),
        cmocka_unit_test(a_stall_shows_in_an_earlier_exchange_of_the_channel),
        cmocka_unit_test(a_send_that_ends_after_its_receiver_has_worked_is_undecided_until_then),
        cmocka_unit_test(a_loop_of_polls_waits_only_for_the_time_that_was_booked_to_it),
        cmocka_unit_test(a_scan_waits_only_for_the_ranks_below),
        cmocka_unit_test(ranks_with_very_different_thresholds_are_matched_without_bias),
        cmocka_unit_test(the_ideal_time_is_that_of_the_same_run_with_no_transfers),
        cmocka_unit_test(there_is_no_ideal_time_if_threads_make_calls_side_by_side),
        cmocka_unit_test(any_number_of_processes_gives_the_same_result),
        cmocka_unit_test(a_step_with_more_collectives_than_there_is_room_for_is_thinned_fairly),
        cmocka_unit_test(damaged_samples_give_figures_that_fit_in_the_calls),
        cmocka_unit_test(a_shelf_gives_back_what_it_has_put_in_a_file),
        cmocka_unit_test(a_shelf_that_cannot_write_holds_a_bounded_amount_and_then_says_so),
        cmocka_unit_test(sends_whose_receives_were_posted_early_do_not_halve_a_wait),
        cmocka_unit_test(a_receive_that_ends_after_its_sender_has_worked_is_undecided_until_then),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
