// An error handler that throws through MPI, and through the profiler's wrapper.
#include <jobprof.h>
#include <mpi.h>

static void throw_code(MPI_Comm *, int *code, ...)
{
    throw *code;
}

// Calls from far down the stack, where MPI's own nested calls would come from.
static __attribute__((noinline)) void deep_barrier()
{
    volatile char padding[4096] = {};
    MPI_Barrier(MPI_COMM_SELF);
    (void)padding[0];
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int caught = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 3; i++) {
        jobprof_begin("attempt");
        try {
            MPI_Send(&i, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
        } catch (int) {
            caught++;
        }
        if (argc > 1)
            deep_barrier();
        else
            MPI_Barrier(MPI_COMM_SELF);
        jobprof_end("attempt");
    }
    MPI_Finalize();
    return caught == 3 ? 0 : 1;
}
