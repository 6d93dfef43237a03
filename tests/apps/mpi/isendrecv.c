/* MPI 4's non-blocking exchanges. MPICH leaves their status as an earlier request had it. */
#include "ledger.h"

static void expect_arrival(const char *name, long bytes)
{
#ifdef OPEN_MPI
    expect_message(name, 0, bytes);
#else
    (void)name;
    (void)bytes;
    expect_warning("bytes were not counted");
#endif
}

void exercise(void)
{
    MPI_Request request;
    SENDS(12, right, Isendrecv, out, 3, MPI_INT, right, 5, in, 100, MPI_INT, left, 5, WORLD,
          &request);
    wait_for(&request);
    expect_arrival(SIZED_NAME(Isendrecv), 12);
    CHECK(in[2] == left);
    SENDS(20, right, Isendrecv_replace, in, 5, MPI_INT, right, 6, left, 6, WORLD, &request);
    wait_for(&request);
    expect_arrival(SIZED_NAME(Isendrecv_replace), 20);
}
