/* An MPI program with the trouble that its argument names, or with none. It computes until the
 * clock says that its time is up, so that a busy machine changes few times. STRETCH in the
 * environment multiplies them all.
 *
 * Each rank prints what its own clock saw: its rank, when MPI_Init and MPI_Finalize began and
 * ended, how long it was busy with its work or its batches of calls, the number of batches, and how
 * long it had no CPU while it computed. */
#include <fcntl.h>
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define RUN_S 1.2

enum {
    BATCH = 1000,
    TURNS = 8,
};

static int rank, size;
static const char *argument;
static double stretch = 1, busy_s, starved_s;
static long batches;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compute_a_little(void)
{
    volatile double sum = 0;
    for (int i = 0; i < 10000; i++)
        sum += i;
}

static void add_busy_time(double begin, clock_t cpu_begin)
{
    double spent_s = now() - begin;
    busy_s += spent_s;
    starved_s += spent_s - (double)(clock() - cpu_begin) / CLOCKS_PER_SEC;
}

static void work(const char *region, double seconds)
{
    jobprof_begin(region);
    double begin = now();
    clock_t cpu_begin = clock();
    while (now() - begin < seconds * stretch)
        compute_a_little();
    add_busy_time(begin, cpu_begin);
    jobprof_end(region);
}

static void sum(void)
{
    double value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* With naps between its polls, so that more ranks than CPUs can wait while two compute. */
static void meet_quietly(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        usleep(2000);
}

static void swap(void)
{
    double value = 1;
    MPI_Sendrecv_replace(&value, 1, MPI_DOUBLE, rank ^ 1, 0, rank ^ 1, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

/* All ranks get the first one's answer. */
static int has_time_left(double start)
{
    int goes_on = now() - start < RUN_S * stretch;
    MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return goes_on;
}

static void balanced(void)
{
    work("solve", RUN_S);
}

static void last_rank_is_slow(void)
{
    work("prepare", 0.1);
    work("solve", rank == size - 1 ? 1.5 : 0.1);
    if (size == 2)
        swap();
    else
        meet_quietly();
}

static void second_half_is_slow(void)
{
    work("solve", rank < size / 2 ? 0.2 : 1.6);
    meet_quietly();
}

static void master_only_waits(void)
{
    if (rank)
        work("solve", RUN_S);
    meet_quietly();
}

static void last_rank_serves(void)
{
    if (rank < size - 1)
        work("solve", RUN_S);
    meet_quietly();
}

static void first_rank_sleeps(void)
{
    work("solve", 0.2);
    double begin = now();
    if (rank == 0)
        usleep((useconds_t)(RUN_S * stretch * 1e6));
    busy_s += now() - begin;
}

static void write_for(double seconds)
{
    static char block[1 << 20];
    double begin = now();
    int fd = open("state.dat", O_WRONLY | O_CREAT, 0600);
    while (now() - begin < seconds * stretch)
        if (pwrite(fd, block, sizeof block, 0) < 0)
            abort();
    close(fd);
    busy_s += now() - begin;
}

static void first_rank_writes(void)
{
    work("solve", 0.2);
    if (rank == 0)
        write_for(RUN_S);
}

static void turns_at_writing(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % size == rank)
            write_for(RUN_S / TURNS);
        sum();
    }
}

static void take_turns(void (*meet)(void))
{
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % size == rank)
            work("chemistry", RUN_S * 2 / 3 / TURNS);
        work("solve", RUN_S / 3 / TURNS);
        jobprof_begin("meet");
        meet();
        jobprof_end("meet");
    }
}

static void turns_at_a_collective(void)
{
    take_turns(sum);
}

static void turns_at_a_message(void)
{
    take_turns(swap);
}

static void token_ring(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % size == rank) {
            work("solve", RUN_S / TURNS);
            MPI_Send(NULL, 0, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD);
        } else if ((turn + 1) % size == rank) {
            MPI_Recv(NULL, 0, MPI_BYTE, turn % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void large_messages(void)
{
    static char out[8 << 20], in[sizeof out];
    for (double start = now(); has_time_left(start); batches++) {
        double begin = now();
        clock_t cpu_begin = clock();
        MPI_Sendrecv(out, sizeof out, MPI_BYTE, rank ^ 1, 0, in, sizeof in, MPI_BYTE, rank ^ 1, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        add_busy_time(begin, cpu_begin);
    }
}

static void send_batches(int each)
{
    static double out[BATCH], in[BATCH];
    static MPI_Request requests[2 * BATCH];
    for (double start = now(); has_time_left(start); batches++) {
        double begin = now();
        clock_t cpu_begin = clock();
        int count = 0;
        for (int i = 0; i < BATCH; i += each) {
            MPI_Irecv(in + i, each, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD, &requests[count++]);
            MPI_Isend(out + i, each, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD, &requests[count++]);
        }
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        add_busy_time(begin, cpu_begin);
    }
}

static void tiny_messages(void)
{
    send_batches(1);
}

static void packed_messages(void)
{
    send_batches(BATCH);
}

static void write_file(int again_and_again)
{
    MPI_File file;
    double value = 1, start = now();
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    do {
        double begin = now();
        for (int i = 0; i < (again_and_again ? 20 * BATCH : 1); i++)
            MPI_File_write_at(file, (MPI_Offset)rank << 20, &value, 1, MPI_DOUBLE,
                              MPI_STATUS_IGNORE);
        busy_s += again_and_again ? now() - begin : 0;
    } while (again_and_again && has_time_left(start));
    MPI_File_close(&file);
}

static void many_writes(void)
{
    write_file(1);
}

static void one_write(void)
{
    write_file(0);
    balanced();
}

static void spin(void)
{
    for (clock_t start = clock(); (double)(clock() - start) < RUN_S * stretch / 2 * CLOCKS_PER_SEC;)
        compute_a_little();
}

/* Until the process has as many MiB as the second argument says. */
static void fill_memory(void)
{
    for (long pages = 0; pages * getpagesize() < strtol(argument, NULL, 10) << 20;) {
        char line[128] = "", *resident;
        FILE *file = fopen("/proc/self/statm", "r");
        if (!file || !fgets(line, sizeof line, file) || !(resident = strchr(line, ' ')) ||
            mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                 -1, 0) == MAP_FAILED)
            abort();
        fclose(file);
        pages = strtol(resident, NULL, 10);
    }
    balanced();
}

static void nothing(void)
{
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
#define MODE(name) {#name, name}
        MODE(balanced),
        MODE(last_rank_is_slow),
        MODE(second_half_is_slow),
        MODE(master_only_waits),
        MODE(last_rank_serves),
        MODE(first_rank_sleeps),
        MODE(first_rank_writes),
        MODE(turns_at_a_collective),
        MODE(turns_at_a_message),
        MODE(turns_at_writing),
        MODE(token_ring),
        MODE(large_messages),
        MODE(tiny_messages),
        MODE(packed_messages),
        MODE(many_writes),
        MODE(one_write),
        MODE(spin),
        MODE(fill_memory),
        MODE(nothing),
        {"late_start", nothing},
    };
    size_t mode = 0, count = sizeof modes / sizeof *modes;
    while (argc > 1 && mode < count && strcmp(modes[mode].name, argv[1]) != 0)
        mode++;
    if (argc < 2 || mode == count)
        return 2;
    argument = argv[argc - 1];
    const char *factor = getenv("STRETCH");
    if (factor)
        stretch = strtod(factor, NULL);
    const char *pmix_rank = getenv("PMIX_RANK");
    if (strcmp(argv[1], "late_start") == 0 && pmix_rank && strcmp(pmix_rank, "1") == 0)
        sleep((unsigned)(3 * stretch));

    double init_begin = now();
    MPI_Init(&argc, &argv);
    double init_end = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    modes[mode].run();
    sum();
    double finalize_begin = now();
    int status = MPI_Finalize();
    printf("%d %f %f %f %f %f %ld %f\n", rank, init_begin, init_end, finalize_begin, now(), busy_s,
           batches, starved_s);
    return status;
}
