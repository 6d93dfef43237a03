/* A program that is linked to ROCTx. */
#include "roctx.h"

#include <pthread.h>
#include <stdio.h>

static void *stop(void *id)
{
    roctxRangeStop(*(uint64_t *)id);
    return NULL;
}

int main(void)
{
    printf("level %d\n", roctxRangePushA("main"));
    for (int i = 0; i < 3; i++) {
        printf("level %d\n", roctxRangePushA("step"));
        roctxMarkA("tick");
        printf("level %d\n", roctxRangePop());
    }
    uint64_t first = roctxRangeStartA("first"), second = roctxRangeStartA("second");
    printf("ids %d %d\n", (int)first, (int)second);
    roctxRangeStop(first);
    pthread_t thread;
    pthread_create(&thread, NULL, stop, &second);
    pthread_join(thread, NULL);
    roctxRangePushA(NULL);
    roctxRangePop();
    printf("level %d\n", roctxRangePop());
    return 0;
}
