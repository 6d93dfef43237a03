/* Plants delays among 2 to 64 ranks. Each argument is a scene, PATTERN[-WAY]...[:STEPS[:MICROS]],
 * which runs in a region named as the text before the colon. In each step the late rank works for
 * about MICROS in `chemistry`, then all ranks work alike in `solve`, and then they communicate as
 * `patterns` below has it. The late rank is the last. The ways:
 *
 *   moving   the next rank is late in each step
 *   even     no rank is late
 *   sleep    the late rank sleeps in `nap`
 *   write    the late rank writes a file in `output`
 *   short    very many steps with a very short delay
 *   stalls   very many steps with no delay, and a few with a long one
 *
 * Each rank logs when it entered and left each call, and writes that to planted-RANK.log at its
 * end. From those, tests/integration/support/waits.py works out who truly waited for whom. */
#include "../sampling/burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jobprof.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ONLY(rank) (UINT64_C(1) << (rank))
#define EVERYONE UINT64_MAX
#define NOBODY 0

enum {
    MOST_RANKS = 64,
    LARGE = 4 << 20,
    MOST_ENTRIES = 1 << 22,
    TAG = 7
};
enum role {
    COMPLETES,
    POSTS
};

/* A call, or a stay in a region. Calls that belong together have the same `meeting` in all ranks.
 * A call waits until each of its `partners` has entered a call that posts that meeting. */
struct entry {
    const char *scene, *name;
    int64_t meeting, began, ended;
    enum role role;
    uint64_t partners;
};

static int rank, size;
static const char *scene;
static int64_t meeting, micros;
static char *outgoing, *incoming;
static struct entry *entries;
static size_t entry_count;
static int (*libc_clock_gettime)(clockid_t, struct timespec *);

/* No time namespace shifts this clock, and libfaketime is not in the way of libc's own function. */
static int64_t now(void)
{
    struct timespec time;
    libc_clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void note(const char *name, int64_t began, enum role role, uint64_t partners)
{
    if (entry_count == MOST_ENTRIES)
        MPI_Abort(WORLD, 3);
    entries[entry_count++] = (struct entry){scene, name, meeting, began, now(), role, partners};
}

#define LOGGED(role, partners, call, ...)   \
    do {                                    \
        int64_t began = now();              \
        call(__VA_ARGS__);                  \
        note(#call, began, role, partners); \
    } while (0)

static inline __attribute__((always_inline)) void compute(int64_t about_micros)
{
    static volatile double kept = 1;
    double x = kept;
    for (int64_t i = 0; i < about_micros * 400; i++)
        x = x * 0.999999 + 0.5;
    kept = x;
}

OWN_FRAME static void chemistry(int64_t about_micros)
{
    compute(about_micros);
}

OWN_FRAME static void solve(int64_t about_micros)
{
    compute(about_micros + 1);
}

OWN_FRAME static void nap(int64_t about_micros)
{
    usleep(about_micros);
    STAY();
}

OWN_FRAME static void output(int64_t about_micros)
{
    char name[32];
    snprintf(name, sizeof name, "planted-%d.out", rank);
    int file = open(name, O_WRONLY | O_CREAT, 0600);
    for (int64_t end = now() + about_micros * 1000; now() < end;)
        if (pwrite(file, outgoing, LARGE, 0) < 0)
            MPI_Abort(WORLD, 4);
    close(file);
    unlink(name);
}

static void in_region(const char *name, void (*work)(int64_t), int64_t about_micros)
{
    jobprof_begin(name);
    int64_t began = now();
    work(about_micros);
    note(name, began, COMPLETES, NOBODY);
    jobprof_end(name);
}

#define IN_REGION(work, about_micros) in_region(#work, work, about_micros)

static int other_from(int first)
{
    return first + (first == rank);
}

/* Collectives. */

OWN_FRAME static void by_barrier(int late)
{
    (void)late;
    LOGGED(POSTS, EVERYONE, MPI_Barrier, WORLD);
}

OWN_FRAME static void by_allreduce(int late)
{
    (void)late;
    LOGGED(POSTS, EVERYONE, MPI_Allreduce, outgoing, incoming, 1, MPI_INT, MPI_MAX, WORLD);
}

OWN_FRAME static void by_alltoall(int late)
{
    (void)late;
    LOGGED(POSTS, EVERYONE, MPI_Alltoall, outgoing, 8, MPI_CHAR, incoming, 8, MPI_CHAR, WORLD);
}

OWN_FRAME static void by_bcast(int late)
{
    LOGGED(POSTS, ONLY(late), MPI_Bcast, incoming, 8, MPI_CHAR, late, WORLD);
}

OWN_FRAME static void by_reduce(int late)
{
    int root = (late + 1) % size;
    LOGGED(POSTS, rank == root ? EVERYONE : NOBODY, MPI_Reduce, outgoing, incoming, 1, MPI_INT,
           MPI_MAX, root, WORLD);
}

/* Late senders. A small message is sent at once, so its sender waits for nobody. */

static bool sends_to_all(int late)
{
    if (rank == late)
        for (int other = other_from(0); other < size; other = other_from(other + 1))
            LOGGED(POSTS, NOBODY, MPI_Send, &meeting, 1, MPI_INT64_T, other, TAG, WORLD);
    return rank == late;
}

OWN_FRAME static void by_recv(int late)
{
    if (!sends_to_all(late))
        LOGGED(POSTS, ONLY(late), MPI_Recv, incoming, 1, MPI_INT64_T, late, TAG, WORLD,
               MPI_STATUS_IGNORE);
}

OWN_FRAME static void by_wildcard(int late)
{
    if (sends_to_all(late))
        return;
    MPI_Status status;
    int64_t sent_in;
    LOGGED(COMPLETES, ONLY(status.MPI_SOURCE), MPI_Recv, &sent_in, 1, MPI_INT64_T, MPI_ANY_SOURCE,
           MPI_ANY_TAG, WORLD, &status);
    entries[entry_count - 1].meeting = sent_in; /* another sender may have overtaken */
}

OWN_FRAME static void by_probe(int late)
{
    if (sends_to_all(late))
        return;
    LOGGED(COMPLETES, ONLY(late), MPI_Probe, late, TAG, WORLD, MPI_STATUS_IGNORE);
    LOGGED(POSTS, NOBODY, MPI_Recv, incoming, 1, MPI_INT64_T, late, TAG, WORLD, MPI_STATUS_IGNORE);
}

OWN_FRAME static void by_wait(int late)
{
    if (sends_to_all(late))
        return;
    MPI_Request request;
    LOGGED(POSTS, NOBODY, MPI_Irecv, incoming, 1, MPI_INT64_T, late, TAG, WORLD, &request);
    LOGGED(COMPLETES, ONLY(late), MPI_Wait, &request, MPI_STATUS_IGNORE);
}

/* The whole loop is logged as one call. */
OWN_FRAME static void by_test(int late)
{
    if (sends_to_all(late))
        return;
    MPI_Request request;
    LOGGED(POSTS, NOBODY, MPI_Irecv, incoming, 1, MPI_INT64_T, late, TAG, WORLD, &request);
    int64_t began = now();
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    note("MPI_Test", began, COMPLETES, ONLY(late));
}

OWN_FRAME static void by_sendrecv(int late)
{
    (void)late;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    LOGGED(POSTS, ONLY(previous), MPI_Sendrecv, outgoing, 8, MPI_CHAR, next, TAG, incoming, 8,
           MPI_CHAR, previous, TAG, WORLD, MPI_STATUS_IGNORE);
}

/* Fills a request for each rank's message to this one, and then one for each message back. */
static void post_to_all(MPI_Request *requests)
{
    requests[rank] = requests[size + rank] = MPI_REQUEST_NULL;
    for (int other = other_from(0); other < size; other = other_from(other + 1))
        LOGGED(COMPLETES, NOBODY, MPI_Irecv, incoming + 8L * other, 8, MPI_CHAR, other, TAG, WORLD,
               &requests[other]);
    for (int other = other_from(0); other < size; other = other_from(other + 1))
        LOGGED(POSTS, NOBODY, MPI_Isend, outgoing, 8, MPI_CHAR, other, TAG, WORLD,
               &requests[size + other]);
}

OWN_FRAME static void by_waitall(int late)
{
    (void)late;
    MPI_Request requests[2 * MOST_RANKS];
    MPI_Status statuses[2 * MOST_RANKS];
    post_to_all(requests);
    LOGGED(COMPLETES, EVERYONE, MPI_Waitall, 2 * size, requests, statuses);
}

OWN_FRAME static void by_waitany(int late)
{
    (void)late;
    MPI_Request requests[2 * MOST_RANKS];
    MPI_Status statuses[MOST_RANKS];
    post_to_all(requests);
    for (int left = size - 1, which; left > 0; left--)
        LOGGED(COMPLETES, ONLY(which), MPI_Waitany, size, requests, &which, MPI_STATUS_IGNORE);
    LOGGED(COMPLETES, NOBODY, MPI_Waitall, size, requests + size, statuses);
}

OWN_FRAME static void by_persistent(int late)
{
    (void)late;
    static MPI_Request requests[2];
    static bool made;
    MPI_Status statuses[2];
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    if (!made) {
        MPI_Recv_init(incoming, 8, MPI_CHAR, previous, TAG + 1, WORLD, &requests[0]);
        MPI_Send_init(outgoing, 8, MPI_CHAR, next, TAG + 1, WORLD, &requests[1]);
        made = true;
    }
    LOGGED(POSTS, NOBODY, MPI_Startall, 2, requests);
    LOGGED(COMPLETES, ONLY(previous), MPI_Waitall, 2, requests, statuses);
}

/* Late receivers. Only the rank before the late one sends. */

static bool is_sender_to(int late, int bytes)
{
    int sender = (late + size - 1) % size;
    if (rank == late)
        LOGGED(POSTS, ONLY(sender), MPI_Recv, incoming, bytes, MPI_CHAR, sender, TAG, WORLD,
               MPI_STATUS_IGNORE);
    return rank == sender;
}

OWN_FRAME static void by_ssend(int late)
{
    if (is_sender_to(late, 8))
        LOGGED(POSTS, ONLY(late), MPI_Ssend, outgoing, 8, MPI_CHAR, late, TAG, WORLD);
}

OWN_FRAME static void by_send(int late)
{
    if (is_sender_to(late, LARGE / 8))
        LOGGED(POSTS, ONLY(late), MPI_Send, outgoing, LARGE / 8, MPI_CHAR, late, TAG, WORLD);
}

OWN_FRAME static void by_isend(int late)
{
    if (!is_sender_to(late, LARGE / 8))
        return;
    MPI_Request request;
    LOGGED(POSTS, NOBODY, MPI_Isend, outgoing, LARGE / 8, MPI_CHAR, late, TAG, WORLD, &request);
    LOGGED(COMPLETES, ONLY(late), MPI_Wait, &request, MPI_STATUS_IGNORE);
}

/* Each rank passes a message on to the next, starting at `first`. */
static void pass_on(int first, bool works_in_turn)
{
    int place = (rank + size - first) % size;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int64_t start = meeting;
    meeting = start + place - 1;
    if (place > 0)
        LOGGED(POSTS, ONLY(previous), MPI_Recv, incoming, 8, MPI_CHAR, previous, TAG, WORLD,
               MPI_STATUS_IGNORE);
    if (works_in_turn)
        IN_REGION(chemistry, micros);
    meeting = start + place;
    if (place < size - 1 || works_in_turn)
        LOGGED(POSTS, NOBODY, MPI_Send, outgoing, 8, MPI_CHAR, next, TAG, WORLD);
    meeting = start + size - 1;
    if (place == 0 && works_in_turn)
        LOGGED(POSTS, ONLY(previous), MPI_Recv, incoming, 8, MPI_CHAR, previous, TAG, WORLD,
               MPI_STATUS_IGNORE);
}

/* Only one rank waits for the late one. Each of the rest waits for a rank that itself waited. */
OWN_FRAME static void by_chain(int late)
{
    pass_on(late, false);
}

/* Only the rank that holds the token works. */
OWN_FRAME static void by_ring(int late)
{
    (void)late;
    pass_on(0, true);
}

OWN_FRAME static void by_large(int late)
{
    (void)late;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    LOGGED(POSTS, ONLY(previous) | ONLY(next), MPI_Sendrecv, outgoing, LARGE, MPI_CHAR, next, TAG,
           incoming, LARGE, MPI_CHAR, previous, TAG, WORLD, MPI_STATUS_IGNORE);
    meeting++;
    LOGGED(POSTS, EVERYONE, MPI_Allreduce, outgoing, incoming, LARGE / sizeof(int), MPI_INT,
           MPI_MAX, WORLD);
}

static const struct pattern {
    const char *name;
    void (*communicate)(int late);
    bool only_communicates; /* with no work before it */
} patterns[] = {
    {"barrier", by_barrier, false},   {"allreduce", by_allreduce, false},
    {"alltoall", by_alltoall, false}, {"bcast", by_bcast, false},
    {"reduce", by_reduce, false},     {"recv", by_recv, false},
    {"wildcard", by_wildcard, false}, {"probe", by_probe, false},
    {"wait", by_wait, false},         {"test", by_test, false},
    {"sendrecv", by_sendrecv, false}, {"waitall", by_waitall, false},
    {"waitany", by_waitany, false},   {"persistent", by_persistent, false},
    {"ssend", by_ssend, false},       {"send", by_send, false},
    {"isend", by_isend, false},       {"chain", by_chain, false},
    {"ring", by_ring, true},          {"large", by_large, true},
};

static const struct pattern *pattern_of(const char *name)
{
    size_t length = strcspn(name, "-");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strlen(patterns[i].name) == length && !strncmp(patterns[i].name, name, length))
            return &patterns[i];
    fprintf(stderr, "planted: no pattern for %s\n", name);
    exit(2);
}

/* Brings the ranks together in the region `between`. Returns whether any rank wants to stop. */
OWN_FRAME static bool gather(int wants_to_stop)
{
    const char *interrupted = scene;
    jobprof_begin(scene = "between");
    meeting += MOST_RANKS;
    LOGGED(POSTS, EVERYONE, MPI_Allreduce, MPI_IN_PLACE, &wants_to_stop, 1, MPI_INT, MPI_MAX,
           WORLD);
    jobprof_end(scene);
    scene = interrupted;
    return wants_to_stop;
}

static bool is_power_of_two(int64_t n)
{
    return n > 0 && (n & (n - 1)) == 0;
}

static void play(char *argument)
{
    scene = strsep(&argument, ":");
    const struct pattern *pattern = pattern_of(scene);
    bool is_short = strstr(scene, "-short"), stalls = strstr(scene, "-stalls");
    bool moves = strstr(scene, "-moving"), is_even = strstr(scene, "-even");
    bool sleeps = strstr(scene, "-sleep"), writes = strstr(scene, "-write");
    int64_t steps = is_short || stalls ? 16000 : 10;
    micros = is_short ? 20 : stalls ? 40000 : 8000;
    if (argument)
        steps = strtol(strsep(&argument, ":"), NULL, 10);
    if (argument)
        micros = strtol(argument, NULL, 10);

    gather(false);
    int64_t enough = now() + 700000000;
    jobprof_begin(scene);
    for (int64_t step = 0; step < steps; step++) {
        /* Where ranks share CPUs, each step can cost a time slice. */
        if ((is_short || stalls) && step >= 64 && is_power_of_two(step)) {
            jobprof_end(scene);
            bool stops = gather(now() > enough);
            jobprof_begin(scene);
            if (stops)
                break;
        }
        int late = moves ? (int)(step % size) : size - 1;
        bool is_delayed = !is_even && (!stalls || (step % 50 == 0 && is_power_of_two(step / 50)));
        meeting += MOST_RANKS;
        if (!pattern->only_communicates) {
            if (rank == late && is_delayed && sleeps)
                IN_REGION(nap, micros);
            else if (rank == late && is_delayed && writes)
                IN_REGION(output, micros);
            else if (rank == late && is_delayed)
                IN_REGION(chemistry, micros);
            IN_REGION(solve, stalls ? 0 : micros / 2);
        }
        pattern->communicate(late);
    }
    jobprof_end(scene);
}

static int write_log(void)
{
    char name[32];
    snprintf(name, sizeof name, "planted-%d.log", rank);
    FILE *file = fopen(name, "w");
    if (!file)
        return 1;
    for (const struct entry *e = entries; e < entries + entry_count; e++)
        fprintf(file, "%s %s %" PRId64 " %" PRId64 " %" PRId64 " %d %" PRIu64 "\n", e->scene,
                e->name, e->meeting, e->began, e->ended, e->role, e->partners);
    return fclose(file) != 0;
}

int main(int argc, char **argv)
{
    *(void **)&libc_clock_gettime = dlsym(dlopen("libc.so.6", RTLD_NOW), "clock_gettime");
    entries = calloc(MOST_ENTRIES, sizeof *entries);
    outgoing = memset(malloc(LARGE), 1, LARGE);
    incoming = memset(malloc(LARGE), 1, LARGE);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (size < 2 || size > MOST_RANKS)
        MPI_Abort(WORLD, 2);
    for (int i = 1; i < argc; i++)
        play(argv[i]);
    gather(false);
    MPI_Finalize();
    return write_log();
}
