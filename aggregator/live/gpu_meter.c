#include "live/gpu_meter.h"

#include "util/alloc.h"

#include <dlfcn.h>
#include <math.h>

enum {
    MOST_GPUS = 32,
    MOST_CLIENTS = 256,
};

/* As NVML's ABI has them. Each function returns 0 on success. */
struct client {
    unsigned pid;
    unsigned long long memory_bytes; /* all ones if it is not known */
    unsigned gpu_instance, compute_instance;
};

struct rates {
    unsigned gpu_percent, memory_percent;
};

struct gpu_meter {
    int (*get_rates)(void *device, struct rates *rates);
    int (*get_clients)(void *device, unsigned *count, struct client *clients);
    unsigned count;
    struct gpu {
        void *device;
        double use;
        unsigned client_count;
        struct client clients[MOST_CLIENTS];
    } gpus[MOST_GPUS];
};

struct gpu_meter *gpu_meter_open(const char *library)
{
    static struct gpu_meter meter;
    void *nvml = dlopen(library ? library : "libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!nvml)
        return NULL;
    int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*get_count)(unsigned *) = dlsym(nvml, "nvmlDeviceGetCount_v2");
    int (*get_device)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    meter.get_rates = dlsym(nvml, "nvmlDeviceGetUtilizationRates");
    meter.get_clients = dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v3");
    if (!meter.get_clients)
        meter.get_clients = dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v2");
    unsigned count = 0;
    if (!start || !get_count || !get_device || !meter.get_rates || !meter.get_clients ||
        start() != 0 || get_count(&count) != 0)
        return NULL;
    for (unsigned i = 0; i < count && meter.count < MOST_GPUS; i++) /* some are other jobs' */
        meter.count += get_device(i, &meter.gpus[meter.count].device) == 0;
    return meter.count ? &meter : NULL;
}

void gpu_meter_read(struct gpu_meter *meter)
{
    for (struct gpu *gpu = meter->gpus; gpu < END_OF(meter->gpus, meter->count); gpu++) {
        struct rates rates;
        gpu->client_count = MOST_CLIENTS;
        if (meter->get_clients(gpu->device, &gpu->client_count, gpu->clients) != 0)
            gpu->client_count = 0;
        gpu->use = gpu->client_count && meter->get_rates(gpu->device, &rates) == 0
                       ? rates.gpu_percent / 100.0
                       : NAN;
    }
}

static void add_known(double *sum, double more)
{
    *sum = isnan(more) ? *sum : fmax(*sum, 0) + more;
}

void gpu_meter_share(const struct gpu_meter *meter, const struct process_tree *tree,
                     double values[METRIC_COUNT])
{
    values[METRIC_GPU_MEMORY] = values[METRIC_GPU_USE] = NAN;
    for (const struct gpu *gpu = meter->gpus; gpu < END_OF(meter->gpus, meter->count); gpu++) {
        bool is_used = false;
        for (const struct client *at = gpu->clients; at < END_OF(gpu->clients, gpu->client_count);
             at++) {
            if (process_tree_has(tree, at->pid)) {
                is_used = true;
                add_known(&values[METRIC_GPU_MEMORY],
                          ~at->memory_bytes ? (double)at->memory_bytes : NAN);
            }
        }
        add_known(&values[METRIC_GPU_USE], is_used ? gpu->use : NAN);
    }
}
