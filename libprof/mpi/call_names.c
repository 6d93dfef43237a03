/* Built into the command, not the library: lets it check the names in an MPI filter. */
#include "journal/filters.h"

const char *const recorded_mpi_calls[] = {
#define CALL(call, ...) "MPI_" #call,
#include "mpi/calls.def"
#undef CALL
    NULL};
