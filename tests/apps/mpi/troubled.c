/* Requests that fail, are cancelled, or are looked at before they are completed. It prints what
 * each call returns, which profiling must not change. */
#include "ledger.h"

#include <stdio.h>
#include <string.h>

/* MPICH 5 crashes on cancelling a send, and its MPI_Waitsome and MPI_Testsome do not tell which
 * persistent request failed. Both are so without a profiler too. */
#if defined(OPEN_MPI) || (defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000)
#define IS_NEW_MPICH false
#else
#define IS_NEW_MPICH true
#endif

/* Its MPI_Waitall may overlook a truncation if it is given no statuses, and jobprof gives it some.
 */
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#define IS_NEW_OPEN_MPI true
#else
#define IS_NEW_OPEN_MPI false
#endif

enum {
    REQUESTS = 3,
    TRUNCATED = 1
};

#define TRY(name, ...) (expect_call("MPI_" #name), MPI_##name(__VA_ARGS__))

static int complete(enum form form, MPI_Request *requests, MPI_Status *statuses)
{
    int flag, count, indices[REQUESTS];
    switch (form) {
    case WAIT:
        return TRY(Wait, &requests[TRUNCATED], statuses);
    case TEST:
        return TRY(Test, &requests[TRUNCATED], &flag, statuses);
    case WAITALL:
        return TRY(Waitall, REQUESTS, requests, statuses);
    case TESTALL:
        return TRY(Testall, REQUESTS, requests, &flag, statuses);
    case WAITANY:
        return TRY(Waitany, REQUESTS - TRUNCATED, &requests[TRUNCATED], indices, statuses);
    case TESTANY:
        return TRY(Testany, REQUESTS - TRUNCATED, &requests[TRUNCATED], indices, &flag, statuses);
    case WAITSOME:
        return TRY(Waitsome, REQUESTS, requests, &count, indices, statuses);
    default:
        return TRY(Testsome, REQUESTS, requests, &count, indices, statuses);
    }
}

static void post(bool is_persistent, int count, int tag, MPI_Request *request)
{
    if (is_persistent) {
        CALL(Recv_init, &in[100L * tag], count, MPI_INT, left, tag, WORLD, request);
        CALL(Start, request);
    } else {
        CALL(Irecv, &in[100L * tag], count, MPI_INT, left, tag, WORLD, request);
    }
}

static void release(MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL)
        TRY(Wait, request, MPI_STATUS_IGNORE);
    if (*request != MPI_REQUEST_NULL)
        CALL(Request_free, request);
}

/* Messages do not overtake, so when the last has come, so have the others. */
static void deliver(int count)
{
    for (int tag = 0; tag < count; tag++)
        SENDS(INT * (10 + tag), right, Send, out, 10 + tag, MPI_INT, right, tag, WORLD);
    SENDS(0, right, Send, out, 0, MPI_INT, right, count, WORLD);
    RECEIVES(0, Recv, in, 0, MPI_INT, left, count, WORLD, MPI_STATUS_IGNORE);
}

static void one_is_truncated(enum form form, bool is_persistent, bool ignores, bool peeks)
{
    MPI_Request requests[REQUESTS];
    MPI_Status statuses[REQUESTS];
    memset(statuses, 0x55, sizeof statuses);
    for (int tag = 0; tag < REQUESTS; tag++) {
        post(is_persistent, tag == TRUNCATED ? 1 : 100, tag, &requests[tag]);
        if (tag != TRUNCATED)
            expect_message(is_persistent ? "MPI_Start" : "MPI_Irecv", 0, INT * (10 + tag));
    }
    expect_warning("bytes were not counted");
    deliver(REQUESTS);
    int flag, class;
    for (int i = 0; peeks && i < REQUESTS; i++)
        TRY(Request_get_status, requests[i], &flag, MPI_STATUS_IGNORE);
    MPI_Error_class(complete(form, requests, ignores ? MPI_STATUSES_IGNORE : statuses), &class);
    if (rank == 0 && !(IS_NEW_OPEN_MPI && form == WAITALL && ignores && !is_persistent))
        printf("form %d %d %d: class %d, freed %d\n", form, is_persistent, ignores, class,
               requests[TRUNCATED] == MPI_REQUEST_NULL);
    for (int i = 0; i < REQUESTS; i++)
        release(&requests[i]);
}

static void peek_until_complete(MPI_Request request)
{
    for (int flag = 0; !flag;)
        CALL(Request_get_status, request, &flag, MPI_STATUS_IGNORE);
}

static void looked_at(bool is_persistent, bool is_waited_for)
{
    const char *poster = is_persistent ? "MPI_Start" : "MPI_Irecv";
    MPI_Request request;
    post(is_persistent, 100, 0, &request);
    expect_message(poster, 0, 10 * INT);
    deliver(1);
    peek_until_complete(request);
    peek_until_complete(request);
    if (is_waited_for)
        wait_for(&request);
    if (is_waited_for && is_persistent) {
        CALL(Start, &request);
        expect_message(poster, 0, 10 * INT);
        deliver(1);
        wait_for(&request);
    }
    if (request != MPI_REQUEST_NULL)
        CALL(Request_free, &request);
}

/* Whichever way the cancel goes, the send counts just if it arrives. */
static void cancel_send(const char *poster, int count, int tag, MPI_Request *request)
{
    MPI_Status status;
    MPI_Request receive = MPI_REQUEST_NULL;
    int is_over, is_cancelled = 0;
    CALL(Cancel, request);
    CALL(Test, request, &is_over, &status);
    if (!is_over) {
        RECEIVES(INT * count, Irecv, in, 100, MPI_INT, rank, tag, WORLD, &receive);
        CALL(Wait, request, &status);
        wait_for(&receive);
    }
    MPI_Test_cancelled(&status, &is_cancelled);
    CHECK(is_cancelled == is_over);
    if (!is_cancelled) {
        expect_message(poster, INT * count, 0);
        expect_peer(rank, INT * count);
    }
}

static void cancelled_sends(void)
{
    MPI_Request requests[500], request;
    for (int tag = 0; tag < 500; tag++)
        CALL(Issend, out, tag % 50, MPI_INT, rank, tag, WORLD, &requests[tag]);
    for (int tag = 0; tag < 500; tag++)
        cancel_send("MPI_Issend", tag % 50, tag, &requests[tag]);

    CALL(Ssend_init, out, 7, MPI_INT, rank, 0, WORLD, &request);
    for (int turn = 0; turn < 2; turn++) {
        CALL(Start, &request);
        cancel_send("MPI_Start", 7, 0, &request);
    }
    CALL(Request_free, &request);
}

/* A receive that is not recorded gets the handle of a send that has arrived. */
static void cancelled_in_a_sends_place(void)
{
    MPI_Request send, receive;
    SENDS(20, rank, Issend, out, 5, MPI_INT, rank, 0, WORLD, &send);
    RECEIVES(20, Recv, in, 5, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    wait_for(&send);
    MPI_Pcontrol(0);
    MPI_Irecv(in, 5, MPI_INT, rank, 0, WORLD, &receive);
    MPI_Pcontrol(1);
    CALL(Cancel, &receive);
    wait_for(&receive);
}

void exercise(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    section("truncated");
    for (enum form form = WAIT; form < FORMS; form++)
        for (int way = 0; way < 8; way++)
            if (!(IS_NEW_MPICH && form >= WAITSOME && way & 1))
                one_is_truncated(form, way & 1, way & 2, way & 4);
    section("looked at");
    for (int way = 0; way < 4; way++)
        looked_at(way & 1, way & 2);
    section("cancelled");
    if (!IS_NEW_MPICH)
        cancelled_sends();
    cancelled_in_a_sends_place();
}
