/* Every collective on an intracommunicator, with garbage in each argument that is ignored. */
#include "ledger.h"

/* Rank r's block has r + 1 elements, so there are 6 in all. */
static const count_type counts[RANKS] = {1, 2, 3};
static const offset_type offsets[RANKS] = {0, 16, 32};

static void reductions(const void *from)
{
    bool root = rank == 1;
    COLLECTIVE(20, root ? 20 : 0, Reduce, Ireduce, root ? from : out, root ? in : NULL, 5, MPI_INT,
               MPI_MAX, 1, WORLD);
    COLLECTIVE(24, 24, Allreduce, Iallreduce, from, in, 6, MPI_INT, MPI_MAX, WORLD);
    CHECK(from == MPI_IN_PLACE || in[5] == 2);
    COLLECTIVE(28, 28, Scan, Iscan, from, in, 7, MPI_INT, MPI_MAX, WORLD);
    COLLECTIVE(32, rank ? 32 : 0, Exscan, Iexscan, from, in, 8, MPI_INT, MPI_MAX, WORLD);
    COLLECTIVE(24, 8, Reduce_scatter_block, Ireduce_scatter_block, from, in, 2, MPI_INT, MPI_MAX,
               WORLD);
    COLLECTIVE(24, INT * (rank + 1), Reduce_scatter, Ireduce_scatter, from, in, counts, MPI_INT,
               MPI_MAX, WORLD);
}

static void rooted_at_root(void)
{
    COLLECTIVE(8, 24, Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    CHECK(in[0] == 0 && in[5] == 2);
    COLLECTIVE(8, 24, Gatherv, Igatherv, out, 2, MPI_INT, in, counts, offsets, MPI_INT, 1, WORLD);
    COLLECTIVE(60, 20, Scatter, Iscatter, out, 5, MPI_INT, in, 5, MPI_INT, 1, WORLD);
    COLLECTIVE(24, 8, Scatterv, Iscatterv, out, counts, offsets, MPI_INT, in, 2, MPI_INT, 1, WORLD);
}

static void rooted_in_place(void)
{
    COLLECTIVE(8, 24, Gather, Igather, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 2, MPI_INT, 1, WORLD);
    COLLECTIVE(8, 24, Gatherv, Igatherv, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, counts, offsets,
               MPI_INT, 1, WORLD);
    COLLECTIVE(60, 20, Scatter, Iscatter, out, 5, MPI_INT, MPI_IN_PLACE, NO_COUNT, NO_TYPE, 1,
               WORLD);
    COLLECTIVE(24, 8, Scatterv, Iscatterv, out, counts, offsets, MPI_INT, MPI_IN_PLACE, NO_COUNT,
               NO_TYPE, 1, WORLD);
}

static void rooted_elsewhere(void)
{
    COLLECTIVE(8, 0, Gather, Igather, out, 2, MPI_INT, NULL, NO_COUNT, NO_TYPE, 1, WORLD);
    COLLECTIVE(INT * (rank + 1), 0, Gatherv, Igatherv, out, rank + 1, MPI_INT, NULL, NO_ARRAY,
               NO_ARRAY, NO_TYPE, 1, WORLD);
    COLLECTIVE(0, 20, Scatter, Iscatter, NULL, NO_COUNT, NO_TYPE, in, 5, MPI_INT, 1, WORLD);
    COLLECTIVE(0, INT * (rank + 1), Scatterv, Iscatterv, NULL, NO_ARRAY, NO_ARRAY, NO_TYPE, in,
               rank + 1, MPI_INT, 1, WORLD);
    CHECK(in[0] == 1);
}

static void all_to_all(void)
{
    long own = INT * (rank + 1);
    COLLECTIVE(12, 36, Allgather, Iallgather, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
    COLLECTIVE(own, 24, Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, counts, offsets,
               MPI_INT, WORLD);
    COLLECTIVE(48, 48, Alltoall, Ialltoall, out, 4, MPI_INT, in, 4, MPI_INT, WORLD);
    CHECK(in[0] == 0 && in[11] == 2);

    const count_type mine[RANKS] = {rank + 1, rank + 1, rank + 1};
    COLLECTIVE(24, 3 * own, Alltoallv, Ialltoallv, out, counts, offsets, MPI_INT, in, mine, offsets,
               MPI_INT, WORLD);
    /* Rank 0 gets a double from each, rank 1 two ints and rank 2 three chars. */
    const MPI_Datatype types[RANKS] = {MPI_DOUBLE, MPI_INT, MPI_CHAR};
    const MPI_Datatype my_types[RANKS] = {types[rank], types[rank], types[rank]};
    COLLECTIVE(19, rank == 2 ? 9 : 24, Alltoallw, Ialltoallw, out, counts, offsets, types, in, mine,
               offsets, my_types, WORLD);
}

static void all_to_all_in_place(void)
{
    COLLECTIVE(12, 36, Allgather, Iallgather, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 3, MPI_INT,
               WORLD);
    COLLECTIVE(INT * (rank + 1), 24, Allgatherv, Iallgatherv, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in,
               counts, offsets, MPI_INT, WORLD);
    COLLECTIVE(48, 48, Alltoall, Ialltoall, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 4, MPI_INT, WORLD);

    const count_type symmetric[RANKS] = {rank, rank + 1, rank + 2};
    const MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT};
    long bytes = INT * 3 * (rank + 1);
    COLLECTIVE(bytes, bytes, Alltoallv, Ialltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in,
               symmetric, offsets, MPI_INT, WORLD);
    COLLECTIVE(bytes, bytes, Alltoallw, Ialltoallw, MPI_IN_PLACE, NULL, NULL, NULL, in, symmetric,
               offsets, types, WORLD);
}

void exercise(void)
{
    section("barrier");
    CALL(Barrier, WORLD);
    CALL(Ibarrier, WORLD, &collective_request);
    wait_for(&collective_request);
#if MPI_VERSION >= 4
    CALL(Barrier_init, WORLD, MPI_INFO_NULL, &collective_request);
    run_persistent(&collective_request, 0, 0);
#endif

    section("apart");
    COLLECTIVE(rank == 2 ? 40 : 0, rank == 2 ? 0 : 40, Bcast, Ibcast, rank == 2 ? out : in, 10,
               MPI_INT, 2, WORLD);
    reductions(out);
    rank == 1 ? rooted_at_root() : rooted_elsewhere();
    all_to_all();

    section("in place");
    reductions(MPI_IN_PLACE);
    rank == 1 ? rooted_in_place() : rooted_elsewhere();
    all_to_all_in_place();

    section("empty");
    BLOCKING(0, 0, Bcast, NULL, 0, MPI_INT, 0, WORLD);
    BLOCKING(0, 0, Allreduce, out, in, 0, MPI_INT, MPI_SUM, WORLD);
    section("alone");
    BLOCKING(8, 8, Allgather, out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_SELF);
}
