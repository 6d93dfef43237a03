/* One rank enters more regions than a small journal has nodes for. In "start", "item N" and "stall"
 * it computes, and then sends itself a message. Its tags count these. */
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static int tag;

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void visit(const char *name, double work_s)
{
    jobprof_begin(name);
    for (double until = cpu_s() + work_s; cpu_s() < until;)
        continue;
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, tag, NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    tag++;
    jobprof_end(name);
}

static void visit_many(const char *prefix, int count, double work_s)
{
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s %d", prefix, i);
        if (work_s > 0) {
            visit(name, work_s);
        } else {
            jobprof_begin(name);
            jobprof_end(name);
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    visit("start", 0.1);
    visit_many("filler", 5000, 0);
    visit_many("item", 200, 20e-6);
    visit("stall", 0.05);
    visit_many("quiet", 64, 0);
    return MPI_Finalize();
}
