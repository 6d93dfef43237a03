/* MPI 4's non-blocking exchanges. MPICH leaves their status as an earlier request had it. */
#include "ledger.h"

static void expect_arrival(const char *name, long bytes, long posted)
{
#ifdef OPEN_MPI
    (void)posted;
    expect_message(name, 0, bytes);
#else
    (void)bytes;
    expect_message(name, 0, posted);
    expect_warning("size of the receive buffer");
#endif
}

void exercise(void)
{
    MPI_Request request;
    SENDS(12, right, Isendrecv, out, 3, MPI_INT, right, 5, in, 100, MPI_INT, left, 5, WORLD,
          &request);
    wait_for(&request);
    expect_arrival(SIZED_NAME(Isendrecv), 12, 400);
    CHECK(in[2] == left);
    SENDS(20, right, Isendrecv_replace, in, 5, MPI_INT, right, 6, left, 6, WORLD, &request);
    wait_for(&request);
    expect_arrival(SIZED_NAME(Isendrecv_replace), 20, 20);
}
