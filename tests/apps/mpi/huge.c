/* Sizes past 2 and 4 GiB. One small file is mapped over and over, so they take little memory. */
#include "ledger.h"

#include <sys/mman.h>
#include <unistd.h>

#define MIB (1L << 20)
#define BYTES (4097 * MIB)

static char *map_repeatedly(void)
{
    int fd = memfd_create("huge", 0);
    char *start = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(fd >= 0 && ftruncate(fd, MIB) == 0 && start != MAP_FAILED);
    for (long at = 0; at < BYTES; at += MIB)
        CHECK(mmap(start + at, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) !=
              MAP_FAILED);
    return start;
}

void exercise(void)
{
    char *buffer = map_repeatedly();
    MPI_Datatype mebibyte, whole;
    MPI_Type_contiguous(MIB, MPI_BYTE, &mebibyte);
    MPI_Type_contiguous(BYTES / MIB, mebibyte, &whole);
    MPI_Type_commit(&mebibyte);
    MPI_Type_commit(&whole);

    if (rank == 0) {
#ifdef LARGE
        SENDS(BYTES, 1, Send, buffer, BYTES, MPI_BYTE, 1, 0, WORLD);
#else
        SENDS(BYTES, 1, Send, buffer, BYTES / MIB, mebibyte, 1, 0, WORLD);
#endif
    } else if (rank == 1) {
        RECEIVES(BYTES, Recv, buffer, 1, whole, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    BLOCKING(BYTES, 0, Bcast, buffer, 1, whole, 0, MPI_COMM_SELF);
    MPI_Type_free(&whole);
    MPI_Type_free(&mebibyte);
}
