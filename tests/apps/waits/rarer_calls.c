/* Two ranks, of which rank 1 waits for rank 0 in each of the rarer ways, in a region of that name.
 * Each writes to rarer-RANK.log when it entered and left the call of each region. With an argument,
 * rank 1 is then killed in a receive whose send has not come. */
#include <jobprof.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    LATE_US = 30000
};

static int rank, in[2], out[2];
static MPI_Comm ring, between, copy;
static MPI_Win window;
static FILE *log_file;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void scan(void)
{
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void neighbours(void)
{
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
}

static void alltoallv(void)
{
    const int counts[] = {1, 1}, places[] = {0, 1};
    MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, MPI_COMM_WORLD);
}

static void iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void barrier_between(void)
{
    MPI_Barrier(between);
}

static void bcast_between(void)
{
    MPI_Bcast(out, 1, MPI_INT, rank ? 0 : MPI_ROOT, between);
}

static void duplicate(void)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
}

static void matched_probe(void)
{
    MPI_Message message;
    if (rank) {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(out, 1, MPI_INT, 1, 3, copy);
    }
}

static void polled_probe(void)
{
    for (int has_come = !rank; !has_come;)
        MPI_Iprobe(0, 4, between, &has_come, MPI_STATUS_IGNORE);
    if (rank)
        MPI_Recv(in, 1, MPI_INT, 0, 4, between, MPI_STATUS_IGNORE);
    else
        MPI_Send(out, 1, MPI_INT, 0, 4, between);
}

static void *message(void *unused)
{
    if (rank)
        MPI_Recv(in, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(out, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
    return unused;
}

static void timed(const char *name, void (*call)(void))
{
    if (!rank)
        usleep(LATE_US);
    jobprof_begin(name);
    double entered = now();
    call();
    double left = now();
    jobprof_end(name);
    fprintf(log_file, "%s %.9f %.9f\n", name, entered, left);
}

static void thread(void)
{
    message(NULL);
}

static void *run_thread(void *unused)
{
    timed("thread", thread);
    return unused;
}

#define SCENE(call) (MPI_Barrier(MPI_COMM_WORLD), timed(#call, call))

int main(int argc, char **argv)
{
    int provided;
    char name[32];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "rarer-%d.log", rank);
    if (!(log_file = fopen(name, "w")))
        return 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){1}, 0, &ring);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &between);
    void *memory;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);

    SCENE(scan);
    SCENE(neighbours);
    SCENE(alltoallv);
    SCENE(iallreduce);
    SCENE(barrier_between);
    SCENE(bcast_between);
    SCENE(duplicate);
    SCENE(fence);
    SCENE(matched_probe);
    SCENE(polled_probe);
    pthread_t other;
    pthread_create(&other, NULL, run_thread, NULL);
    pthread_join(other, NULL);
    fclose(log_file);

    if (argc > 1) {
        jobprof_begin("killed");
        if (rank)
            ualarm(10 * LATE_US, 0);
        MPI_Recv(in, 1, MPI_INT, !rank, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
