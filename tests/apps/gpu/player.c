/* Plays a GPU back end, with made-up operations whose times are exact.
 *
 * Rank N follows the file script.N: a command on each line, with tabs between its words. */
#include "gpu/host.h"

#include <dlfcn.h>
#include <jobprof.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_WORDS = 8
};

static const struct gpu_host *host;
static gpu_device devices[16];
static gpu_origin held; /* by "launch", for the next operation */
static uint32_t open_call;
static sem_t thread_is_inside;

static int64_t number(const char *word)
{
    return strtoll(word, NULL, 10);
}

static bool is(const char *word, const char *expected)
{
    return strcmp(word, expected) == 0;
}

/* KIND NAME DEVICE STREAM BEGIN_NS END_NS BYTES */
static void operate(enum journal_gpu_kind kind, char **words)
{
    host->record(&(struct gpu_operation){
        .origin = held ? held : host->launch(),
        .name = host->name(kind, words[1]),
        .device = devices[number(words[2])],
        .stream = (uint64_t)number(words[3]),
        .begin_ns = number(words[4]),
        .end_ns = number(words[5]),
        .bytes = (uint64_t)number(words[6]),
    });
    held = 0;
}

static void *stay_in_call(void *name)
{
    host->call_begin(name, true);
    sem_post(&thread_is_inside);
    for (;;)
        pause();
}

/* The words are never freed, as the names of calls must last. */
static bool play_gpu(char **words)
{
    const char *verb = words[0];
    pthread_t thread;
    if (is(verb, "device")) /* INDEX BACKEND ID MODEL */
        devices[number(words[1])] = host->device(
            &(struct gpu_device_facts){words[2], (int32_t)number(words[1]), words[3], words[4]});
    else if (is(verb, "kernel") || is(verb, "copy") || is(verb, "memset"))
        operate(is(verb, "kernel") ? GPU_KERNEL : is(verb, "copy") ? GPU_COPY : GPU_MEMSET, words);
    else if (is(verb, "launch"))
        held = host->launch();
    else if (is(verb, "call") || is(verb, "wait"))
        open_call = host->call_begin(words[1], is(verb, "wait"));
    else if (is(verb, "return"))
        host->call_end(open_call);
    else if (is(verb, "thread waits"))
        return !pthread_create(&thread, NULL, stay_in_call, words[1]) &&
               !sem_wait(&thread_is_inside);
    else if (is(verb, "step aside"))
        host->count_gap(GAP_GPU_OFF, 1, NULL);
    else if (is(verb, "settle"))
        host->settle();
    else
        return false;
    return true;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compute_for(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        continue;
}

static bool play_host(char **words)
{
    const char *verb = words[0];
    if (is(verb, "begin"))
        jobprof_begin(words[1]);
    else if (is(verb, "end"))
        jobprof_end(words[1]);
    else if (is(verb, "pause"))
        jobprof_pause();
    else if (is(verb, "resume"))
        jobprof_resume();
    else if (is(verb, "init"))
        MPI_Init(NULL, NULL);
    else if (is(verb, "barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (is(verb, "finalize"))
        MPI_Finalize();
    else if (is(verb, "sleep")) /* MILLISECONDS */
        usleep((useconds_t)number(words[1]) * 1000);
    else if (is(verb, "compute")) /* MILLISECONDS */
        compute_for((double)number(words[1]) / 1e3);
    else if (is(verb, "die"))
        raise(SIGKILL);
    else
        return false;
    return true;
}

int main(void)
{
    const struct gpu_host *(*connect)(int);
    *(void **)&connect = dlsym(RTLD_DEFAULT, "jobprof_connect_gpu");
    host = connect ? connect(GPU_HOST_VERSION) : NULL;
    if (!host)
        return puts("not recording") < 0;
    sem_init(&thread_is_inside, 0, 0);

    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("SLURM_PROCID");
    char path[64], *text = NULL;
    snprintf(path, sizeof path, "script.%s", rank ? rank : "0");
    FILE *script = fopen(path, "r");
    if (!script || getdelim(&text, &(size_t){0}, '\0', script) < 0)
        return 2;
    fclose(script);
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        char *words[MOST_WORDS];
        for (size_t i = 0; i < MOST_WORDS; i++)
            words[i] = line ? strsep(&line, "\t") : "";
        if (!play_gpu(words) && !play_host(words))
            return 3;
    }
    return 0;
}
