/* The least that a tool built on CUPTI can cost: it asks for the module's records and reads none.
 * With FLOOR_CALLBACKS set, it also takes a callback that does nothing on every call. */
#include <cupti.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20
};

static void lend(uint8_t **records, size_t *size, size_t *most_records)
{
    *records = malloc(*size = BUFFER_BYTES);
    *most_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                    size_t filled)
{
    (void)context, (void)stream, (void)size, (void)filled;
    free(records);
}

static void ignore(void *own, CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    (void)own, (void)domain, (void)id, (void)data;
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    if (getenv("FLOOR_CALLBACKS") &&
        (cuptiSubscribe(&subscriber, ignore, NULL) ||
         cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) ||
         cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API)))
        abort();
    if (cuptiActivityRegisterCallbacks(lend, discard) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET))
        abort();
    return 1;
}
