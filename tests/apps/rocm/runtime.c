/* A stand-in for the HIP and HSA runtimes, which registers its tables when the real ones do. */
#include "stand_in.h"

#include <pthread.h>

static struct hip_table hip;
static struct hsa_table hsa;

static int offer(const char *library, void *table)
{
    uint64_t id;
    return rocprofiler_register_library_api_table(library, NULL, 60000, &table, 1, &id);
}

/* Device code announces itself from a constructor, whether or not it will ever run. */
__attribute__((constructor)) static void register_device_code(void)
{
    static struct hip_table compiler;
    offer("hip_compiler", &compiler);
}

static void start_hip(void)
{
    offer("hip", &hip);
}

static void start_hsa(void)
{
    if (getenv("HSA_TOOLS_DISABLE_REGISTER") || offer("hsa", &hsa) != 0)
        puts("HSA loads its older tools");
}

const struct hip_table *hip_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_hip);
    return &hip;
}

const struct hsa_table *hsa_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_hsa);
    return &hsa;
}
