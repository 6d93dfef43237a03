/* However and wherever a receive completes, its bytes go to the call that posted it. */
#include "ledger.h"

#include <pthread.h>
#include <unistd.h>

/* Receives lie among sends and a null request, so that no index equals its status's. */
enum {
    SLOTS = 7,
    ACTIVE = 6
};

static void post(MPI_Request *requests)
{
    requests[0] = MPI_REQUEST_NULL;
    for (int i = 0; i < 3; i++) {
        int count = 1 << 2 * i;
        RECEIVES(INT * count, Irecv, &in[100L * i], 100, MPI_INT, left, i, WORLD,
                 &requests[6 - 2 * i]);
        SENDS(INT * count, right, Isend, out, count, MPI_INT, right, i, WORLD,
              &requests[5 - 2 * i]);
    }
}

/* Returns how many requests completed. */
static int complete_some(enum form form, int done, MPI_Request *requests, MPI_Status *one,
                         MPI_Status *many)
{
    int count = 1, indices[SLOTS];
    switch (form) {
    case WAIT:
        CALL(Wait, &requests[1 + done], one);
        return 1;
    case TEST:
        CALL(Test, &requests[1 + done], &count, one);
        return count;
    case WAITALL:
        CALL(Waitall, SLOTS, requests, many);
        return ACTIVE;
    case TESTALL:
        CALL(Testall, SLOTS, requests, &count, many);
        return count ? ACTIVE : 0;
    case WAITANY:
        CALL(Waitany, SLOTS, requests, indices, one);
        return 1;
    case TESTANY:
        CALL(Testany, SLOTS, requests, indices, &count, one);
        return count;
    case WAITSOME:
        CALL(Waitsome, SLOTS, requests, &count, indices, many);
        return count;
    default:
        CALL(Testsome, SLOTS, requests, &count, indices, many);
        return count;
    }
}

static void every_form(bool ignore)
{
    static const char *const names[2][FORMS] = {
        {"wait", "test", "waitall", "testall", "waitany", "testany", "waitsome", "testsome"},
        {"WAIT", "TEST", "WAITALL", "TESTALL", "WAITANY", "TESTANY", "WAITSOME", "TESTSOME"},
    };
    for (enum form form = WAIT; form < FORMS; form++) {
        MPI_Request requests[SLOTS];
        MPI_Status statuses[SLOTS];
        section(names[ignore][form]);
        post(requests);
        section("elsewhere");
        for (int done = 0; done < ACTIVE; usleep(100))
            done += complete_some(form, done, requests, ignore ? MPI_STATUS_IGNORE : statuses,
                                  ignore ? MPI_STATUSES_IGNORE : statuses);
        if (form == WAITALL && !ignore)
            CHECK(statuses[2].MPI_TAG == 2 && statuses[6].MPI_SOURCE == left);
    }
}

static void nothing_to_complete(void)
{
    section("inactive");
    MPI_Request request;
    int index = 0, flag = 0, count = 0;
    SIZED(Recv_init, in, 1, MPI_INT, left, 0, WORLD, &request);
    CALL(Waitany, 1, &request, &index, MPI_STATUS_IGNORE);
    CALL(Testany, 1, &request, &index, &flag, MPI_STATUS_IGNORE);
    CALL(Waitsome, 1, &request, &count, &index, MPI_STATUSES_IGNORE);
    CHECK(count == MPI_UNDEFINED);
    CALL(Waitall, 0, NULL, MPI_STATUSES_IGNORE);
    CALL(Request_free, &request);
}

static void cancelled(void)
{
    section("cancelled");
    MPI_Request request;
    MPI_Status status;
    int flag = 0;
    SIZED(Irecv, in, 100, MPI_INT, left, 99, WORLD, &request);
    CALL(Request_get_status, request, &flag, MPI_STATUS_IGNORE);
    CALL(Cancel, &request);
    CALL(Wait, &request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    SIZED(Irecv, in, 100, MPI_INT, left, 99, WORLD, &request);
    CALL(Cancel, &request);
    wait_for(&request);
}

static void many_at_once(void)
{
    section("many");
    static MPI_Request requests[1000];
    for (int i = 0; i < 500; i++)
        RECEIVES(i % 5, Irecv, &in[i], 4, MPI_BYTE, rank, i, WORLD, &requests[i]);
    for (int i = 0; i < 500; i++)
        SENDS(i % 5, rank, Isend, out, i % 5, MPI_BYTE, rank, i, WORLD, &requests[500 + i]);
    CALL(Waitall, 1000, requests, MPI_STATUSES_IGNORE);
}

static void *wait_in_thread(void *request)
{
    wait_for(request);
    return NULL;
}

static void in_another_thread(void)
{
    section("other thread");
    MPI_Request request;
    pthread_t thread;
    RECEIVES(20, Irecv, in, 100, MPI_INT, left, 0, WORLD, &request);
    SENDS(20, right, Send, out, 5, MPI_INT, right, 0, WORLD);
    section(""); /* the new thread is in no region */
    CHECK(pthread_create(&thread, NULL, wait_in_thread, &request) == 0);
    pthread_join(thread, NULL);
}

/* Each rank loses the size of a receive in another way, and must say so. */
static void sizes_never_told(void)
{
    section("unsized");
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    SENDS(20, right, Send, out, 5, MPI_INT, right, 0, WORLD);
    if (rank == 0) {
        SIZED(Irecv, in, 100, MPI_INT, left, 0, WORLD, &request);
        CALL(Request_free, &request);
    } else if (rank == 1) {
        expect_call("MPI_Recv");
        CHECK(MPI_Recv(in, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    } else {
        SIZED(Irecv, in, 1, MPI_INT, left, 0, WORLD, &request);
        expect_call("MPI_Wait");
        CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    }
    expect_warning("bytes were not counted");

    section("refused");
    expect_call("MPI_Send");
    CHECK(MPI_Send(out, 1, MPI_INT, RANKS, 0, WORLD) != MPI_SUCCESS);
    expect_call("MPI_Bcast");
    CHECK(MPI_Bcast(out, 1, NO_TYPE, 0, WORLD) != MPI_SUCCESS);
    CALL(Barrier, WORLD);
}

static void paused(void)
{
    section("paused");
    MPI_Request before, during;
    RECEIVES(12, Irecv, in, 100, MPI_INT, left, 1, WORLD, &before);
    MPI_Pcontrol(0);
    MPI_Irecv(&in[100], 100, MPI_INT, left, 2, WORLD, &during);
    MPI_Send(out, 3, MPI_INT, right, 1, WORLD);
    MPI_Wait(&before, MPI_STATUS_IGNORE);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Pcontrol(1);
    MPI_Pcontrol(2); /* "flush", which pauses nothing */
    SENDS(40, right, Send, out, 10, MPI_INT, right, 2, WORLD);
    wait_for(&during);
}

void exercise(void)
{
    every_form(false);
    every_form(true);
    nothing_to_complete();
    cancelled();
    many_at_once();
    in_another_thread();
    paused();
    sizes_never_told();
}
