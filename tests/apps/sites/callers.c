/* MPI calls from many kinds of place, as C or as C++. Each line says how many it makes. */
#include <mpi.h>
#include <pthread.h>

#define TO_NOBODY NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD

typedef int sender(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static volatile int rounds = 100, failures;

static inline __attribute__((always_inline)) void inlined(void)
{
    failures += MPI_Barrier(MPI_COMM_SELF); /* 2 MPI_Barrier in inlined */
}

static __attribute__((noinline)) void by_pointer(sender *send)
{
    failures += send(TO_NOBODY); /* 2 MPI_Send in by_pointer, 1 MPI_Ssend in by_pointer */
}

static void *work(void *unused)
{
    for (int i = 0; i < 50 * rounds; i++)
        failures += MPI_Send(TO_NOBODY); /* 15000 MPI_Send in work */
    return unused;
}

int main(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level); /* 1 MPI_Init_thread in main */
    for (int i = 0; i < rounds; i++) {
        failures += MPI_Send(TO_NOBODY); /* 100 MPI_Send in main */
        if (i % 4 == 0)
            failures -= MPI_Send(TO_NOBODY); /* 25 MPI_Send in main */
    }
    inlined();
    inlined();
    sender *volatile senders[] = {MPI_Send, MPI_Ssend, MPI_Send};
    for (int i = 0; i < 3; i++)
        by_pointer(senders[i]);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    MPI_Finalize(); /* 1 MPI_Finalize in main */
    return failures;
}
