/* Sends, receives and probes of every kind, around a ring. */
#include "ledger.h"

static void send_right(int count, int tag)
{
    SENDS(INT * count, right, Bsend, out, count, MPI_INT, right, tag, WORLD);
}

static void send_modes(void)
{
    section("modes");
    MPI_Request receives[8], sends[4];
    for (int i = 0; i < 8; i++)
        RECEIVES(INT << i, Irecv, &in[128L * i], 128, MPI_INT, left, i, WORLD, &receives[i]);
    CALL(Barrier, WORLD);
    SENDS(4, right, Send, out, 1, MPI_INT, right, 0, WORLD);
    SENDS(8, right, Bsend, out, 2, MPI_INT, right, 1, WORLD);
    SENDS(16, right, Ssend, out, 4, MPI_INT, right, 2, WORLD);
    SENDS(32, right, Rsend, out, 8, MPI_INT, right, 3, WORLD);
    SENDS(64, right, Isend, out, 16, MPI_INT, right, 4, WORLD, &sends[0]);
    SENDS(128, right, Ibsend, out, 32, MPI_INT, right, 5, WORLD, &sends[1]);
    SENDS(256, right, Issend, out, 64, MPI_INT, right, 6, WORLD, &sends[2]);
    SENDS(512, right, Irsend, out, 128, MPI_INT, right, 7, WORLD, &sends[3]);
    CALL(Waitall, 4, sends, MPI_STATUSES_IGNORE);
    CALL(Waitall, 8, receives, MPI_STATUSES_IGNORE);
    CHECK(in[0] == left && in[1023] == left);
}

static void short_and_wild(void)
{
    section("short");
    MPI_Status status;
    int count = 0;
    for (int bytes = 0; bytes <= 9; bytes++) { /* both sides of each histogram bucket's edge */
        SENDS(bytes, right, Bsend, out, bytes, MPI_BYTE, right, 0, WORLD);
        RECEIVES(bytes, Recv, in, 1000, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    }
    section("wildcard");
    send_right(7, 42);
    RECEIVES(28, Recv, in, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 42 && count == 7);

    section("derived"); /* size, not extent; and a message may end within an element */
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 10, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    SENDS(48, right, Bsend, out, 2, strided, right, 0, WORLD);
    RECEIVES(48, Recv, in, 100, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Request request;
    RECEIVES(28, Irecv, in, 5, strided, left, 0, WORLD, &request);
    MPI_Type_free(&strided);
    send_right(7, 0);
    wait_for(&request);
}

static void nobody(void)
{
    section("nobody");
    MPI_Request requests[3];
    MPI_Message message;
    MPI_Status status;
    SIZED(Send, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    SIZED(Recv, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
    SIZED(Sendrecv, out, 5, MPI_INT, MPI_PROC_NULL, 0, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD,
          MPI_STATUS_IGNORE);
    SIZED(Isend, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    SIZED(Irecv, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL(Mprobe, MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    SIZED(Imrecv, in, 5, MPI_INT, &message, &requests[2]);
    CALL(Waitall, 3, requests, MPI_STATUSES_IGNORE);
    CALL(Mprobe, MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    SIZED(Mrecv, in, 5, MPI_INT, &message, MPI_STATUS_IGNORE);

    SIZED(Send_init, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    SIZED(Recv_init, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL(Startall, 2, requests);
    CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
    CALL(Request_free, &requests[0]);
    CALL(Request_free, &requests[1]);
}

static void probes(void)
{
    section("probes");
    MPI_Message message;
    MPI_Request request;
    int found = 0;
    send_right(3, 1);
    send_right(9, 2);
    CALL(Probe, left, 2, WORLD, MPI_STATUS_IGNORE);
    CALL(Iprobe, left, 1, WORLD, &found, MPI_STATUS_IGNORE);
    CALL(Mprobe, left, 1, WORLD, &message, MPI_STATUS_IGNORE);
    RECEIVES(12, Mrecv, in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (found = 0; !found;)
        CALL(Improbe, MPI_ANY_SOURCE, 2, WORLD, &found, &message, MPI_STATUS_IGNORE);
    RECEIVES(36, Imrecv, in, 100, MPI_INT, &message, &request);
    wait_for(&request);
}

/* Each half of an exchange is a message. */
static void exchanges(void)
{
    section("exchange");
    SENDS(INT * (rank + 1), right, Sendrecv, out, rank + 1, MPI_INT, right, 0, in, 100, MPI_INT,
          left, 0, WORLD, MPI_STATUS_IGNORE);
    expect_message(SIZED_NAME(Sendrecv), 0, INT * (left + 1));
    in[0] = rank;
    SENDS(80, left, Sendrecv_replace, in, 20, MPI_INT, left, 0, right, 0, WORLD, MPI_STATUS_IGNORE);
    expect_message(SIZED_NAME(Sendrecv_replace), 0, 80);
    CHECK(in[0] == right);

    section("open chain");
    SIZED(Sendrecv, out, 6, MPI_INT, rank < 2 ? right : MPI_PROC_NULL, 0, in, 100, MPI_INT,
          rank > 0 ? left : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank < 2) {
        expect_message(SIZED_NAME(Sendrecv), 24, 0);
        expect_peer(right, 24);
    }
    if (rank > 0)
        expect_message(SIZED_NAME(Sendrecv), 0, 24);
}

static void persistent(void)
{
    section("persistent set-up");
    MPI_Request receives[4], sends[4];
    for (int i = 0; i < 4; i++)
        SIZED(Recv_init, &in[100L * i], 100, MPI_INT, left, i, WORLD, &receives[i]);
    SIZED(Send_init, out, 1, MPI_INT, right, 0, WORLD, &sends[0]);
    SIZED(Bsend_init, out, 2, MPI_INT, right, 1, WORLD, &sends[1]);
    SIZED(Ssend_init, out, 4, MPI_INT, right, 2, WORLD, &sends[2]);
    SIZED(Rsend_init, out, 8, MPI_INT, right, 3, WORLD, &sends[3]);
    for (int round = 0; round < 3; round++) {
        section("persistent start");
        CALL(Startall, 4, receives);
        CALL(Barrier, WORLD);
        for (int i = 0; i < 4; i++) {
            expect_message("MPI_Startall", 0, INT << i);
            CALL(Start, &sends[i]);
            expect_message("MPI_Start", INT << i, 0);
            expect_peer(right, INT << i);
        }
        section("persistent wait");
        CALL(Waitall, 4, sends, MPI_STATUSES_IGNORE);
        CALL(Waitall, 4, receives, MPI_STATUSES_IGNORE);
        CALL(Waitall, 4, receives, MPI_STATUSES_IGNORE); /* inactive now */
    }
    for (int i = 0; i < 4; i++) {
        CALL(Request_free, &sends[i]);
        CALL(Request_free, &receives[i]);
    }
}

/* A buffered send may be started again while its last message is still on its way. */
static void restarted_buffered_send(void)
{
    section("restarted");
    static int large[1 << 15];
    MPI_Request request;
    SIZED(Bsend_init, large, 1 << 15, MPI_INT, right, 0, WORLD, &request);
    for (int i = 0; i < 3; i++) {
        CALL(Start, &request);
        expect_message("MPI_Start", INT << 15, 0);
        expect_peer(right, INT << 15);
        wait_for(&request);
    }
    CALL(Request_free, &request);
    for (int i = 0; i < 3; i++)
        RECEIVES(INT << 15, Recv, large, 1 << 15, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
}

#ifdef MPI_MAX_PSET_NAME_LEN /* Open MPI 5 has these, but calls itself MPI 3.1 */
static void partitioned(void)
{
    section("partitioned");
    MPI_Request requests[2];
    int arrived = 0;
    CALL(Psend_init, out, 4, 5, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(Precv_init, in, 2, 10, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        CALL(Startall, 2, requests);
        expect_message("MPI_Startall", 80, 0);
        expect_message("MPI_Startall", 0, 80);
        expect_peer(right, 80);
        CALL(Pready, 0, requests[0]);
        CALL(Pready_range, 1, 2, requests[0]);
        CALL(Pready_list, 1, (int[]){3}, requests[0]);
        CALL(Parrived, requests[1], 0, &arrived);
        CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
        CHECK(in[19] == left);
    }
    CALL(Request_free, &requests[0]);
    CALL(Request_free, &requests[1]);
}
#endif

void exercise(void)
{
    static char buffer[1 << 20];
    void *detached = NULL;
    count_type size = 0;
    MPI_Buffer_attach(buffer, sizeof buffer);
    send_modes();
    short_and_wild();
    nobody();
    probes();
    exchanges();
    persistent();
    restarted_buffered_send();
#ifdef MPI_MAX_PSET_NAME_LEN
    partitioned();
#endif
    SIZED(Buffer_detach, &detached, &size);
}
