/* Makes the calls that a script on standard input names, one a line: THREAD CALL [DOMAIN [NAME]].
 * For each, prints its result and the time before and after it. "-" is the default domain.
 * The threads take turns, so the order is exact. Thread 0 is the main one. */
#include <errno.h>
#include <jobprof.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 4,
    MOST_LINES = 1 << 16,
    WORD_BYTES = 32,
};

static struct line {
    int thread;
    char call[WORD_BYTES], domain[WORD_BYTES], name[WORD_BYTES];
    nvtxRangeId_t id;
} lines[MOST_LINES];
static int line_count, next_line;

static struct worker {
    thrd_t thread;
    int is_running;
    sem_t go;
} workers[THREADS];
static sem_t done;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static int is(const struct line *line, const char *call)
{
    return strcmp(line->call, call) == 0;
}

static void run_line(void);

/* MPI_Comm_dup calls this, as an annotated MPI library would call NVTX. */
static int run_until_return(MPI_Comm comm, int key, void *extra, void *in, void *out, int *keep)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out;
    while (!is(&lines[next_line], "return"))
        run_line();
    *keep = 0;
    return MPI_SUCCESS;
}

static void call_mpi(const struct line *line)
{
    int provided, key;
    MPI_Comm copy;
    if (is(line, "init")) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        MPI_Comm_create_keyval(run_until_return, MPI_COMM_NULL_DELETE_FN, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else if (is(line, "barrier")) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (is(line, "dup")) {
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
    } else if (is(line, "finalize")) {
        MPI_Finalize();
    }
}

/* The parent waits, and then goes on after the child's "exit". */
static void run_in_child(void)
{
    if (fork() == 0)
        return;
    wait(NULL);
    while (!is(&lines[next_line++], "exit"))
        continue;
}

static long call(struct line *line, nvtxDomainHandle_t domain)
{
    static char name[WORD_BYTES]; /* all names share a buffer */
    memcpy(name, line->name, sizeof name);
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    if (is(line, "push"))
        return nvtxDomainRangePushEx(domain, &event);
    if (is(line, "pop"))
        return nvtxDomainRangePop(domain);
    if (is(line, "start"))
        return (line->id = nvtxDomainRangeStartEx(domain, &event)) != 0;
    if (is(line, "stop")) /* NAME is the line of the start, from 0 */
        nvtxDomainRangeEnd(domain, lines[number(name)].id);
    else if (is(line, "mark"))
        nvtxDomainMarkEx(domain, &event);
    else if (is(line, "begin"))
        jobprof_begin(name);
    else if (is(line, "end"))
        jobprof_end(name);
    else if (is(line, "pause"))
        jobprof_pause();
    else if (is(line, "resume"))
        jobprof_resume();
    else if (is(line, "sleep")) /* NAME is in microseconds */
        usleep((unsigned)number(name));
    else if (is(line, "fork"))
        run_in_child();
    else if (is(line, "exit"))
        _exit(0);
    else if (is(line, "kill"))
        raise(SIGKILL);
    else
        call_mpi(line);
    return 0;
}

static void call_and_print(struct line *line)
{
    nvtxDomainHandle_t domain = line->domain[0] == '-' ? NULL : nvtxDomainCreateA(line->domain);
    double before = now();
    errno = EDOM;
    long result = call(line, domain);
    int kept_errno = errno == EDOM;
    printf("%d %ld %d %.9f %.9f\n", (int)(line - lines), result, kept_errno, before, now());
    fflush(stdout);
}

static int work(void *data)
{
    struct worker *worker = data;
    for (;;) {
        sem_wait(&worker->go);
        struct line *line = &lines[next_line - 1];
        if (is(line, "quit"))
            return 0;
        call_and_print(line);
        sem_post(&done);
    }
}

static void run_line(void)
{
    struct line *line = &lines[next_line++];
    struct worker *worker = &workers[line->thread];
    if (!line->thread) {
        call_and_print(line);
        return;
    }
    if (!worker->is_running) {
        sem_init(&worker->go, 0, 0);
        /* Such a thread starts at the top of the tree. */
        thrd_create(&worker->thread, work, worker);
    }
    worker->is_running = !is(line, "quit");
    double before = now();
    sem_post(&worker->go);
    if (worker->is_running) {
        sem_wait(&done);
    } else {
        thrd_join(worker->thread, NULL);
        printf("%d 0 1 %.9f %.9f\n", (int)(line - lines), before, now());
    }
}

int main(void)
{
    char text[4 * WORD_BYTES], thread[WORD_BYTES];
    while (line_count < MOST_LINES && fgets(text, sizeof text, stdin)) {
        struct line *line = &lines[line_count++];
        line->domain[0] = '-';
        sscanf(text, "%31s %31s %31s %31s", thread, line->call, line->domain, line->name);
        line->thread = number(thread) % THREADS;
    }
    sem_init(&done, 0, 0);
    nvtxInitialize(NULL);
    while (next_line < line_count)
        run_line();
    return 0;
}
