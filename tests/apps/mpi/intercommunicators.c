/* Collectives and messages between rank 0 on one side and ranks 2 and 1, in that order, on the
 * other. Unequal sides tell the local group's size from the remote one's. */
#include "ledger.h"

static const count_type counts[2] = {3, 5};
static const offset_type offsets[2] = {0, 32};
static MPI_Comm inter;

static void rooted_at_the_single(void)
{
    if (rank == 0) {
        COLLECTIVE(20, 0, Bcast, Ibcast, out, 5, MPI_INT, MPI_ROOT, inter);
        /* MPICH wants a send buffer here, though it is ignored. */
        COLLECTIVE(0, 12, Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, MPI_ROOT, inter);
        CHECK(in[0] == 3);
        COLLECTIVE(0, 16, Gather, Igather, NULL, NO_COUNT, NO_TYPE, in, 2, MPI_INT, MPI_ROOT,
                   inter);
        COLLECTIVE(0, 32, Gatherv, Igatherv, NULL, NO_COUNT, NO_TYPE, in, counts, offsets, MPI_INT,
                   MPI_ROOT, inter);
        COLLECTIVE(56, 0, Scatter, Iscatter, out, 7, MPI_INT, NULL, NO_COUNT, NO_TYPE, MPI_ROOT,
                   inter);
        COLLECTIVE(32, 0, Scatterv, Iscatterv, out, counts, offsets, MPI_INT, NULL, NO_COUNT,
                   NO_TYPE, MPI_ROOT, inter);
        return;
    }
    int own = rank == 2 ? 3 : 5;
    COLLECTIVE(0, 20, Bcast, Ibcast, in, 5, MPI_INT, 0, inter);
    COLLECTIVE(12, 0, Reduce, Ireduce, out, NULL, 3, MPI_INT, MPI_SUM, 0, inter);
    COLLECTIVE(8, 0, Gather, Igather, out, 2, MPI_INT, NULL, NO_COUNT, NO_TYPE, 0, inter);
    COLLECTIVE(INT * own, 0, Gatherv, Igatherv, out, own, MPI_INT, NULL, NO_ARRAY, NO_ARRAY,
               NO_TYPE, 0, inter);
    COLLECTIVE(0, 28, Scatter, Iscatter, NULL, NO_COUNT, NO_TYPE, in, 7, MPI_INT, 0, inter);
    COLLECTIVE(0, INT * own, Scatterv, Iscatterv, NULL, NO_ARRAY, NO_ARRAY, NO_TYPE, in, own,
               MPI_INT, 0, inter);
}

/* World rank 1 is the root, and rank 2 beside it takes no part. */
static void rooted_in_the_pair(void)
{
    int root = rank == 0 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    long at_root = rank == 1 ? 20 : 0, opposite = rank == 0 ? 20 : 0;
    COLLECTIVE(at_root, opposite, Bcast, Ibcast, in, 5, MPI_INT, root, inter);
    COLLECTIVE(opposite, at_root, Reduce, Ireduce, out, in, 5, MPI_INT, MPI_SUM, root, inter);
    COLLECTIVE(opposite, at_root, Gather, Igather, out, 5, MPI_INT, in, 5, MPI_INT, root, inter);
    COLLECTIVE(at_root, opposite, Scatter, Iscatter, out, 5, MPI_INT, in, 5, MPI_INT, root, inter);
}

static void unrooted(void)
{
    bool single = rank == 0;
    long remote = single ? 2 : 1;
    COLLECTIVE(12, 12, Allreduce, Iallreduce, out, in, 3, MPI_INT, MPI_SUM, inter);
    CHECK(in[0] == (single ? 3 : 0));
    COLLECTIVE(single ? 4 : 20, single ? 40 : 4, Allgather, Iallgather, out, single ? 1 : 5,
               MPI_INT, in, single ? 5 : 1, MPI_INT, inter);
    COLLECTIVE(8 * remote, 8 * remote, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, inter);

    const count_type own[1] = {rank == 2 ? 3 : 5};
    const count_type *each = single ? counts : own;
    long bytes = single ? 32 : INT * own[0];
    COLLECTIVE(bytes, bytes, Alltoallv, Ialltoallv, out, each, offsets, MPI_INT, in, each, offsets,
               MPI_INT, inter);
    /* These counts are the local group's. */
    COLLECTIVE(32, single ? 32 : 16, Reduce_scatter_block, Ireduce_scatter_block, out, in,
               single ? 8 : 4, MPI_INT, MPI_SUM, inter);
    const count_type whole[1] = {8};
    COLLECTIVE(32, bytes, Reduce_scatter, Ireduce_scatter, out, in, single ? whole : counts,
               MPI_INT, MPI_SUM, inter);
}

static void messages(void)
{
    if (rank == 0) {
        SENDS(4, 2, Send, out, 1, MPI_INT, 0, 0, inter);
        SENDS(8, 1, Send, out, 2, MPI_INT, 1, 0, inter);
        RECEIVES(12, Recv, in, 9, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        RECEIVES(12, Recv, in, 9, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE);
    } else {
        RECEIVES(rank == 2 ? 4 : 8, Recv, in, 9, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        SENDS(12, 0, Send, out, 3, MPI_INT, 0, 0, inter);
    }
}

void exercise(void)
{
    MPI_Comm side;
    CALL(Comm_split, WORLD, rank > 0, -rank, &side);
    CALL(Intercomm_create, side, 0, WORLD, rank ? 0 : 2, 7, &inter);
    section("root alone");
    rooted_at_the_single();
    section("root in pair");
    rooted_in_the_pair();
    section("unrooted");
    unrooted();
    section("messages");
    messages();
    CALL(Comm_free, &inter);
    CALL(Comm_free, &side);
}
