/* ticker LEDGER ROUNDS: enters regions, and with WITH_MPI calls MPI, and counts each call before
 * and after in a shared file, which outlives a kill. It ends early once the ledger says so. */
#include <fcntl.h>
#include <jobprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    PARTS = 12,
    LONGEST_LIFE_S = 120,
};

/* The ledger has one for each rank. */
struct entry {
    int64_t stop, pid, job, regions_begun, regions_entered, calls_begun, calls_done;
};

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static volatile struct entry *open_ledger(const char *path, size_t *ranks)
{
    int fd = open(path, O_RDWR);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    struct entry *ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ledger == MAP_FAILED) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    *ranks = size / sizeof *ledger;
    return ledger;
}

static void begin(volatile struct entry *entry, const char *name)
{
    entry->regions_begun++;
    jobprof_begin(name);
    entry->regions_entered++;
}

static int agree_to_stop(volatile struct entry *entry)
{
    int stop = entry->stop != 0;
#ifdef WITH_MPI
    entry->calls_begun++;
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    entry->calls_done++;
#endif
    return stop;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    alarm(LONGEST_LIFE_S);
    long rank = number_in("SLURM_PROCID") + number_in("OMPI_COMM_WORLD_RANK");
    size_t ranks;
    volatile struct entry *ledger = open_ledger(argv[1], &ranks), *entry = ledger + rank;
    entry->job = number_in("SLURM_JOB_ID");
    entry->pid = getpid();
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif

    /* A region of its own keeps each rank's counts apart in a merge. */
    char own[32], part[32];
    snprintf(own, sizeof own, "rank %ld", rank);
    begin(entry, own);
#ifdef WITH_MPI
    /* Over TCP, Open MPI 4.1 can crash a rank that gets a message while it is still in MPI_Init. */
    for (size_t other = 0; other < ranks; other++)
        while (!ledger[other].regions_entered)
            usleep(1000);
#endif
    for (long left = strtol(argv[2], NULL, 10); left > 0 && !agree_to_stop(entry); left--) {
        for (int i = 0; i < 20 * PARTS; i++) {
            snprintf(part, sizeof part, "part %d", i % PARTS);
            begin(entry, part);
            jobprof_end(part);
        }
    }
    jobprof_end(own);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
