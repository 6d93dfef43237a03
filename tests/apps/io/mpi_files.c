/* Each rank writes 10 times 1,000 bytes through MPI-IO in one region, and 7 by itself in another.
 */
#include <fcntl.h>
#include <jobprof.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char bytes[1000];
    int rank;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    jobprof_begin("checkpoint");
    MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    for (int i = 0; i < 10; i++)
        MPI_File_write_at(file, (MPI_Offset)(rank * 10 + i) * 1000, bytes, 1000, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    jobprof_end("checkpoint");

    jobprof_begin("log");
    int has_failed = write(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600), bytes, 7) != 7;
    jobprof_end("log");
    MPI_Finalize();
    return has_failed;
}
