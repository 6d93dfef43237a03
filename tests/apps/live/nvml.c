/* A stand-in for NVML: two GPUs, of which the second is 75% busy and holds 3 GiB for the process
 * whose pid is in the file CLIENT_FILE. */
#include <stdio.h>
#include <stdlib.h>

#ifndef CLIENT_FILE
#define CLIENT_FILE "client"
#endif

struct client {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

static char gpus[2];

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 2;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = &gpus[index];
    return 0;
}

int nvmlDeviceGetUtilizationRates(const void *device, unsigned *percents)
{
    percents[0] = device == &gpus[1] ? 75 : 10;
    percents[1] = 5;
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const void *device, unsigned *count,
                                            struct client *clients)
{
    char pid[32] = "1";
    FILE *file = device == &gpus[1] ? fopen(CLIENT_FILE, "r") : NULL;
    if (file) {
        (void)!fgets(pid, sizeof pid, file);
        fclose(file);
    }
    clients[0] = (struct client){(unsigned)strtoul(pid, NULL, 10), 3ULL << 30};
    *count = 1;
    return 0;
}
