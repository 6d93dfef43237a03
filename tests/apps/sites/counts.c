/* What could put the counts or times of sites out. The first argument names it. */
#include <dlfcn.h>
#include <jobprof.h>
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define TO_NOBODY NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD
#define TEN(what) what what what what what what what what what what

static volatile int sum;
static jmp_buf escape;

/* Two libraries take turns at one address. They are named from a folder that is then left. */
static void unload(void)
{
    void *last = NULL;
    int reused = 0;
    for (int i = 0; i < 6; i++) {
        const char *name = i % 2 ? "second" : "former";
        char path[32];
        snprintf(path, sizeof path, "./%s.so", name);
        void *library = dlopen(path, RTLD_NOW), *function = dlsym(library, name);
        sum += mkdir("away", 0700) + chdir("away");
        for (int calls = 0; calls <= i % 2; calls++)
            ((int (*)(void))function)();
        sum += chdir("..");
        reused += function == last;
        last = function;
        dlclose(library);
    }
    printf("%d\n", reused);
}

static void paused(void)
{
    for (int i = 0; i < 10; i++) {
        MPI_Pcontrol(i < 3 || i > 7);
        sum += MPI_Send(TO_NOBODY);
    }
}

static void jump(MPI_Comm *comm, int *code, ...) /* NOLINT(readability-non-const-parameter) */
{
    (void)comm, (void)code;
    longjmp(escape, 1);
}

static void jumps(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (volatile int i = 0; i < 6; i++)
        if (!setjmp(escape))
            sum += MPI_Send(NULL, 0, MPI_INT, i % 2 ? MPI_PROC_NULL : 99, 0, MPI_COMM_WORLD);
    usleep(300000);
}

static __attribute__((noinline)) void receive_for_ever(void)
{
    sum += MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void killed(void)
{
    sum += MPI_Recv(TO_NOBODY, MPI_STATUS_IGNORE);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 400000}, NULL);
    receive_for_ever();
}

static void ring(int number)
{
    sum = -number;
}

static void spin(void)
{
    MPI_Request request;
    int is_done;
    signal(SIGPROF, ring);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 600000}, NULL);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    while (sum >= 0)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void many_places(void) /* NOLINT(readability-function-size) */
{
    TEN(TEN(TEN(sum += MPI_Barrier(MPI_COMM_SELF);)))
    sum += MPI_Send(TO_NOBODY);
}

static __attribute__((noinline)) void in_even(void)
{
    sum += MPI_Send(TO_NOBODY);
}

static __attribute__((noinline)) void in_odd(void)
{
    sum -= MPI_Send(TO_NOBODY);
}

static void many_regions(void)
{
    for (int i = 0; i < 4000; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", i);
        jobprof_begin(name);
        (i % 2 ? in_odd : in_even)();
        jobprof_end(name);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"unload", unload}, {"paused", paused},           {"jumps", jumps},
                 {"killed", killed}, {"many_places", many_places}, {"many_regions", many_regions},
                 {"spin", spin}};
    MPI_Init(&argc, &argv);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return MPI_Finalize();
}
