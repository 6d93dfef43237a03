/* Eight threads in MPI at once, which also complete each other's receives. Build with -DTHREADED.
 */
#include "ledger.h"

#include <pthread.h>
enum {
    THREADS = 8,
    ROUNDS = 1500
};

static pthread_barrier_t barrier;
static MPI_Comm parents[THREADS];
static MPI_Request handed_over[THREADS][ROUNDS];
static int inboxes[THREADS][ROUNDS][4];

/* Messages to oneself keep MPI busy without waiting for another rank to be scheduled. */
static void *work(void *argument)
{
    int self = (int)((MPI_Comm *)argument - parents), next = (self + 1) % THREADS, inbox[16];
    MPI_Request requests[2];
    for (int i = 0; i < ROUNDS; i++) {
        int count = 1 + (i + self) % 16;
        RECEIVES(INT * count, Irecv, inbox, 16, MPI_INT, rank, self, WORLD, &requests[0]);
        SENDS(INT * count, rank, Isend, out, count, MPI_INT, rank, self, WORLD, &requests[1]);
        CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
        RECEIVES(12, Irecv, inboxes[self][i], 4, MPI_INT, 0, 0, parents[self],
                 &handed_over[self][i]);
        SENDS(12, rank, Send, out, 3, MPI_INT, 0, 0, parents[self]);
    }
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ROUNDS; i++) {
        wait_for(&handed_over[(self + i) % THREADS][i]);
        if (i % 100 == 0) { /* handles come and go under the other threads' caches */
            MPI_Comm copy;
            CALL(Comm_dup, parents[next], &copy);
            BLOCKING(4, 4, Allreduce, out, inbox, 1, MPI_INT, MPI_SUM, copy);
            CALL(Comm_free, &copy);
        }
    }
    SENDS(8, right, Sendrecv, out, 2, MPI_INT, right, self, inbox, 16, MPI_INT, left, self, WORLD,
          MPI_STATUS_IGNORE);
    expect_message(SIZED_NAME(Sendrecv), 0, 8);
    return NULL;
}

void exercise(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CALL(Comm_dup, MPI_COMM_SELF, &parents[i]);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &parents[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
