/* Threads start ranges and end each other's, while they push and pop their own. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

enum {
    THREADS = 4,
    ROUNDS = 50000,
    BOXES = 3,
};

static nvtxRangeId_t boxes[BOXES];

static void *work(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        nvtxRangeId_t id = nvtxRangeStartA(i % 2 ? "odd" : "even");
        nvtxRangePushA("work");
        nvtxRangeEnd(__atomic_exchange_n(&boxes[i % BOXES], id, __ATOMIC_ACQ_REL));
        nvtxMarkA("mark");
        nvtxRangePop();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < BOXES; i++)
        nvtxRangeEnd(boxes[i]);
    return 0;
}
