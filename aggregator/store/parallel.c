#include "store/parallel.h"

#include "store/open.h"

#ifdef H5_HAVE_PARALLEL
static void use_mpi_io(int64_t properties)
{
    H5Pset_fapl_mpio(properties, MPI_COMM_WORLD, MPI_INFO_NULL);
    /* One process reads the file's metadata for all. */
    H5Pset_all_coll_metadata_ops(properties, true);
}
#endif

parallel_access *store_parallel_access(void)
{
    /* Started after MPI, HDF5 cleans up in MPI_Finalize, and crashes there after a failed write. */
    store_file_access();
#ifdef H5_HAVE_PARALLEL
    return use_mpi_io;
#else
    return NULL;
#endif
}
