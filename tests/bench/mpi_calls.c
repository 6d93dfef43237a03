/* The cost of MPI calls through whichever tool is loaded, and of the same calls past it.
 * usage: mpirun -n 2 mpi_calls OFFSET_OF_PMPI_Send _Recv _Irecv _Wait _Test _Isend _Waitall
 * _Allreduce, as nm gives them. */
#include "measure.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

struct functions {
    __typeof__(&MPI_Send) send;
    __typeof__(&MPI_Recv) receive;
    __typeof__(&MPI_Irecv) post;
    __typeof__(&MPI_Wait) wait;
    __typeof__(&MPI_Test) test;
    __typeof__(&MPI_Isend) post_send;
    __typeof__(&MPI_Waitall) wait_all;
    __typeof__(&MPI_Allreduce) reduce;
};

enum {
    FUNCTIONS = sizeof(struct functions) / sizeof(void *)
};

static struct functions tooled, bare;
static int rank;
static double payload;
static MPI_Request unanswered;

static void send_to_nobody(const struct functions *mpi, int repeats)
{
    for (int i = 0; i < repeats; i++)
        mpi->send(&payload, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

/* Each repeat is one way. */
static void ping_pong(const struct functions *mpi, int repeats, int non_blocking)
{
    for (int i = 0; i < repeats; i++) {
        MPI_Request request;
        if (i % 2 == rank) {
            mpi->send(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        } else if (non_blocking) {
            mpi->post(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, &request);
            mpi->wait(&request, MPI_STATUS_IGNORE);
        } else {
            mpi->receive(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void poll_in_vain(const struct functions *mpi, int repeats)
{
    int is_done;
    for (int i = 0; i < repeats; i++)
        mpi->test(&unanswered, &is_done, MPI_STATUS_IGNORE);
}

/* With no other rank involved, all of a wrapper's work shows in the time. */
static void send_to_self(const struct functions *mpi, int repeats)
{
    for (int i = 0; i < repeats; i++) {
        mpi->send(&payload, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
        mpi->receive(&payload, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void swap_with_self(const struct functions *mpi, int repeats)
{
    static double halo;
    for (int i = 0; i < repeats; i++) {
        MPI_Request requests[2];
        mpi->post(&halo, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[0]);
        mpi->post_send(&payload, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
        mpi->wait_all(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void reduce(const struct functions *mpi, int repeats)
{
    for (int i = 0; i < repeats; i++)
        mpi->reduce(MPI_IN_PLACE, &payload, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

#define BATCH(name, call)         \
    static void name(int repeats) \
    {                             \
        call;                     \
    }
BATCH(null_tooled, send_to_nobody(&tooled, repeats))
BATCH(null_bare, send_to_nobody(&bare, repeats))
BATCH(pong_tooled, ping_pong(&tooled, repeats, 0))
BATCH(pong_bare, ping_pong(&bare, repeats, 0))
BATCH(request_tooled, ping_pong(&tooled, repeats, 1))
BATCH(request_bare, ping_pong(&bare, repeats, 1))
BATCH(poll_tooled, poll_in_vain(&tooled, repeats))
BATCH(poll_bare, poll_in_vain(&bare, repeats))
BATCH(self_tooled, send_to_self(&tooled, repeats))
BATCH(self_bare, send_to_self(&bare, repeats))
BATCH(swap_tooled, swap_with_self(&tooled, repeats))
BATCH(swap_bare, swap_with_self(&bare, repeats))
BATCH(reduce_tooled, reduce(&tooled, repeats))
BATCH(reduce_bare, reduce(&bare, repeats))

/* Counted page by page, since the figure in /proc/self/status is approximate. */
static void print_resident_memory(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0)
            printf("RESULT resident_kib %ld\n", strtol(line + 4, NULL, 10));
    if (file)
        fclose(file);
}

int main(int argc, char **argv)
{
    /* No tool wraps this query, so it shows where the MPI library lies. */
    Dl_info library;
    if (argc != 1 + FUNCTIONS || !dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library))
        return 2;
    void *addresses[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++)
        addresses[i] = (char *)library.dli_fbase + strtol(argv[i + 1], NULL, 16);
    memcpy(&bare, addresses, sizeof bare);

    /* A preloaded Caliper does nothing until it is called. */
    void (*start_caliper)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "cali_init");
    if (start_caliper)
        start_caliper();
    MPI_Init(&argc, &argv);
    /* Only now, as Caliper changes these addresses when it starts. */
    tooled = (struct functions){MPI_Send, MPI_Recv,  MPI_Irecv,   MPI_Wait,
                                MPI_Test, MPI_Isend, MPI_Waitall, MPI_Allreduce};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Irecv(NULL, 0, MPI_BYTE, !rank, 1, MPI_COMM_WORLD, &unanswered);
    struct measurement measurements[] = {
        {"floor", floor_batch, 400},      {"null_bare", null_bare, 400},
        {"null", null_tooled, 400},       {"pong_bare", pong_bare, 400},
        {"pong", pong_tooled, 400},       {"request_bare", request_bare, 400},
        {"request", request_tooled, 400}, {"poll_bare", poll_bare, 400},
        {"poll", poll_tooled, 400},       {"self_bare", self_bare, 400},
        {"self", self_tooled, 400},       {"swap_bare", swap_bare, 400},
        {"swap", swap_tooled, 400},       {"reduce_bare", reduce_bare, 400},
        {"reduce", reduce_tooled, 400},
    };
    size_t count = sizeof measurements / sizeof *measurements;
    measure(measurements, count, 300);
    if (rank == 0) {
        print_measurements(measurements, count);
        print_resident_memory();
    }
    MPI_Barrier(MPI_COMM_WORLD); /* so that the polls stay in vain */
    MPI_Send(NULL, 0, MPI_BYTE, !rank, 1, MPI_COMM_WORLD);
    MPI_Wait(&unanswered, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
