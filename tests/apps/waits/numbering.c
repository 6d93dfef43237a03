/* Makes exchanges whose sizes tell which truly belong together: no two messages from one rank, and
 * no two collectives with data, have the same size.
 *
 * usage: numbering SCENE [ARGUMENT]
 *   every, troubles  on two ranks; each part has a hundred sizes of its own
 *   hang CALL        on two ranks; the first is killed in that call, which the second never makes
 *   shuffle SEED, threads, comms, tags [MICROSECONDS UNTIL IT IS KILLED]
 *                    on one rank, which sends to itself */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    MOST_BYTES = 1 << 16,
    ROUNDS = 3,
    THREADS = 3,
    MOST_PENDING = 6,
};

static char out[MOST_BYTES], in[THREADS + MOST_PENDING][MOST_BYTES];
static int rank;
static MPI_Comm comm;

#define IGNORE MPI_STATUS_IGNORE

/* The analyser follows no request into another function. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

static void send_to(int peer, int bytes, int tag)
{
    MPI_Send(out, bytes, MPI_BYTE, peer, tag, comm);
}

static void receive(int peer, int tag)
{
    MPI_Recv(in[0], MOST_BYTES, MPI_BYTE, peer, tag, comm, IGNORE);
}

static void post(int place, int peer, int tag, MPI_Request *requests)
{
    MPI_Irecv(in[place], MOST_BYTES, MPI_BYTE, peer, tag, comm, &requests[place]);
}

/* The first rank sends ROUNDS messages, which the second takes in the way that `size` stands for.
 */
static void one_way(int size)
{
    MPI_Request requests[ROUNDS];
    MPI_Message message;
    int is_done;
    for (int i = 0; i < ROUNDS && rank == 0; i++)
        send_to(1, size + i, 7);
    for (int i = 0; i < ROUNDS && rank == 1; i++) {
        is_done = false;
        switch (size) {
        case 100:
            receive(0, 7);
            break;
        case 200:
            receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
            break;
        case 300:
            MPI_Probe(MPI_ANY_SOURCE, 7, comm, IGNORE);
            receive(0, 7);
            break;
        case 400:
            while (!is_done)
                MPI_Iprobe(0, MPI_ANY_TAG, comm, &is_done, IGNORE);
            receive(0, 7);
            break;
        case 500:
            MPI_Mprobe(0, 7, comm, &message, IGNORE);
            MPI_Mrecv(in[0], MOST_BYTES, MPI_BYTE, &message, IGNORE);
            break;
        case 600:
            while (!is_done)
                MPI_Improbe(MPI_ANY_SOURCE, 7, comm, &is_done, &message, IGNORE);
            MPI_Imrecv(in[0], MOST_BYTES, MPI_BYTE, &message, requests);
            MPI_Wait(requests, IGNORE);
            break;
        case 700:
            post(0, 0, 7, requests);
            while (!is_done)
                MPI_Test(requests, &is_done, IGNORE);
            break;
        default:
            post(i, size == 800 ? 0 : MPI_ANY_SOURCE, 7, requests);
        }
    }
    if (rank == 1 && size >= 800)
        MPI_Waitall(ROUNDS, requests, MPI_STATUSES_IGNORE);
}

static void both_ways(int peer)
{
    MPI_Request requests[2];
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Sendrecv(out, 1000 + i, MPI_BYTE, peer, i, in[0], MOST_BYTES, MPI_BYTE, peer, i, comm,
                     IGNORE);
        MPI_Sendrecv_replace(in[0], 1100 + i, MPI_BYTE, peer, 0, peer, 0, comm, IGNORE);
        post(0, peer, 0, requests);
        MPI_Issend(out, 1200 + i, MPI_BYTE, peer, 0, comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Recv_init(in[0], MOST_BYTES, MPI_BYTE, peer, 0, comm, &requests[0]);
        MPI_Ssend_init(out, 1300 + i, MPI_BYTE, peer, 0, comm, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

static void reduce(int bytes)
{
    MPI_Allreduce(out, in[0], bytes, MPI_BYTE, MPI_BOR, comm);
}

static void collectives(void)
{
    MPI_Request request;
    MPI_Win window;
    void *base;
    for (int i = 0; i < ROUNDS; i++) {
        reduce(2000 + i);
        MPI_Bcast(in[0], 2100 + i, MPI_BYTE, 0, comm);
        MPI_Reduce(out, in[0], 2200 + i, MPI_BYTE, MPI_BOR, 0, comm);
        MPI_Scan(out, in[0], 2300 + i, MPI_BYTE, MPI_BOR, comm);
        MPI_Iallreduce(out, in[0], 2400 + i, MPI_BYTE, MPI_BOR, comm, &request);
        MPI_Wait(&request, IGNORE);
    }
#if MPI_VERSION >= 4
    /* Members may start them in different orders. */
    MPI_Request persistent[2];
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(out, in[i], 2500 + i, MPI_BYTE, MPI_BOR, comm, MPI_INFO_NULL,
                           &persistent[i]);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Start(&persistent[rank]);
        MPI_Start(&persistent[!rank]);
        MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
    }
#endif
    reduce(0);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void every(void)
{
    for (int size = 100; size < 1000; size += 100)
        one_way(size);
    both_ways(!rank);
    /* The ranks of this one are the other way round. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    rank = !rank;
    one_way(1400);
    collectives();
}

static int send_on_deletion(MPI_Comm deleted, int key, void *value, void *state)
{
    (void)deleted, (void)key, (void)value, (void)state;
    send_to(1, 501, 7);
    return MPI_SUCCESS;
}

static int reduce_on_deletion(MPI_Comm deleted, int key, void *value, void *state)
{
    (void)deleted, (void)key, (void)value, (void)state;
    reduce(2002);
    return MPI_SUCCESS;
}

static void call_inside_another(MPI_Comm_delete_attr_function *call)
{
    MPI_Comm holder;
    int key;
    MPI_Comm_dup(MPI_COMM_SELF, &holder);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call, &key, NULL);
    MPI_Comm_set_attr(holder, key, NULL);
    MPI_Comm_free(&holder);
}

static void cancel(MPI_Request *request)
{
    MPI_Cancel(request);
    MPI_Wait(request, IGNORE);
}

/* Something goes unseen or wrong on one side, and then ROUNDS messages follow from size + 10 on. */
static void trouble(int size)
{
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (rank == 1 && (size == 200 || size == 300))
        post(0, 0, 7, requests);
    if (rank == 1 && size == 300)
        post(1, 0, 7, requests);
    if (rank == 1 && (size == 200 || size == 300))
        cancel(requests);
    MPI_Barrier(comm);
    if (rank == 0 && size == 100) {
        MPI_Pcontrol(0);
        send_to(1, size, 7);
        MPI_Pcontrol(1);
    } else if (rank == 0 && size == 400) {
        MPI_Send(out, -1, MPI_BYTE, 1, 7, comm);
    } else if (rank == 0 && size == 500) {
        call_inside_another(send_on_deletion);
    } else if (rank == 0 && size == 600) { /* which the settings leave out */
        MPI_Ssend(out, size, MPI_BYTE, 1, 7, comm);
    } else if (rank == 0 && size == 300) {
        send_to(1, size, 7);
    } else if (rank == 1 && size == 300) {
        MPI_Wait(&requests[1], IGNORE);
    } else if (rank == 1 && size != 200 && size != 400) {
        receive(0, 7);
    }
    for (int i = 0; i < ROUNDS; i++) {
        if (rank == 0)
            send_to(1, size + 10 + i, 7);
        else
            receive(0, 7);
    }
}

static void troubles(void)
{
    for (int size = 100; size <= 600; size += 100)
        trouble(size);
    MPI_Pcontrol(rank);
    reduce(2000);
    MPI_Pcontrol(1);
    reduce(2001);
    if (rank == 0)
        call_inside_another(reduce_on_deletion);
    else
        reduce(2002);
    reduce(2003);
    MPI_Comm_dup(comm, &comm); /* which has one name on both, though they saw different calls */
    reduce(2004);
    if (rank == 0)
        MPI_Bcast(in[0], 2100, MPI_BYTE, 2, comm);
    reduce(2101);
    reduce(2102);
}

static void die(int number)
{
    (void)number;
    raise(SIGKILL);
}

/* Of CPU time, so that a busy machine makes no difference. */
static void die_after(long microseconds)
{
    signal(SIGPROF, die);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void hang(const char *call)
{
    MPI_Request request;
    int is_done = false;
    reduce(10);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Sendrecv(out, 1 + i, MPI_BYTE, !rank, 7, in[0], MOST_BYTES, MPI_BYTE, !rank, 7, comm,
                     IGNORE);
    if (rank == 1)
        pause();
    die_after(150000);
    if (strcmp(call, "MPI_Recv") == 0)
        receive(1, 7);
    if (strcmp(call, "MPI_Ssend") == 0)
        MPI_Ssend(out, 1, MPI_BYTE, 1, 7, comm);
    if (strcmp(call, "MPI_Allreduce") == 0)
        reduce(11);
    post(0, 1, 7, &request);
    while (strcmp(call, "MPI_Test") == 0)
        MPI_Test(&request, &is_done, IGNORE);
    MPI_Wait(&request, IGNORE);
}

static unsigned below(unsigned limit)
{
    return (unsigned)random() % limit;
}

/* Posts, polls, probes and cancels at random. The first two tags share a bucket. */
static void shuffle_once(int *size)
{
    static const int choices[] = {0, 31, 5, MPI_ANY_TAG};
    MPI_Request requests[MOST_PENDING], sent;
    MPI_Message message;
    bool is_wild = below(2), cancels = !below(3);
    bool is_cancelled[MOST_PENDING] = {false}; /* Open MPI crashes at a second time */
    for (int i = 0; i < MOST_PENDING; i++)
        requests[i] = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int step = 0; step < 40; step++) {
        int place = (int)below(MOST_PENDING), is_found = false, tag = choices[below(3 + is_wild)];
        int peer = is_wild && !below(3) ? MPI_ANY_SOURCE : 0;
        unsigned action = below(12);
        if (action < 3) {
            MPI_Ibsend(out, ++*size, MPI_BYTE, 0, choices[below(3)], comm, &sent);
            MPI_Request_free(&sent);
        } else if (action < 6 && requests[place] == MPI_REQUEST_NULL) {
            post(place, peer, tag, requests);
            is_cancelled[place] = false;
        } else if (action < 9) {
            MPI_Test(&requests[place], &is_found, IGNORE);
        } else if (action == 9) {
            MPI_Iprobe(peer, tag, comm, &is_found, IGNORE);
        } else if (action == 10) {
            MPI_Improbe(peer, tag, comm, &is_found, &message, IGNORE);
            if (is_found)
                MPI_Mrecv(in[MOST_PENDING], MOST_BYTES, MPI_BYTE, &message, IGNORE);
        } else if (cancels && requests[place] != MPI_REQUEST_NULL && !is_cancelled[place]) {
            is_cancelled[place] = true;
            MPI_Cancel(&requests[place]);
        }
    }
    for (int i = 0, is_done; i < MOST_PENDING; i++) {
        MPI_Test(&requests[i], &is_done, IGNORE);
        if (!is_done && !is_cancelled[i])
            MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], IGNORE);
    }
    for (int is_left = true; is_left;) {
        MPI_Iprobe(0, MPI_ANY_TAG, comm, &is_left, IGNORE);
        if (is_left)
            receive(0, MPI_ANY_TAG);
    }
    MPI_Comm_free(&comm);
}

static void shuffle(unsigned seed)
{
    static char buffer[1 << 22];
    MPI_Buffer_attach(buffer, sizeof buffer);
    srandom(seed);
    for (int size = 0; size < 200;)
        shuffle_once(&size);
}

static void swap(int place, int bytes, int tag)
{
    MPI_Request request;
    MPI_Isend(out, bytes, MPI_BYTE, 0, tag, comm, &request);
    MPI_Recv(in[place], MOST_BYTES, MPI_BYTE, 0, tag, comm, IGNORE);
    MPI_Wait(&request, IGNORE);
}

/* Sizes below 10,000 have a tag for each thread; the others share one. */
static void *swap_often(void *argument)
{
    int own = *(const int *)argument;
    for (int i = own; i < 3000; i += THREADS) {
        swap(own, 1 + i, 1 + own);
        swap(own, 10000 + i, 0);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t started[THREADS];
    static int numbers[THREADS] = {0, 1, 2};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&started[i], NULL, swap_often, &numbers[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void tags(long lifetime_us)
{
    for (int i = 1; i < 30000 || lifetime_us; i++) {
        swap(0, i % MOST_BYTES, i % 30000);
        if (i == 1000)
            die_after(lifetime_us);
    }
}

/* Far more channels than a rank has room for, each used twice, and a busy one among them. */
static void comms(void)
{
    static MPI_Comm all[40];
    for (int i = 0, size = 0; i < 80; i++) {
        if (i < 40)
            MPI_Comm_dup(MPI_COMM_WORLD, &all[i]);
        for (int tag = 0; tag < 31; tag++, size++) {
            comm = all[i % 40];
            swap(0, 1 + size, tag);
            comm = MPI_COMM_WORLD;
            swap(0, 10000 + size, 0);
        }
    }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    int level = strcmp(scene, "threads") == 0 || getenv("THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE
                                                                           : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(comm = MPI_COMM_WORLD, &rank);
    if (strcmp(scene, "every") == 0)
        every();
    if (strcmp(scene, "troubles") == 0)
        troubles();
    if (strcmp(scene, "hang") == 0)
        hang(argv[2]);
    if (strcmp(scene, "shuffle") == 0)
        shuffle((unsigned)strtoul(argv[2], NULL, 10));
    if (strcmp(scene, "threads") == 0)
        threads();
    if (strcmp(scene, "comms") == 0)
        comms();
    if (strcmp(scene, "tags") == 0)
        tags(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    return MPI_Finalize();
}
