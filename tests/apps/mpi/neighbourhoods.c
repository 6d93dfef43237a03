/* Neighbourhood collectives on each kind of topology. */
#include "ledger.h"

static const offset_type offsets[4] = {0, 16, 32, 48};
static const MPI_Aint addresses[4] = {0, 64, 128, 192};

/* `sources` and `destinations` count the neighbours that exist. */
static void exchange(MPI_Comm comm, long sources, long destinations)
{
    const count_type threes[4] = {3, 3, 3, 3};
    const MPI_Datatype doubles[4] = {MPI_DOUBLE, MPI_DOUBLE, MPI_DOUBLE, MPI_DOUBLE};
    COLLECTIVE(destinations ? 8 : 0, 8 * sources, Neighbor_allgather, Ineighbor_allgather, out, 2,
               MPI_INT, in, 2, MPI_INT, comm);
    COLLECTIVE(destinations ? 12 : 0, 12 * sources, Neighbor_allgatherv, Ineighbor_allgatherv, out,
               3, MPI_INT, in, threes, offsets, MPI_INT, comm);
    COLLECTIVE(20 * destinations, 20 * sources, Neighbor_alltoall, Ineighbor_alltoall, out, 5,
               MPI_INT, in, 5, MPI_INT, comm);
    COLLECTIVE(12 * destinations, 12 * sources, Neighbor_alltoallv, Ineighbor_alltoallv, out,
               threes, offsets, MPI_INT, in, threes, offsets, MPI_INT, comm);
    COLLECTIVE(24 * destinations, 24 * sources, Neighbor_alltoallw, Ineighbor_alltoallw, out,
               threes, addresses, doubles, in, threes, addresses, doubles, comm);
    CALL(Comm_free, &comm);
}

void exercise(void)
{
    MPI_Comm comm;
    long on_line = rank == 1 ? 2 : 1;
    section("ring");
    CALL(Cart_create, WORLD, 1, (int[]){3}, (int[]){1}, 0, &comm);
    exchange(comm, 2, 2);

    section("grid with edges");
    CALL(Cart_create, WORLD, 2, (int[]){1, 3}, (int[]){0, 0}, 0, &comm);
    /* One element goes down and four go up; the counts for missing neighbours mean nothing. */
    const count_type sent[4] = {9, 9, 1, 4}, received[4] = {9, 9, 4, 1};
    const long bytes_sent[RANKS] = {16, 20, 4}, bytes_received[RANKS] = {4, 20, 16};
    BLOCKING(bytes_sent[rank], bytes_received[rank], Neighbor_alltoallv, out, sent, offsets,
             MPI_INT, in, received, offsets, MPI_INT, comm);
    exchange(comm, on_line, on_line);

    section("graph");
    CALL(Graph_create, WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm);
    exchange(comm, on_line, on_line);

    section("fan out");
    const int others[2] = {1, 2}, origin[1] = {0}, weights[2] = {1, 1};
    CALL(Dist_graph_create_adjacent, WORLD, rank ? 1 : 0, origin, weights, rank ? 0 : 2, others,
         weights, MPI_INFO_NULL, 0, &comm);
    exchange(comm, rank ? 1 : 0, rank ? 0 : 2);
}
