/* MPI and OpenCL together. It prints the runtime's own times of its kernels, which are the known
 * answers. Usage: solver DEVICES; each rank takes the device of its rank modulo that. */
#include "device.h"

#include <jobprof.h>
#include <mpi.h>

enum {
    STEPS = 6,
    QUEUES = 2,
};

static void print_times(int rank, int queue, cl_event event)
{
    cl_ulong begin, end;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof begin, &begin, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clReleaseEvent(event));
    printf("spin %d %d %llu %llu\n", rank, queue, (unsigned long long)begin,
           (unsigned long long)end);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct device d = open_device((cl_uint)(rank % strtol(argv[1], NULL, 10)));
    cl_command_queue queues[QUEUES];
    for (int q = 0; q < QUEUES; q++)
        queues[q] = open_queue(&d, CL_QUEUE_PROFILING_ENABLE);

    for (cl_uint step = 1; step <= STEPS; step++) {
        cl_uint turns = step * 500000, own, sum;
        cl_event events[QUEUES];
        jobprof_begin("step");
        jobprof_begin("launch");
        CHECK(clSetKernelArg(d.spin, 1, sizeof turns, &turns));
        for (int q = 0; q < QUEUES; q++)
            launch(queues[q], d.spin, NULL, &events[q]);
        jobprof_end("launch");

        jobprof_begin("wait");
        CHECK(clWaitForEvents(QUEUES, events));
        jobprof_end("wait");
        CHECK(
            clEnqueueReadBuffer(queues[0], d.buffer, CL_TRUE, 0, sizeof own, &own, 0, NULL, NULL));
        MPI_Allreduce(&own, &sum, 1, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
        jobprof_end("step");
        for (int q = 0; q < QUEUES; q++)
            print_times(rank, q, events[q]);
    }
    return MPI_Finalize();
}
