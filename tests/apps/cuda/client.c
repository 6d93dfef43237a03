/* A profiler inside the program, which uses CUPTI in the order that PyTorch's Kineto does. It
 * prints what it got, which is all that its user would see. */
#include "records.h"

#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BUFFER_BYTES = 1 << 20
};

static uint8_t *own_buffer;
static int errors, kernels, foreign_buffers, on_another_clock;

static uint64_t read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void lend(uint8_t **records, size_t *size, size_t *most_records)
{
    *records = own_buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                      size_t filled)
{
    (void)context, (void)stream, (void)size;
    if (records != own_buffer) {
        foreign_buffers++;
        return;
    }
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(records, filled, &record) == CUPTI_SUCCESS) {
        kernels++;
        on_another_clock += read_clock() - ((KERNEL_RECORD *)record)->start > 60000000000;
    }
    free(records);
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

/* With CUPTI's default clock. */
void start_with_buffers(void)
{
    errors += cuptiActivityRegisterCallbacks(lend, take_back) != CUPTI_SUCCESS;
    errors += cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS;
}

/* As from August 2026. */
void start_with_clock(void)
{
    errors += cuptiActivityRegisterTimestampCallback(read_clock) != CUPTI_SUCCESS;
    start_with_buffers();
}

/* As before that: if it cannot subscribe, it leaves the GPU out. */
void start_with_subscription(void)
{
    CUpti_SubscriberHandle handle;
    CUptiResult result = cuptiSubscribe(&handle, ignore, NULL);
    if (result == CUPTI_SUCCESS)
        start_with_clock();
    else
        printf("refused=%d\n", result);
}

void stop(void)
{
    errors += cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS;
    errors += cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != CUPTI_SUCCESS;
    printf("errors=%d kernels=%d foreign_buffers=%d on_another_clock=%d\n", errors, kernels,
           foreign_buffers, on_another_clock);
}
