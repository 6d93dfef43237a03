/* The wrappers of every call in calls.def, and their binding to whichever MPI gets loaded. */
#ifndef MPI_WRAPPERS_H
#define MPI_WRAPPERS_H

#include "core/loader/binding.h"
#include "mpi/call.h"

enum mpi_call_index {
#define NAMED_CALL(name, ...) INDEX_##name,
#include "mpi/calls.def"
#undef NAMED_CALL
    MPI_CALL_COUNT
};

extern const struct mpi_call mpi_calls[MPI_CALL_COUNT];

/* The library's own function for each call, or NULL where it has none. */
extern void *mpi_originals[MPI_CALL_COUNT] __attribute__((visibility("hidden")));

extern struct binding mpi_binding;

/* For a library that is loaded late: if MPI is running, takes this moment for its start. */
void mpi_join_late(void);

#endif
