/* Built into the command, not the library: lets it check the names in an MPI filter. */
#include "journal/filters.h"

const char *const recorded_mpi_calls[] = {
#define NAMED_CALL(call, ...) #call,
#include "mpi/calls.def"
#undef NAMED_CALL
    NULL};
