/* Rank 1 spins in each kind of poll until rank 0's messages come, so that most of them arrive in a
 * poll that is not timed. It prints how often it made each call, and the bytes that it received.
 * With an argument, MPI is told that threads may call it at once. */
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUNDS = 3,
    ROOM = 1000,
    MANY = 100, /* more requests than are copied for an untimed poll */
};

enum kind {
    TEST,
    TESTALL,
    TESTANY,
    TESTSOME,
    TEST_MANY,
    GET_STATUS,
    IPROBE,
    IMPROBE,
    TRUNCATED,
    PAUSED,
    KINDS
};

static const char *const names[KINDS] = {"MPI_Test",     "MPI_Testall", "MPI_Testany",
                                         "MPI_Testsome", "MPI_Testany", "MPI_Request_get_status",
                                         "MPI_Iprobe",   "MPI_Improbe", "MPI_Test",
                                         "MPI_Test"};
static char buffer[ROOM];
static long polls, bytes;

#define CHECK(condition) ((condition) ? (void)0 : (printf("wrong: line %d\n", __LINE__), exit(1)))

static int poll_once(enum kind kind, MPI_Request *requests, MPI_Message *message,
                     MPI_Status *status)
{
    int flag = 0, index, indices[2];
    MPI_Status *statuses = status == MPI_STATUS_IGNORE ? MPI_STATUSES_IGNORE : status;
    int result = kind == TESTALL      ? MPI_Testall(2, requests, &flag, statuses)
                 : kind == TESTANY    ? MPI_Testany(2, requests, &index, &flag, status)
                 : kind == TEST_MANY  ? MPI_Testany(MANY, requests, &index, &flag, status)
                 : kind == TESTSOME   ? MPI_Testsome(2, requests, &flag, indices, statuses)
                 : kind == GET_STATUS ? MPI_Request_get_status(requests[0], &flag, status)
                 : kind == IPROBE     ? MPI_Iprobe(0, kind, MPI_COMM_WORLD, &flag, status)
                 : kind == IMPROBE    ? MPI_Improbe(0, kind, MPI_COMM_WORLD, &flag, message, status)
                                      : MPI_Test(requests, &flag, status);
    CHECK(result == MPI_SUCCESS || kind == TRUNCATED);
    CHECK(kind != TRUNCATED || !flag || result != MPI_SUCCESS);
    return flag || result != MPI_SUCCESS;
}

static void receive(enum kind kind, int size, int wants_status)
{
    MPI_Request requests[MANY];
    MPI_Message message;
    MPI_Status statuses[2], *status = wants_status ? statuses : MPI_STATUS_IGNORE;
    for (int i = 0; i < MANY; i++)
        requests[i] = MPI_REQUEST_NULL;
    if (kind != IPROBE && kind != IMPROBE)
        MPI_Irecv(buffer, kind == TRUNCATED ? 1 : ROOM, MPI_BYTE, 0, kind, MPI_COMM_WORLD,
                  requests);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    if (kind == PAUSED) {
        for (int i = 0; i < 300; i++) {
            if (i == 100 || i == 200)
                (i == 100 ? jobprof_pause : jobprof_resume)();
            CHECK(!poll_once(kind, requests, &message, status));
        }
        polls += 200;
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    do
        polls++;
    while (!poll_once(kind, requests, &message, status));

    int count = size;
    if (wants_status && kind != TRUNCATED) {
        MPI_Get_count(status, MPI_BYTE, &count);
        CHECK(count == size && status->MPI_SOURCE == 0 && status->MPI_TAG == (int)kind);
    }
    if (kind == IPROBE)
        MPI_Recv(buffer, ROOM, MPI_BYTE, 0, kind, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (kind == IMPROBE)
        MPI_Mrecv(buffer, ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    else if (kind == GET_STATUS)
        MPI_Request_free(requests);
    bytes += kind == TRUNCATED ? 0 : size;
}

static void send_late(enum kind kind, int size)
{
    for (int i = 0; i <= (kind == PAUSED); i++)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(2000);
    MPI_Send(buffer, size, MPI_BYTE, 1, kind, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        char region[16];
        snprintf(region, sizeof region, "kind%d", kind);
        polls = bytes = 0;
        jobprof_begin(region);
        for (int round = 0; round < ROUNDS; round++) {
            int size = 10 + 30 * (int)kind + round;
            if (rank == 0)
                send_late(kind, size);
            else
                receive(kind, size, round == 1);
        }
        jobprof_end(region);
        if (rank == 1)
            printf("%s %s %ld %ld\n", region, names[kind], polls, bytes);
    }
    return MPI_Finalize();
}
