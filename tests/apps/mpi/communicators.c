/* Makes communicators in every way, several with the same members, and sends through them. */
#include "ledger.h"

static void send_around(MPI_Comm comm, int destination, int source, int world_rank)
{
    SENDS(4, world_rank, Sendrecv, out, 1, MPI_INT, destination, 0, in, 1, MPI_INT, source, 0, comm,
          MPI_STATUS_IGNORE);
    expect_message("MPI_Sendrecv", 0, 4);
}

static void from_groups(void)
{
    MPI_Group world, pair;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &world);
    for (int round = 0; round < 3; round++) {
        int partner = round == 1 ? 2 : 1;
        MPI_Group_incl(world, 2, (int[]){0, partner}, &pair);
        CALL(Comm_create, WORLD, pair, &comm);
        if (comm != MPI_COMM_NULL) {
            CALL(Comm_create_group, WORLD, pair, 0, &comm);
            send_around(comm, !rank, !rank, rank ? 0 : partner);
        }
        MPI_Group_free(&pair);
    }
}

void exercise(void)
{
    MPI_Comm comm, side, inter;
    MPI_Request request;
    for (int turn = 0; turn < RANKS; turn++) { /* the handle is reused, with another order */
        int own = (rank + turn) % RANKS;
        CALL(Comm_split, WORLD, 0, own, &comm);
        send_around(comm, (own + 1) % RANKS, (own + 2) % RANKS, right);
        CALL(Comm_free, &comm);
    }
    CALL(Comm_dup, WORLD, &comm);
    CALL(Comm_dup_with_info, WORLD, MPI_INFO_NULL, &comm);
    CALL(Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &side);
    CALL(Comm_idup, side, &comm, &request);
    wait_for(&request);
    send_around(comm, 2 - right, 2 - left, right);
    for (int i = 0; i < 3; i++)
        CALL(Barrier, comm);
    CALL(Comm_free, &comm);
    from_groups();

    CALL(Comm_split, WORLD, rank > 0, 0, &side);
    CALL(Intercomm_create, side, 0, WORLD, !rank, 7, &inter);
    CALL(Intercomm_create, side, 0, WORLD, !rank, 7, &inter);
    CALL(Comm_dup, inter, &comm);
    CALL(Barrier, comm);
    CALL(Intercomm_merge, inter, rank == 0, &comm); /* world ranks 1, 2, 0 */
    send_around(comm, rank, (rank + 1) % RANKS, right);
    CALL(Cart_create, WORLD, 2, (int[]){3, 1}, (int[]){0, 0}, 0, &side);
    CALL(Cart_sub, side, (int[]){1, 0}, &comm);
}
