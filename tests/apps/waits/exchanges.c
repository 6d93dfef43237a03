/* usage: exchanges SCENE...
 * Two ranks make exchanges of every kind, each scene in a region of its name. Within a scene, no
 * two messages have the same size, so sizes show whether a send has been given the right receive.
 */
#include <jobprof.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROOM = 1 << 17,
    THREADS = 3,
    ROUNDS = 40,
};

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, other;
static char out[ROOM], in[4][ROOM];

static void send(int bytes, int tag)
{
    MPI_Send(out, bytes, MPI_BYTE, other, tag, WORLD);
}

static void receive(int tag)
{
    MPI_Recv(in[0], ROOM, MPI_BYTE, other, tag, WORLD, NO_STATUS);
}

/* Rank 0 sends, and rank 1 receives. */
static void pass(int bytes, int tag)
{
    if (rank == 0)
        send(bytes, tag);
    else
        receive(tag);
}

static void blocking(void)
{
    pass(1, 7);
    pass(2, 7);
    if (rank == 0)
        MPI_Ssend(out, 3, MPI_BYTE, 1, 8, WORLD);
    else
        receive(8);
    MPI_Sendrecv(out, 4 + rank, MPI_BYTE, other, 9, in[0], ROOM, MPI_BYTE, other, 9, WORLD,
                 NO_STATUS);
    MPI_Sendrecv(out, 6, MPI_BYTE, rank ? MPI_PROC_NULL : 1, 7, in[0], ROOM, MPI_BYTE,
                 rank ? 0 : MPI_PROC_NULL, 7, WORLD, NO_STATUS);
    MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 7, WORLD);
}

/* The small sends are complete at once, and so share one handle. */
static void nonblocking(void)
{
    MPI_Request requests[4];
    for (int i = 0; i < 4; i++) {
        if (rank == 0)
            MPI_Isend(out, i < 3 ? 1 + i : ROOM, MPI_BYTE, 1, 10, WORLD, &requests[i]);
        else
            MPI_Irecv(in[i], ROOM, MPI_BYTE, 0, 10, WORLD, &requests[i]);
    }
    int index;
    if (rank == 0) {
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        return;
    }
    MPI_Wait(&requests[3], NO_STATUS);
    MPI_Waitany(1, &requests[2], &index, NO_STATUS);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void polling(void)
{
    MPI_Request request;
    if (rank == 0) {
        receive(11);
        send(2, 11);
        return;
    }
    MPI_Irecv(in[0], ROOM, MPI_BYTE, 0, 11, WORLD, &request);
    for (int done = 0, polls = 0; !done; polls++) {
        MPI_Test(&request, &done, NO_STATUS);
        if (polls == 100)
            send(1, 11);
        else if (polls > 100)
            usleep(100);
    }
}

/* The wildcards are posted first, and so take the first messages, though they are completed last.
 */
static void wildcards(void)
{
    if (rank == 0) {
        for (int i = 1; i <= 4; i++)
            send(i, 12);
        return;
    }
    MPI_Request requests[2];
    MPI_Irecv(in[1], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 12, WORLD, &requests[0]);
    MPI_Irecv(in[2], ROOM, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &requests[1]);
    receive(12);
    MPI_Recv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, NO_STATUS);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Send_init(out, 1 + rank, MPI_BYTE, other, 13, WORLD, &requests[0]);
    MPI_Recv_init(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 13, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Open MPI sets no status in a request that has never been started. */
static void inactive(void)
{
    MPI_Request requests[4];
    for (int i = 0; i < 4; i += 2) {
        MPI_Send_init(out, 1 + rank, MPI_BYTE, other, 18, WORLD, &requests[i]);
        MPI_Recv_init(in[i], ROOM, MPI_BYTE, other, 18, WORLD, &requests[i + 1]);
    }
    MPI_Startall(2, requests);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

static int pass_on_deletion(MPI_Comm deleted, int key, void *request, void *state)
{
    (void)deleted, (void)key, (void)state;
    if (!request) {
        pass(2, 33 + rank);
        return MPI_SUCCESS;
    }
    MPI_Start(request);
    return MPI_Wait(request, NO_STATUS);
}

static void pass_inside_a_call(MPI_Request *persistent)
{
    MPI_Comm holder;
    int key;
    MPI_Comm_dup(MPI_COMM_SELF, &holder);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pass_on_deletion, &key, NULL);
    MPI_Comm_set_attr(holder, key, persistent);
    MPI_Comm_free(&holder);
}

/* The second message is sent inside another call with tag 33, received so with 34, and started so
 * with 36. */
static void nested(void)
{
    MPI_Request request;
    for (int tag = 33; tag <= 35; tag++) {
        pass(1, tag);
        if (tag == 33 + rank)
            pass_inside_a_call(NULL);
        else
            pass(2, tag);
        pass(3, tag);
        MPI_Sendrecv_replace(in[0], 4, MPI_BYTE, other, 37, other, 37, WORLD, NO_STATUS);
    }
    MPI_Send_init(out, 2, MPI_BYTE, other, 36, WORLD, &request);
    if (rank == 0)
        pass_inside_a_call(&request);
    else
        receive(36);
    pass(3, 36);
    MPI_Request_free(&request);
}

static void probes(void)
{
    if (rank == 0) {
        for (int i = 1; i <= 4; i++)
            send(i, 14);
        return;
    }
    MPI_Message first, second;
    MPI_Request request;
    MPI_Probe(MPI_ANY_SOURCE, 14, WORLD, NO_STATUS);
    receive(14);
    MPI_Mprobe(0, MPI_ANY_TAG, WORLD, &first, NO_STATUS);
    for (int found = 0; !found; usleep(50))
        MPI_Improbe(0, 14, WORLD, &found, &second, NO_STATUS);
    receive(14);
    MPI_Imrecv(in[1], ROOM, MPI_BYTE, &second, &request);
    MPI_Mrecv(in[2], ROOM, MPI_BYTE, &first, NO_STATUS);
    MPI_Wait(&request, NO_STATUS);
}

static void cancel_receive(int tag)
{
    MPI_Request request;
    MPI_Irecv(in[0], ROOM, MPI_BYTE, other, tag, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, NO_STATUS);
}

static void mishaps(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 1)
        cancel_receive(15);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(out, -1, MPI_BYTE, 1, 15, WORLD);
        send(20, 15);
        MPI_Isend(out, 2, MPI_BYTE, 1, 15, WORLD, &request);
        MPI_Request_free(&request);
    } else {
        MPI_Recv(in[0], 1, MPI_BYTE, 0, 15, WORLD, NO_STATUS);
        receive(15);
    }
    pass(3, 15);
}

static void collectives(void)
{
    int counts[] = {1, 2}, places[] = {0, 1};
    MPI_Request request;
    MPI_Comm reversed, ring;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Bcast(out, 5, MPI_BYTE, 0, reversed);
    MPI_Allreduce(out, in[0], 3, MPI_INT, MPI_SUM, reversed);
    MPI_Gatherv(out, counts[rank], MPI_BYTE, in[0], counts, places, MPI_BYTE, 0, WORLD);
    MPI_Ibarrier(reversed, &request);
    MPI_Wait(&request, NO_STATUS);
    if (rank == 0)
        MPI_Send(out, 1, MPI_BYTE, 0, 16, reversed);
    else
        MPI_Recv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 16, reversed, NO_STATUS);
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &ring);
    MPI_Neighbor_allgather(out, 1, MPI_BYTE, in[0], 1, MPI_BYTE, ring);
    MPI_Comm_free(&ring);
    MPI_Comm_free(&reversed);
}

static void between_groups(void)
{
    MPI_Comm between;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, other, 99, &between);
    MPI_Bcast(out, 5, MPI_BYTE, rank ? MPI_ROOT : 0, between);
    MPI_Sendrecv(out, 1 + rank, MPI_BYTE, 0, 17, in[0], ROOM, MPI_BYTE, 0, 17, between, NO_STATUS);
    MPI_Comm_free(&between);
}

static void *converse(void *argument)
{
    int thread = *(int *)argument, tag = 20 + thread;
    jobprof_begin("thread");
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in[thread], ROOM, MPI_BYTE, other, tag, WORLD, &requests[0]);
        MPI_Isend(out, (i * THREADS + thread) * 2 + rank, MPI_BYTE, other, tag, WORLD,
                  &requests[1]);
        for (int done = 0; !done; usleep(50))
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    }
    jobprof_end("thread");
    return NULL;
}

static void *complete(void *request)
{
    MPI_Wait(request, NO_STATUS);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&ids[i], NULL, converse, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
    MPI_Request request;
    MPI_Irecv(in[0], ROOM, MPI_BYTE, other, 19, WORLD, &request);
    pthread_create(&ids[0], NULL, complete, &request);
    send(1000 + rank, 19);
    pthread_join(ids[0], NULL);
}

static void *receive_into(void *buffer)
{
    MPI_Recv(buffer, ROOM, MPI_BYTE, other, 0, WORLD, NO_STATUS);
    return NULL;
}

/* Threads wait on one channel at once, and then one has it to itself. */
static void sharing(void)
{
    for (int threads = THREADS, bytes = 1; threads > 0; threads--) {
        pthread_t ids[THREADS];
        for (int i = 0; i < threads; i++)
            pthread_create(&ids[i], NULL, receive_into, in[i]);
        usleep(30000);
        for (int i = 0; i < threads; i++)
            send(bytes++, 0);
        for (int i = 0; i < threads; i++)
            pthread_join(ids[i], NULL);
    }
}

/* The ranks pause for different messages. */
static void pauses(void)
{
    for (int i = 0; i < 10000; i++) {
        if (i == 2 + rank || i == 9996 + rank)
            MPI_Pcontrol(i > 5000);
        if (i == 5000 && rank == 1)
            cancel_receive(30);
        if (i == 5000)
            MPI_Barrier(WORLD);
        if (i == 6000 && rank == 1)
            MPI_Recv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, NO_STATUS);
        else
            pass(i % 200, 30);
    }
}

static void many(void)
{
    for (int i = 0; i < 20000; i++)
        pass(i % 200, 31);
}

/* More calls than a trace has room for. */
static void flood(void)
{
    for (int i = 0; i < 200000; i++) {
        MPI_Request request;
        MPI_Irecv(in[0], ROOM, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, NO_STATUS);
    }
}

static void die(int number)
{
    (void)number;
    raise(SIGKILL);
}

/* Rank 0 waits for one message that has come and one that never will; rank 1 for a barrier. */
static void killed(void)
{
    MPI_Request requests[2];
    if (rank == 1)
        send(1, 32);
    MPI_Barrier(WORLD);
    signal(SIGTERM, SIG_IGN);
    signal(SIGALRM, die);
    alarm(1);
    if (rank == 1)
        MPI_Barrier(WORLD);
    MPI_Irecv(in[0], ROOM, MPI_BYTE, 1, 32, WORLD, &requests[0]);
    MPI_Irecv(in[1], ROOM, MPI_BYTE, 1, 32, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        {"blocking", blocking},   {"nonblocking", nonblocking}, {"polling", polling},
        {"wildcards", wildcards}, {"persistent", persistent},   {"probes", probes},
        {"mishaps", mishaps},     {"collectives", collectives}, {"groups", between_groups},
        {"threads", threads},     {"pauses", pauses},           {"many", many},
        {"killed", killed},       {"inactive", inactive},       {"nested", nested},
        {"flood", flood},         {"sharing", sharing}};
    int wanted = strcmp(argv[argc - 1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int given;
    MPI_Init_thread(&argc, &argv, wanted, &given);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    for (int i = 1; i < argc; i++) {
        for (size_t k = 0; k < sizeof scenes / sizeof *scenes; k++) {
            if (strcmp(argv[i], scenes[k].name) != 0)
                continue;
            jobprof_begin(scenes[k].name);
            scenes[k].run();
            jobprof_end(scenes[k].name);
        }
    }
    return MPI_Finalize();
}
