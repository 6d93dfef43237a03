/* Two ranks, of which rank 0 uses threads in the way that the first argument names.
 * With a second argument, MPI starts during a pause. */
#include <jobprof.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4
};

static MPI_Datatype strided;
static int numbers[100];
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void *send_strided(void *unused)
{
    MPI_Ssend(numbers, 1, strided, 1, 0, MPI_COMM_WORLD);
    return unused;
}

/* Rank 1 says when the send has begun, and receives it only once its type has been freed. */
static void free_type_in_use(int rank)
{
    if (rank == 1) {
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Recv(numbers, 20, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    pthread_t sender;
    MPI_Type_vector(10, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Datatype copy = strided;
    pthread_create(&sender, NULL, send_strided, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Type_free(&copy);
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_join(sender, NULL);
}

static void *take_turn(void *unused)
{
    pthread_mutex_lock(&turn);
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&all_done);
    return unused;
}

static void take_turns(int rank)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_done, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        if (rank == 0) {
            pthread_create(&threads[i], NULL, take_turn, NULL);
        } else {
            usleep(50000);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    for (int i = 0; rank == 0 && i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    int turns = argc > 1 && strcmp(argv[1], "turns") == 0, provided, rank;
    if (argc > 2)
        jobprof_pause();
    MPI_Init_thread(NULL, NULL, turns ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE, &provided);
    jobprof_resume();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (turns ? take_turns : free_type_in_use)(rank);
    return MPI_Finalize();
}
