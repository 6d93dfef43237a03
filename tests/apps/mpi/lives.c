/* Unusual lives of an MPI program, on two ranks. The argument chooses one. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank, data[4];

/* World rank 0 waits for a message from world rank 1, until SIGALRM kills it. */
static void hang(const char *call)
{
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (rank == 1)
        pause();
    alarm(1);
    if (strcmp(call, "MPI_Recv") == 0)
        MPI_Recv(data, 1, MPI_INT, 0, 42, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(data, 1, MPI_INT, 0, 42, reversed, &request);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void spawn(char **argv)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(data, 3, MPI_INT, rank, 0, other);
    } else {
        MPI_Recv(data, 4, MPI_INT, rank, 0, other, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&other);
}

#ifdef MPI_MAX_PSET_NAME_LEN /* Open MPI 5 has Sessions, but calls itself MPI 3.1 */
/* The first session ends before the second is used. */
static int sessions(void)
{
    MPI_Session first, second;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    MPI_Session_finalize(&first);
    MPI_Group_from_session_pset(second, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "lives", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_replace(data, 3, MPI_INT, !rank, 0, !rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&second);
}
#endif

int main(int argc, char **argv)
{
#ifdef MPI_MAX_PSET_NAME_LEN
    if (strcmp(argv[1], "sessions") == 0)
        return sessions();
#endif
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "hang") == 0)
        hang(argv[2]);
    if (strcmp(argv[1], "spawn") == 0)
        spawn(argv);
    if (strcmp(argv[1], "abort") == 0 && rank == 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
        /* MPICH 4.2's may, before the launcher has killed the rank. */
        puts("abort returned");
        fflush(stdout);
        pause();
    }
    for (int i = 0; i < 5; i++) {
        usleep(rank ? 20000 : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
