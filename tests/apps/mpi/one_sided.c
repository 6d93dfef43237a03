/* One-sided calls, on a window whose ranks run opposite to the world's. */
#include "ledger.h"

static MPI_Win window;
static int target; /* the right neighbour, as the window numbers it */

static void fenced(void)
{
    section("fence");
    CALL(Win_fence, 0, window);
    SENDS(12, right, Put, out, 3, MPI_INT, target, 0, 3, MPI_INT, window);
    SENDS(20, right, Accumulate, out, 5, MPI_INT, target, 10, 5, MPI_INT, MPI_SUM, window);
    SIZED(Put, out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
    SIZED(Get, in, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
    CALL(Win_fence, 0, window);
    RECEIVES(8, Get, in, 2, MPI_INT, target, 0, 2, MPI_INT, window);
    CALL(Win_fence, MPI_MODE_NOSUCCEED, window);
    CHECK(in[1] == rank);
}

static void locked(void)
{
    section("lock");
    MPI_Request requests[4];
    CALL(Win_lock, MPI_LOCK_SHARED, target, 0, window);
    SENDS(4, right, Rput, out, 1, MPI_INT, target, 0, 1, MPI_INT, window, &requests[0]);
    RECEIVES(8, Rget, in, 2, MPI_INT, target, 10, 2, MPI_INT, window, &requests[1]);
    SENDS(16, right, Raccumulate, out, 4, MPI_INT, target, 20, 4, MPI_INT, MPI_SUM, window,
          &requests[2]);
    MOVES(32, 32, Rget_accumulate, out, 8, MPI_INT, &in[10], 8, MPI_INT, target, 30, 8, MPI_INT,
          MPI_SUM, window, &requests[3]);
    expect_peer(right, 32);
    CALL(Waitall, 4, requests, MPI_STATUSES_IGNORE);
    CALL(Win_flush_local, target, window);
    MOVES(12, 12, Get_accumulate, out, 3, MPI_INT, in, 3, MPI_INT, target, 40, 3, MPI_INT, MPI_SUM,
          window);
    expect_peer(right, 12);
    CALL(Fetch_and_op, out, &in[10], MPI_INT, target, 50, MPI_SUM, window);
    expect_message("MPI_Fetch_and_op", 4, 4);
    expect_peer(right, 4);
    CALL(Compare_and_swap, out, &out[1], &in[11], MPI_INT, target, 51, window);
    expect_message("MPI_Compare_and_swap", 8, 4);
    expect_peer(right, 8);
    CALL(Win_flush, target, window);

    section("no op");
    RECEIVES(12, Get_accumulate, NULL, NO_COUNT, NO_TYPE, in, 3, MPI_INT, target, 40, 3, MPI_INT,
             MPI_NO_OP, window);
    CALL(Fetch_and_op, NULL, &in[10], MPI_INT, target, 50, MPI_NO_OP, window);
    expect_message("MPI_Fetch_and_op", 0, 4);
    CALL(Win_unlock, target, window);

    CALL(Win_lock_all, 0, window);
    CALL(Win_flush_all, window);
    CALL(Win_flush_local_all, window);
    CALL(Win_sync, window);
    CALL(Win_unlock_all, window);
    CALL(Barrier, WORLD);
}

static void exposed(void)
{
    section("post and start");
    MPI_Group everybody;
    MPI_Win_get_group(window, &everybody);
    CALL(Win_post, everybody, 0, window);
    CALL(Win_start, everybody, 0, window);
    SENDS(4, right, Put, out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    CALL(Win_complete, window);
    CALL(Win_wait, window);
    MPI_Group_free(&everybody);
}

/* These may be given the handle of the freed window, whose ranks ran the other way. */
static void other_windows(void)
{
    section("other windows");
    static int memory[16];
    int *base = NULL;
    SIZED(Win_create, memory, sizeof memory, INT, MPI_INFO_NULL, WORLD, &window);
    CALL(Win_fence, 0, window);
    SENDS(4, target, Put, out, 1, MPI_INT, target, rank, 1, MPI_INT, window);
    CALL(Win_fence, 0, window);
    CALL(Win_free, &window);
    SIZED(Win_allocate_shared, 64, INT, MPI_INFO_NULL, WORLD, &base, &window);
    CALL(Win_free, &window);
    CALL(Win_create_dynamic, MPI_INFO_NULL, WORLD, &window);
    CALL(Win_attach, window, memory, sizeof memory);
    CALL(Win_detach, window, memory);
    CALL(Win_free, &window);
}

void exercise(void)
{
    MPI_Comm reversed;
    int *base = NULL;
    target = RANKS - 1 - right;
    CALL(Comm_split, WORLD, 0, -rank, &reversed);
    SIZED(Win_allocate, 1024, INT, MPI_INFO_NULL, reversed, &base, &window);
    CALL(Comm_free, &reversed);
    fenced();
    locked();
    exposed();
    CALL(Win_free, &window);
    other_windows();
}
