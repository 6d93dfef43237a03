/* Calls that move no data of the program's, but in which MPI may communicate. */
#include "ledger.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* The first use of the shared pointer makes ROMIO open a file for it, by collective calls. */
static void file_queries(void)
{
    MPI_File file;
    MPI_Offset offset;
    MPI_Datatype element, view;
    MPI_Group group;
    MPI_Info info;
    MPI_Aint extent;
    char representation[MPI_MAX_DATAREP_STRING];
    int number;
    CALL(File_open, WORLD, "queried", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CHECK(!MPI_File_get_position_shared(file, &offset) && !MPI_File_get_position(file, &offset));
    CHECK(!MPI_File_get_size(file, &offset) && !MPI_File_get_byte_offset(file, 0, &offset));
    CHECK(!MPI_File_get_amode(file, &number) && !MPI_File_get_atomicity(file, &number));
    CHECK(!MPI_File_get_group(file, &group) && !MPI_File_get_info(file, &info));
    CHECK(!MPI_File_get_type_extent(file, MPI_INT, &extent));
    CHECK(!MPI_File_get_view(file, &offset, &element, &view, representation));
    CALL(File_close, &file);
}

static void hints(void)
{
    MPI_Info info;
    MPI_Win window;
    MPI_Info_create(&info);
    CALL(Comm_set_info, WORLD, info);
    CALL(Win_allocate, 8, 1, info, WORLD, &(void *){0}, &window);
    CALL(Win_set_info, window, info);
    CALL(Win_free, &window);
}

static void extensions(void)
{
#if defined(OMPI_HAVE_MPI_EXT_PCOLLREQ) && OMPI_MAJOR_VERSION == 4
    MPI_Request request;
    expect_call("MPIX_Allreduce_init");
    CHECK(!MPIX_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request));
    run_persistent(&request, 3 * INT, 3 * INT);
#endif
}

void exercise(void)
{
    file_queries();
    hints();
    extensions();
}
