/* A HIP program for the stand-ins, which plays the script in its first argument, a line at a time.
 * GPUs are numbers, and -1 is the host. Times are microseconds from a moment in the recent past.
 *
 *   begin NAME, end NAME             a region
 *   load ID SYMBOL, unload ID SYMBOL device code
 *   kernel ID GPU QUEUE BEGIN END    hipLaunchKernel; 0 0 for one that comes without times
 *   dispatch ID GPU QUEUE BEGIN END  the same through HSA alone, as OpenMP does it
 *   endless ID GPU QUEUE             a kernel that never ends
 *   copy FROM TO BYTES BEGIN END     hipMemcpyAsync
 *   sync                             hipDeviceSynchronize: all work finishes
 *   call NAME                        any other HIP call, of a millisecond or more
 *   probe                            a HIP call that finds no driver, so HSA never starts
 *   lose COUNT, flush                the SDK drops the next records; it delivers what it has
 *   drained                          waits until somebody else has had the SDK deliver
 *   suspend SECONDS                  CLOCK_BOOTTIME jumps ahead
 *   threads COUNT                    that many threads each play the rest
 *   run COMMAND, fork, kill, maps    system(); a child that exits; SIGKILL; says if the SDK is
 * loaded
 */
#include "stand_in.h"

#include <jobprof.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int64_t suspended_s;
static uint64_t origin_ns;

/* Exported, so the module reads this clock too. */
int clock_gettime(clockid_t __clock_id, struct timespec *__tp)
{
    int status = (int)syscall(SYS_clock_gettime, __clock_id, __tp);
    if (status == 0 && __clock_id == CLOCK_BOOTTIME)
        __tp->tv_sec += suspended_s;
    return status;
}

static uint64_t stamp(long microseconds)
{
    return microseconds ? origin_ns + suspended_s * 1000000000 + microseconds * 1000 : 0;
}

#define HSA(hook, ...) (hsa_runtime()->hook ? hsa_runtime()->hook(__VA_ARGS__) : (void)0)

static void hip(const char *name, void (*body)(void *), void *argument)
{
    if (hip_runtime()->call)
        hip_runtime()->call(name, body, argument);
    else
        body(argument);
}

static void submit(void *work)
{
    HSA(submit, work);
}

static void finish(void *unused)
{
    (void)unused;
    HSA(finish);
}

static void linger(void *starts_hsa)
{
    if (starts_hsa)
        hsa_runtime();
    usleep(1000);
}

static void launch(const char *verb, char *rest)
{
    long n[5];
    for (int i = 0; i < 5; i++)
        n[i] = strtol(rest, &rest, 10);
    struct work kernel = {false, HOST, (int)n[1], n[0], n[2], 0, stamp(n[3]), stamp(n[4])};
    struct work copy = {true, (int)n[0], (int)n[1], 0, 0, n[2], stamp(n[3]), stamp(n[4])};
    kernel.never_ends = strcmp(verb, "endless") == 0;
    if (strcmp(verb, "copy") == 0)
        hip("hipMemcpyAsync", submit, &copy);
    else if (strcmp(verb, "dispatch") != 0)
        hip("hipLaunchKernel", submit, &kernel);
    else
        submit(&kernel);
}

static void say_if_sdk_is_loaded(void)
{
    char line[4096];
    bool is_loaded = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        is_loaded |= strstr(line, "librocprofiler-sdk") != NULL;
    fclose(maps);
    puts(is_loaded ? "SDK loaded" : "SDK not loaded");
}

static void fork_and_exit(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    fatal_if(waitpid(child, &status, 0) != child || status != 0, "the child failed");
}

static void play_line(const char *verb, char *rest)
{
#define IS(word) (strcmp(verb, word) == 0)
    char *after_number;
    long number = strtol(rest, &after_number, 10);
    if (IS("begin"))
        jobprof_begin(rest);
    else if (IS("end"))
        jobprof_end(rest);
    else if (IS("load") || IS("unload"))
        HSA(code, number, after_number + 1, IS("load"));
    else if (IS("kernel") || IS("dispatch") || IS("endless") || IS("copy"))
        launch(verb, rest);
    else if (IS("sync"))
        hip("hipDeviceSynchronize", finish, NULL);
    else if (IS("call"))
        hip(rest, linger, rest);
    else if (IS("probe"))
        hip("hipMalloc", linger, NULL);
    else if (IS("lose"))
        HSA(lose, (int)number);
    else if (IS("flush"))
        HSA(flush);
    else if (IS("drained"))
        while (!hsa_runtime()->is_drained())
            usleep(10000);
    else if (IS("suspend"))
        suspended_s += number;
    else if (IS("run"))
        fatal_if(system(rest) != 0, "the command failed");
    else if (IS("fork"))
        fork_and_exit();
    else if (IS("kill"))
        raise(SIGKILL);
    else if (IS("maps"))
        say_if_sdk_is_loaded();
    else
        fatal_if(*verb, verb);
}

static void *play(void *script)
{
    char *copy = strdup(script), *remaining = copy;
    for (char *rest; (rest = strsep(&remaining, "\n"));) {
        char *verb = strsep(&rest, " ");
        if (strcmp(verb, "threads") != 0) {
            play_line(verb, rest ? rest : verb);
            continue;
        }
        pthread_t threads[16];
        long count = strtol(rest, NULL, 10);
        for (long i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, play, remaining);
        for (long i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        break;
    }
    free(copy);
    return NULL;
}

void play_script(char *script)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    origin_ns = (now.tv_sec - 1) * UINT64_C(1000000000);
    setvbuf(stdout, NULL, _IOLBF, 0);
    play(script);
}

int main(int argc, char **argv)
{
    if (argc == 2)
        play_script(argv[1]);
    return argc == 2 ? 0 : 2;
}
