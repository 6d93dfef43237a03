/* Matching and exact waits, against a simulation that knows the answers. */
#include "waits/conferred.h"

#include "merge/step.h"
#include "model/warnings.h"
#include "sources/waits/tables.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    MOST_SIMULATED = 64
};

static const struct schema matched_rows = {.row_size = sizeof(struct matched)};
static struct table streams[MOST_SIMULATED];

static void forget_streams(void)
{
    for (int rank = 0; rank < MOST_SIMULATED; rank++) {
        streams[rank].schema = &matched_rows;
        table_clear(&streams[rank]);
    }
}

/* The leader reads the streams of all. */
static void match(struct simulation *sim, int processes)
{
    struct conferred conferred;
    struct matching *matching;
    forget_streams();
    bool matched =
        matching_create(conferred_begin(&conferred, sim, processes), &matching) && matching;
    for (int rank = 0; matched && !conferred.crew.member && rank < sim->size; rank++) {
        const struct matched_rank *stream = matching_rank(matching, rank);
        size_t count = stream ? (size_t)stream->exchanges : 0;
        if (!count)
            continue;
        struct matched *rows = table_grow(&streams[rank], count);
        int64_t middle_ns = 0, found = 0;
        matched = matching_read(matching, rank, 0, count + 9, rows) == count &&
                  (found = matching_seek(matching, rank, middle_ns = rows[count / 2].begin_ns)) <=
                      (int64_t)count / 2 &&
                  rows[found].begin_ns == middle_ns &&
                  (!found || rows[found - 1].begin_ns < middle_ns);
    }
    matching_destroy(matching);
    conferred_end(&conferred);
    assert_true(matched);
}

static const struct matched *row_of(int rank, int64_t place)
{
    assert_true(place >= 0 && place < (int64_t)streams[rank].count);
    return table_row(&streams[rank], (size_t)place);
}

static int64_t wait_of(const struct matched *row)
{
    return row->wait_ns + row->polled_wait_ns;
}

/* Returns the exchange that has the call's wait, or NULL. */
static const struct matched *waiter_of(int rank, int64_t first, int count)
{
    const struct matched *waiter = NULL;
    for (int i = 0; i < count; i++) {
        const struct matched *row = row_of(rank, first + i);
        assert_int_equal(row->flags & MATCHED_STARTS_CALL, !i);
        assert_false(waiter && wait_of(row));
        waiter = wait_of(row) ? row : waiter;
    }
    return waiter;
}

/* Whether it is a blocking collective that needs all, or no partner came back to MPI during it. */
static bool is_beyond_doubt(const struct simulation *sim, int rank, int64_t first, int count)
{
    for (int i = 0; i < count; i++) {
        const struct sim_side *side = sim_side(sim, sim_completed(sim, rank, first + i));
        const struct exchange *own = &side->exchange;
        if (own->kind == EXCHANGE_COLLECTIVE)
            return !(own->flags & EXCHANGE_NONBLOCKING) &&
                   row_of(rank, first)->flags & MATCHED_NEEDS_ALL;
        const struct exchange *other = &sim_side(sim, side->other)->exchange;
        if (other->spun_from_ns > other->posted.end_ns && other->spun_from_ns > own->spun_from_ns &&
            other->spun_from_ns <= own->completed.end_ns)
            return false;
    }
    return true;
}

/* With ranks lacking, a wait may be too short by what is undecided, but is never too long. Returns
 * how many are. */
static int check_calls(const struct simulation *sim, bool is_whole)
{
    int too_short = 0;
    for (int rank = 0; rank < sim->size; rank++) {
        assert_true(!is_whole || streams[rank].count == sim->ranks[rank].completed.count);
        for (int64_t place = 0; place < (int64_t)streams[rank].count;) {
            struct sim_truth truth = sim_truth(sim, rank, place);
            const struct matched *call = row_of(rank, place),
                                 *waiter = waiter_of(rank, place, truth.exchanges);
            int64_t wait_ns = waiter ? wait_of(waiter) : 0;
            assert_int_equal(call->call_ns, truth.call_ns);
            assert_in_range(truth.wait_ns, wait_ns, wait_ns + (is_whole ? 0 : call->undecided_ns));
            assert_true(wait_ns + call->undecided_ns <= call->call_ns);
            if (is_whole && is_beyond_doubt(sim, rank, place, truth.exchanges))
                assert_int_equal(call->undecided_ns, 0);
            if (waiter && (is_whole || !(waiter->flags & MATCHED_WAIT_IS_PARTIAL))) {
                assert_int_equal(waiter->partner_posted_ns, truth.last.posted_ns);
                struct sim_request other =
                    sim_completed(sim, waiter->partner, waiter->partner_exchange);
                assert_int_equal(sim_side(sim, other)->exchange.posted.begin_ns,
                                 truth.last.posted_ns);
            }
            too_short += wait_ns < truth.wait_ns;
            place += truth.exchanges;
        }
    }
    return too_short;
}

UNIT_TEST(every_call_has_its_true_wait_and_partner)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct simulation *sim = sim_create(3 + (int)seed * 2);
        sim_random_script(sim, seed, 400);
        match(sim, 1 + (int)seed % 3);
        check_calls(sim, true);
        sim_destroy(sim);
    }
}

UNIT_TEST(lacking_ranks_and_full_traces_make_it_partial_and_never_wrong)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct simulation *sim = sim_create(7);
        sim_random_script(sim, 100 + seed, 300);
        struct sim_rank *lacking = &sim->ranks[seed];
        lacking->is_missing = seed % 3 == 0;
        lacking->is_untraced = seed % 3 == 1;
        lacking->full_ns = SIM_START_NS / 2 + SIM_INIT_NS / 2 + lacking->now_ns / 2;
        match(sim, 2);
        assert_true(check_calls(sim, false) > 0);
        sim_destroy(sim);
    }
}

static void place_on_nodes(struct simulation *sim)
{
    for (int rank = 0; rank < sim->size; rank++) {
        sim->ranks[rank].node = rank / 3;
        sim->ranks[rank].shift_ns = (rank / 3 % 3 - 1) * (3000 * MS + 77 * US * (rank / 3));
    }
}

UNIT_TEST(streams_are_the_same_for_any_number_of_processes)
{
    struct simulation *sim = sim_create(11);
    sim_random_script(sim, 7, 500);
    place_on_nodes(sim);
    sim->ranks[4].is_missing = true;
    struct table alone[MOST_SIMULATED];
    match(sim, 1);
    memcpy(alone, streams, sizeof alone);
    memset(streams, 0, sizeof streams);
    const int sizes[] = {2, 5, 131}; /* the last has more processes than pair offers */
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        match(sim, sizes[i]);
        for (int rank = 0; rank < sim->size; rank++) {
            assert_int_equal(streams[rank].count, alone[rank].count);
            for (size_t n = 0; n < alone[rank].count; n++)
                assert_memory_equal(row_of(rank, (int64_t)n), table_row(&alone[rank], n),
                                    offsetof(struct matched, wait_kind) + 1);
        }
    }
    for (int rank = 0; rank < sim->size; rank++)
        table_clear(&alone[rank]);
    sim_destroy(sim);
}

/* More than a block of a shuffle and a run of a sorter, with one call longer than a block of a
 * stream. */
UNIT_TEST(a_trace_larger_than_memory_holds_is_matched_whole)
{
    enum {
        LONG_CALL = 10000
    };
    static struct sim_request receives[LONG_CALL];
    struct simulation *sim = sim_create(3);
    uint64_t seed = 1;
    for (int step = 0; step < 12000; step++) {
        sim_work(sim, step % 3, NULL, sim_random(&seed, 50000));
        sim_halo(sim);
    }
    for (int i = 0; i < LONG_CALL; i++) {
        receives[i] = sim_post(sim, 0, "MPI_Irecv", 1, 9);
        sim_leave(sim, sim_post(sim, 1, "MPI_Send", 0, 9));
    }
    sim_complete(sim, "MPI_Waitall", receives, LONG_CALL);
    match(sim, 2);
    check_calls(sim, true);
    sim_destroy(sim);
}

UNIT_TEST(each_kind_of_wait_has_its_name)
{
    static const struct {
        const char *call;
        int root, kind;
    } cases[] = {
        {"MPI_Recv", 0, WAIT_LATE_SENDER},
        {"MPI_Ssend", 0, WAIT_LATE_RECEIVER},
        {"MPI_Barrier", -1, WAIT_LAST_MEMBER},
        {"MPI_Bcast", 0, WAIT_LATE_BROADCAST},
        {"MPI_Reduce", 1, WAIT_EARLY_REDUCE},
        {"MPI_Scan", -1, WAIT_LAST_MEMBER},
        {"MPI_Neighbor_allgather", -1, WAIT_LAST_MEMBER},
    };
    struct simulation *sim = sim_create(2);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        sim_work(sim, 0, NULL, 5 * MS);
        if (i < 2)
            sim_message(sim, i ? "MPI_Ssend" : "MPI_Send", (int)i, !i);
        else
            sim_collective(sim, cases[i].call, cases[i].root);
    }
    match(sim, 1);
    for (int64_t i = 0; i < (int64_t)LENGTH_OF(cases); i++) {
        assert_int_equal(row_of(1, i)->wait_ns, 5 * MS);
        assert_int_equal(row_of(1, i)->wait_kind, cases[i].kind);
        assert_int_equal(row_of(1, i)->late_receiver_ns, i == 1 ? 5 * MS : 0);
        assert_int_equal(row_of(1, i)->partner, 0);
        assert_int_equal(row_of(0, i)->wait_ns, 0);
    }
    sim_destroy(sim);
}

UNIT_TEST(a_receive_posted_just_after_the_send_adds_only_that_much_late_receiver)
{
    struct simulation *sim = sim_create(2);
    struct sim_request own[] = {sim_post(sim, 0, "MPI_Isend", 1, 0),
                                sim_post(sim, 0, "MPI_Irecv", 1, 0)};
    sim_work(sim, 1, NULL, 5 * MS);
    struct sim_request other[2] = {sim_post(sim, 1, "MPI_Isend", 0, 0)};
    other[1] = sim_post(sim, 1, "MPI_Irecv", 0, 0);
    sim_complete(sim, "MPI_Waitall", own, 2);
    sim_complete(sim, "MPI_Waitall", other, 2);
    match(sim, 1);
    assert_int_equal(waiter_of(0, 0, 2)->wait_ns, 5 * MS - SIM_POST_NS);
    assert_int_equal(waiter_of(0, 0, 2)->late_receiver_ns, SIM_POST_NS);
    sim_destroy(sim);
}

/* The root is early. Rank 1 is held until rank 2 comes, which may or may not pass the data on. */
UNIT_TEST(a_broadcast_that_outlasts_another_members_entry_is_undecided_until_then)
{
    struct simulation *sim = sim_create(3);
    struct sim_request requests[3];
    sim_work(sim, 0, NULL, 1 * MS);
    sim_work(sim, 2, NULL, 5 * MS);
    sim_post_collective(sim, "MPI_Bcast", 0, requests);
    for (int rank = 0; rank < 3; rank++)
        sim_complete_at(sim, "MPI_Bcast", &requests[rank], 1, SIM_START_NS + SIM_INIT_NS + 6 * MS);
    match(sim, 1);
    assert_int_equal(row_of(0, 0)->late_receiver_ns, 4 * MS);
    assert_int_equal(row_of(1, 0)->wait_ns, 1 * MS);
    assert_int_equal(row_of(1, 0)->undecided_ns, 4 * MS);
    assert_int_equal(row_of(2, 0)->wait_ns + row_of(2, 0)->undecided_ns, 0);
    sim_destroy(sim);
}

/* Rank 1 posts at once, and completes 5 ms later. Rank 0's call lasts until just after that. */
UNIT_TEST(a_call_that_lasts_until_its_partner_is_back_in_mpi_is_not_taken_for_transfer)
{
    enum {
        SEND,
        COLLECTIVE,
        WHILE_IN_MPI,
        CASES
    };
    for (int kind = 0; kind < CASES; kind++) {
        struct simulation *sim = sim_create(2);
        struct sim_request requests[2];
        if (kind == COLLECTIVE) {
            sim_post_collective(sim, "MPI_Iallreduce", NOT_KNOWN, requests);
        } else {
            requests[0] = sim_post(sim, 0, "MPI_Isend", 1, 0);
            requests[1] = sim_post(sim, 1, "MPI_Irecv", 0, 0);
        }
        if (kind == WHILE_IN_MPI) {
            struct sim_request other = sim_post(sim, 1, "MPI_Send", 0, 1);
            sim_complete_at(sim, "MPI_Send", &other, 1, sim->ranks[1].now_ns + 4900 * US);
        }
        sim_work(sim, 1, NULL, kind == WHILE_IN_MPI ? 100 * US : 5 * MS);
        sim_complete(sim, "MPI_Wait", &requests[1], 1);
        sim_complete_at(sim, "MPI_Wait", &requests[0], 1, sim->ranks[1].now_ns);
        match(sim, 1);
        assert_int_equal(row_of(0, 0)->wait_ns, 0);
        assert_int_equal(row_of(0, 0)->undecided_ns, kind == WHILE_IN_MPI ? 0 : 5 * MS);
        sim_destroy(sim);
    }
}

UNIT_TEST(a_sparse_alltoallv_waits_only_for_those_that_came_before_it_ended)
{
    struct simulation *sim = sim_create(3);
    struct sim_request requests[3];
    sim_work(sim, 1, NULL, 2 * MS);
    sim_work(sim, 2, NULL, 2500 * US);
    sim_post_collective(sim, "MPI_Alltoallv", NOT_KNOWN, requests);
    sim_complete_at(sim, "MPI_Alltoallv", &requests[0], 1, sim->ranks[1].now_ns + 100 * US);
    sim_leave(sim, requests[1]);
    sim_leave(sim, requests[2]);
    match(sim, 1);
    assert_int_equal(row_of(0, 0)->wait_ns, 2 * MS);
    assert_int_equal(row_of(0, 0)->partner, 1);
    assert_false(row_of(0, 0)->flags & MATCHED_MEETS_ALL);
    assert_true(row_of(1, 0)->flags & MATCHED_MEETS_ALL);
    sim_destroy(sim);
}

/* It polls for 1 ms in all during 10 ms of work, and then spins. The send comes 5 ms into each. */
UNIT_TEST(polls_between_work_wait_only_for_their_own_time)
{
    struct simulation *sim = sim_create(2);
    for (int round = 0; round < 2; round++) {
        struct sim_request receive = sim_post(sim, 0, "MPI_Irecv", 1, 0);
        int64_t start_ns = sim->ranks[1].now_ns = sim->ranks[0].now_ns;
        sim_work(sim, 0, NULL, 10 * MS);
        sim_work(sim, 1, NULL, round ? 15 * MS : 5 * MS);
        sim_leave(sim, sim_post(sim, 1, "MPI_Send", 0, 0));
        sim_complete(sim, "MPI_Test", &receive, 1);
        sim_side(sim, receive)->exchange.polled_from_ns = start_ns;
        sim_side(sim, receive)->exchange.polled_ns += 1 * MS;
    }
    match(sim, 1);
    assert_int_equal(row_of(0, 0)->wait_ns, 0);
    assert_int_equal(row_of(0, 0)->polled_wait_ns, MS / 2);
    assert_int_equal(row_of(0, 1)->wait_ns, 5 * MS);
    assert_int_equal(row_of(0, 1)->polled_wait_ns, 1 * MS);
    sim_destroy(sim);
}

/* One thread polls from the start, while another enters a receive later and leaves it sooner. */
UNIT_TEST(threads_wait_side_by_side)
{
    struct simulation *sim = sim_create(2);
    struct sim_request polled = sim_post(sim, 0, "MPI_Irecv", 1, 0);
    int64_t start_ns = sim->ranks[1].now_ns = sim->ranks[0].now_ns;
    sim_work(sim, 0, NULL, 1 * MS);
    struct sim_request received = sim_post(sim, 0, "MPI_Recv", 1, 1);
    sim_work(sim, 1, NULL, 3 * MS);
    sim_leave(sim, sim_post(sim, 1, "MPI_Send", 0, 1));
    sim_leave(sim, received);
    sim_side(sim, received)->exchange.completed.tid++;
    sim->ranks[0].now_ns = start_ns;
    sim->ranks[1].now_ns = start_ns + 7 * MS;
    sim_leave(sim, sim_post(sim, 1, "MPI_Send", 0, 0));
    sim_complete(sim, "MPI_Test", &polled, 1);
    match(sim, 1);
    assert_int_equal(wait_of(row_of(0, 0)), 2 * MS);
    assert_int_equal(wait_of(row_of(0, 1)), 7 * MS);
    assert_true(row_of(0, 0)->begin_ns <= row_of(0, 1)->begin_ns);
    sim_destroy(sim);
}

static void kill_in(struct simulation *sim, const char *name, struct sim_request request,
                    int64_t after_ns)
{
    sim_complete_at(sim, name, &request, 1, sim->ranks[request.rank].now_ns + after_ns);
    sim_side(sim, request)->exchange.flags |= EXCHANGE_CUT;
    sim->ranks[request.rank].was_killed = true;
}

UNIT_TEST(a_call_that_is_open_at_a_kill_waits_as_far_as_its_partners_are_known)
{
    struct simulation *sim = sim_create(5);
    struct sim_request barrier[3];
    kill_in(sim, "MPI_Recv", sim_post(sim, 3, "MPI_Recv", 4, 0), 9 * MS);
    sim_work(sim, 4, NULL, 20 * MS);
    sim_leave(sim, sim_post(sim, 4, "MPI_Send", 3, 0));
    kill_in(sim, "MPI_Recv", sim_post(sim, 4, "MPI_Recv", 3, 0), 7 * MS);
    sim->communicator = sim_add_communicator(sim, NULL, 3, 0);
    sim_work(sim, 1, NULL, 2 * MS);
    sim_post_collective(sim, "MPI_Barrier", NOT_KNOWN, barrier);
    kill_in(sim, "MPI_Barrier", barrier[0], 8 * MS);
    kill_in(sim, "MPI_Barrier", barrier[1], 6 * MS);
    match(sim, 2);
    assert_int_equal(row_of(3, 0)->wait_ns, 9 * MS);
    assert_int_equal(row_of(4, 1)->wait_ns, 0);
    assert_int_equal(row_of(4, 1)->undecided_ns, 7 * MS);
    assert_int_equal(row_of(0, 0)->wait_ns, 2 * MS);
    assert_int_equal(row_of(0, 0)->undecided_ns, 6 * MS);
    assert_true(row_of(0, 0)->flags & MATCHED_WAIT_IS_PARTIAL);
    sim_destroy(sim);
}

UNIT_TEST(sides_that_cannot_belong_together_are_undecided)
{
    enum {
        OTHER_SIZE,
        UNNUMBERED,
        SENT_AFTERWARDS,
        NUMBERED_TWICE,
        AND_AGAIN,
        FAULTS
    };
    struct simulation *sim = sim_create(2);
    for (int fault = 0; fault < FAULTS; fault++) {
        sim_work(sim, 0, NULL, 5 * MS);
        struct sim_request send = sim_post(sim, 0, "MPI_Send", 1, 0),
                           receive = sim_post(sim, 1, "MPI_Recv", 0, 0);
        sim_leave(sim, send);
        sim_complete_at(sim, "MPI_Recv", &receive, 1,
                        sim->ranks[0].now_ns - (fault == SENT_AFTERWARDS ? 3 * MS : 0));
        struct exchange *sent = &sim_side(sim, send)->exchange;
        sent->bytes += fault == OTHER_SIZE;
        sent->number = fault == UNNUMBERED ? NOT_KNOWN : sent->number - (fault == AND_AGAIN);
    }
    match(sim, 1);
    for (int fault = 0; fault < FAULTS; fault++) {
        assert_int_equal(row_of(1, fault)->partner, NOT_KNOWN);
        assert_int_equal(row_of(1, fault)->undecided_ns, row_of(1, fault)->call_ns);
    }
    sim_destroy(sim);
}

/* The figures of a whole merge. */
static struct {
    int64_t method; /* of every rank that has figures */
    double wait_s[MOST_SIMULATED], undecided_s[MOST_SIMULATED];
    int64_t partner_ns[MOST_SIMULATED][MOST_SIMULATED];
    size_t lacked_room;
} merged;

/* With `most_bytes`, no file can grow beyond that. */
static void merge(struct simulation *sim, int processes, rlim_t most_bytes)
{
    struct conferred conferred;
    struct step_merge step;
    struct rlimit usual;
    conferred_begin(&conferred, sim, 1);
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){most_bytes ? most_bytes : usual.rlim_cur, usual.rlim_max});
    struct merge_means means = {.processes = processes};
    int result = step_merge_begin(&step, &conferred.files, &means, true, &(struct error){{0}});
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(result, 0);
    char *path = xformat("%s/" STEP_FILE, conferred.files.step_folder);
    assert_int_equal(step_merge_write(&step, path, false, &(struct error){{0}}), 0);
    free(path);

    const struct profile *profile = step_merge_result(&step);
    memset(&merged, 0, sizeof merged);
    FOR_EACH_ROW (const struct rank_waits_row, row, rank_waits_table(profile)) {
        assert_true(!merged.method || merged.method == row->method);
        merged.method = row->method;
        merged.wait_s[row->rank] = row->waits.wait_s;
        merged.undecided_s[row->rank] = row->waits.undecided_s;
    }
    FOR_EACH_ROW (const struct wait_partner_row, row, wait_partners_table(profile))
        merged.partner_ns[row->rank][row->late_rank] += row->wait_ns;
    merged.lacked_room = warnings_count(&profile->warnings, &gap_waits_no_room);
    step_merge_end(&step);
    conferred_end(&conferred);
}

/* In each step, the next rank is 1 ms late. */
static struct simulation *take_turns(int ranks, int steps)
{
    struct simulation *sim = sim_create(ranks);
    for (int step = 0; step < steps; step++) {
        sim_work(sim, step % ranks, "chemistry", 1 * MS);
        sim_collective(sim, "MPI_Allreduce", NOT_KNOWN);
    }
    return sim;
}

UNIT_TEST(a_merge_books_the_waits_to_ranks_and_partners)
{
    struct simulation *sim = take_turns(5, 50);
    for (int processes = 1; processes <= 5; processes += 2) {
        merge(sim, processes, 0);
        assert_int_equal(merged.method, WAITS_EXACT);
        for (int rank = 0; rank < 5; rank++) {
            assert_near(merged.wait_s[rank], 0.040, 1e-9);
            assert_near(merged.undecided_s[rank], 0, 0);
            for (int late = 0; late < 5; late++)
                assert_int_equal(merged.partner_ns[rank][late], late == rank ? 0 : 10 * MS);
        }
    }
    sim->ranks[4].is_missing = true;
    merge(sim, 2, 0);
    assert_near(merged.wait_s[0], 0.030, 1e-9);
    assert_near(merged.undecided_s[0], 0.010 + 50 * 2e-6, 1e-9);
    assert_int_equal(merged.partner_ns[0][1], 0);
    sim_destroy(sim);
}

UNIT_TEST(a_trace_that_is_short_gives_way_unless_it_lacks_next_to_nothing)
{
    struct simulation *sim = take_turns(2, 200);
    struct sim_rank *rank = &sim->ranks[0];
    rank->full_ns = rank->now_ns - 1500 * US;
    merge(sim, 2, 0);
    assert_int_equal(merged.method, WAITS_EXACT);
    assert_near(merged.wait_s[0], 0.099, 1e-9);
    assert_near(merged.undecided_s[0], 0.001 + 2 * 2e-6, 1e-9);
    rank->full_ns = rank->now_ns - 20 * MS;
    merge(sim, 2, 0);
    assert_int_not_equal(merged.method, WAITS_EXACT);
    rank->full_ns = 0;
    rank->is_untraced = true;
    merge(sim, 2, 0);
    assert_int_not_equal(merged.method, WAITS_EXACT);
    assert_int_equal(merged.lacked_room, 0);
    sim_destroy(sim);
}

UNIT_TEST(without_room_it_gives_way_and_says_so)
{
    struct simulation *sim = take_turns(3, 1000);
    for (int processes = 1; processes <= 3; processes += 2) {
        merge(sim, processes, 100000);
        assert_int_not_equal(merged.method, WAITS_EXACT);
        assert_int_equal(merged.lacked_room, 3);
    }
    sim_destroy(sim);
}

struct warned {
    struct exact *exact;
    size_t ranks;
};

static void count_warned(struct profile *rank, const char *path, void *context)
{
    (void)path;
    struct warned *warned = context;
    struct found found;
    found_init(&found);
    if (exact_find(warned->exact, rank, &found))
        warned->ranks += warnings_count(&rank->warnings, &gap_wait_chains_no_room);
    found_destroy(&found);
}

UNIT_TEST(if_only_the_files_of_the_chains_fail_it_says_that_causes_are_not_known)
{
    struct simulation *sim = take_turns(2, 10);
    for (size_t fails = 0; fails < 2; fails++) {
        struct conferred conferred;
        struct conference *conference = conferred_begin(&conferred, sim, 1);
        char *path = xformat("%s/calls-0", conference->scratch_folder(conference));
        assert_true(!fails || symlink("absent/calls", path) == 0);
        struct exact *exact;
        assert_true(exact_compare(conference, &exact));
        struct warned warned = {exact};
        assert_true(conference->read(conference, NULL, count_warned, &warned));
        assert_int_equal(warned.ranks, 2 * fails);
        exact_destroy(exact);
        free(path);
        conferred_end(&conferred);
    }
    sim_destroy(sim);
}

static int calls_left;

static bool watch_until_deadline(const struct merge_progress *progress, void *context)
{
    (void)progress, (void)context;
    return calls_left-- > 0;
}

UNIT_TEST(it_stops_wherever_the_deadline_comes)
{
    struct simulation *sim = take_turns(2, 10);
    struct matching *matching = NULL;
    for (int calls = 0; !matching; calls++) {
        struct conferred conferred;
        struct conference *conference = conferred_begin(&conferred, sim, 1);
        conferred.means.watch = watch_until_deadline;
        calls_left = calls;
        bool went_on = matching_create(conference, &matching);
        assert_int_equal(went_on, calls_left >= 0);
        assert_int_equal(went_on, matching != NULL);
        assert_true(calls_left >= -1 && (calls > 4 || !went_on));
        conferred_end(&conferred);
    }
    matching_destroy(matching);
    sim_destroy(sim);
}

static void overwrite(struct simulation *sim, struct exchange *exchange, uint64_t *seed)
{
    static const int64_t values[] = {-1, 0, 1, 2, 3, 1000, INT32_MAX};
    int64_t value = values[sim_random(seed, LENGTH_OF(values))];
    switch (sim_random(seed, 12)) {
    case 0:
        exchange->kind = (uint8_t)sim_random(seed, EXCHANGE_KINDS);
        break;
    case 1:
        exchange->class = (uint8_t)(FAMILY_COLLECTIVE + sim_random(seed, 20));
        break;
    case 2:
        exchange->flags = (uint16_t)sim_random(seed, UINT16_MAX);
        break;
    case 3:
        exchange->communicator = sim_random(seed, (int)sim->communicators.count);
        break;
    case 4:
        exchange->peer = (int32_t)value;
        break;
    case 5:
        exchange->number = value;
        break;
    case 6:
        exchange->completed.node = exchange->posted.node = (int32_t)value;
        break;
    case 7:
        exchange->completed.site = (int32_t)value;
        break;
    case 8:
        exchange->completed.end_ns += (value & 1023) << 50;
        break;
    case 9:
        exchange->polled_ns = value < 0 ? INT64_MAX / 2 : value;
        break;
    case 10:
        exchange->posted.begin_ns = exchange->posted.end_ns = value & INT32_MAX;
        break;
    default:
        exchange->spun_from_ns = exchange->polled_from_ns = value & INT32_MAX;
    }
}

UNIT_TEST(damaged_exchanges_do_no_harm)
{
    for (uint64_t round = 0; round < 4; round++) {
        struct simulation *sim = sim_create(6);
        uint64_t seed = round;
        sim_random_script(sim, round, 300);
        if (round % 2)
            place_on_nodes(sim);
        for (int rank = 0; rank < sim->size; rank++) {
            sim->ranks[rank].shift_ns = 0;
            FOR_EACH_ROW (struct sim_side, side, &sim->ranks[rank].sides)
                if (!sim_random(&seed, 4))
                    overwrite(sim, &side->exchange, &seed);
        }
        match(sim, 2);
        for (int rank = 0; rank < sim->size; rank++) {
            assert_true(streams[rank].count > 0);
            int64_t begin_ns = 0;
            FOR_EACH_ROW (const struct matched, row, &streams[rank]) {
                assert_in_range(row->begin_ns, begin_ns, row->end_ns);
                assert_true(row->wait_ns >= 0 && row->polled_wait_ns >= 0 &&
                            row->undecided_ns >= 0);
                assert_true(row->partner == NOT_KNOWN ||
                            row_of(row->partner, row->partner_exchange));
                begin_ns = row->begin_ns;
            }
        }
        merge(sim, 1, 0);
        assert_int_equal(merged.method, WAITS_EXACT);
        sim_destroy(sim);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_has_its_true_wait_and_partner),
        cmocka_unit_test(lacking_ranks_and_full_traces_make_it_partial_and_never_wrong),
        cmocka_unit_test(streams_are_the_same_for_any_number_of_processes),
        cmocka_unit_test(a_trace_larger_than_memory_holds_is_matched_whole),
        cmocka_unit_test(each_kind_of_wait_has_its_name),
        cmocka_unit_test(a_receive_posted_just_after_the_send_adds_only_that_much_late_receiver),
        cmocka_unit_test(a_broadcast_that_outlasts_another_members_entry_is_undecided_until_then),
        cmocka_unit_test(
            a_call_that_lasts_until_its_partner_is_back_in_mpi_is_not_taken_for_transfer),
        cmocka_unit_test(a_sparse_alltoallv_waits_only_for_those_that_came_before_it_ended),
        cmocka_unit_test(polls_between_work_wait_only_for_their_own_time),
        cmocka_unit_test(threads_wait_side_by_side),
        cmocka_unit_test(a_call_that_is_open_at_a_kill_waits_as_far_as_its_partners_are_known),
        cmocka_unit_test(sides_that_cannot_belong_together_are_undecided),
        cmocka_unit_test(a_merge_books_the_waits_to_ranks_and_partners),
        cmocka_unit_test(a_trace_that_is_short_gives_way_unless_it_lacks_next_to_nothing),
        cmocka_unit_test(without_room_it_gives_way_and_says_so),
        cmocka_unit_test(if_only_the_files_of_the_chains_fail_it_says_that_causes_are_not_known),
        cmocka_unit_test(it_stops_wherever_the_deadline_comes),
        cmocka_unit_test(damaged_exchanges_do_no_harm),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    forget_streams();
    return failures;
}
