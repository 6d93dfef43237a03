/* MPI-IO: writes count as sent, and reads as received. */
#include "ledger.h"

#define WRITES(bytes, name, ...) MOVES(bytes, 0, name, __VA_ARGS__)
#define IGNORE MPI_STATUS_IGNORE

static MPI_File file;
static MPI_Request request;

static void writes(MPI_Offset own)
{
    section("write");
    CALL(File_seek, file, own, MPI_SEEK_SET);
    WRITES(4, File_write, file, out, 1, MPI_INT, IGNORE);
    WRITES(8, File_write_all, file, out, 2, MPI_INT, IGNORE);
    WRITES(12, File_write_shared, file, out, 3, MPI_INT, IGNORE);
    WRITES(16, File_write_ordered, file, out, 4, MPI_INT, IGNORE);
    WRITES(20, File_write_at, file, own, out, 5, MPI_INT, IGNORE);
    WRITES(24, File_write_at_all, file, own, out, 6, MPI_INT, IGNORE);
    WRITES(28, File_iwrite, file, out, 7, MPI_INT, &request);
    wait_for(&request);
    WRITES(32, File_iwrite_all, file, out, 8, MPI_INT, &request);
    wait_for(&request);
    WRITES(36, File_iwrite_shared, file, out, 9, MPI_INT, &request);
    wait_for(&request);
    WRITES(40, File_iwrite_at, file, own, out, 10, MPI_INT, &request);
    wait_for(&request);
    WRITES(44, File_iwrite_at_all, file, own, out, 11, MPI_INT, &request);
    wait_for(&request);
    WRITES(48, File_write_all_begin, file, out, 12, MPI_INT);
    CALL(File_write_all_end, file, out, IGNORE);
    WRITES(52, File_write_ordered_begin, file, out, 13, MPI_INT);
    CALL(File_write_ordered_end, file, out, IGNORE);
    WRITES(56, File_write_at_all_begin, file, own, out, 14, MPI_INT);
    CALL(File_write_at_all_end, file, out, IGNORE);
}

static void reads(MPI_Offset own)
{
    section("read");
    CALL(File_seek, file, own, MPI_SEEK_SET);
    CALL(File_seek_shared, file, 0, MPI_SEEK_SET);
    RECEIVES(4, File_read, file, in, 1, MPI_INT, IGNORE);
    CHECK(in[0] == rank);
    RECEIVES(8, File_read_all, file, in, 2, MPI_INT, IGNORE);
    RECEIVES(12, File_read_shared, file, in, 3, MPI_INT, IGNORE);
    RECEIVES(16, File_read_ordered, file, in, 4, MPI_INT, IGNORE);
    RECEIVES(20, File_read_at, file, own, in, 5, MPI_INT, IGNORE);
    RECEIVES(24, File_read_at_all, file, own, in, 6, MPI_INT, IGNORE);
    RECEIVES(28, File_iread, file, in, 7, MPI_INT, &request);
    wait_for(&request);
    RECEIVES(32, File_iread_all, file, in, 8, MPI_INT, &request);
    wait_for(&request);
    RECEIVES(36, File_iread_shared, file, in, 9, MPI_INT, &request);
    wait_for(&request);
    RECEIVES(40, File_iread_at, file, own, in, 10, MPI_INT, &request);
    wait_for(&request);
    RECEIVES(44, File_iread_at_all, file, own, in, 11, MPI_INT, &request);
    wait_for(&request);
    RECEIVES(48, File_read_all_begin, file, in, 12, MPI_INT);
    CALL(File_read_all_end, file, in, IGNORE);
    RECEIVES(52, File_read_ordered_begin, file, in, 13, MPI_INT);
    CALL(File_read_ordered_end, file, in, IGNORE);
    RECEIVES(56, File_read_at_all_begin, file, own, in, 14, MPI_INT);
    CALL(File_read_at_all_end, file, in, IGNORE);
}

static long bytes_in(const MPI_Status *status)
{
    int bytes = 0;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    return bytes;
}

static void short_reads(MPI_Offset end)
{
    section("short");
    RECEIVES(12, File_read_at, file, end - 12, in, 100, MPI_INT, IGNORE);
    RECEIVES(0, File_read_at, file, end, in, 100, MPI_INT, IGNORE);

#ifndef OPEN_MPI /* which never completes a non-blocking read that meets the end */
    /* Libraries differ in whether these notice the end; the profile tells what they told. */
    MPI_Status status;
    SIZED(File_read_at_all_begin, file, end - 20, in, 100, MPI_INT);
    CALL(File_read_at_all_end, file, in, &status);
    expect_message(SIZED_NAME(File_read_at_all_begin), 0, bytes_in(&status));
    SIZED(File_iread_at, file, end - 12, in, 100, MPI_INT, &request);
    CALL(Wait, &request, &status);
    expect_message(SIZED_NAME(File_iread_at), 0, bytes_in(&status));
#endif
}

void exercise(void)
{
    const MPI_Offset own = 1000L * (rank + 1), end = 4000;
    CALL(File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(File_set_view, file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    CALL(File_set_size, file, end);
    writes(own);
    CALL(File_sync, file);
    CALL(Barrier, WORLD);
    reads(own);
    short_reads(end);
    CALL(File_close, &file);
    CALL(Barrier, WORLD);
    if (rank == 0)
        CALL(File_delete, "data", MPI_INFO_NULL);
}
