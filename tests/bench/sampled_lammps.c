/* What sampling adds to LAMMPS. Runs differ by more than that, so short stretches of one run take
 * turns with the sampler's signal blocked and not. Usage: sampled_lammps LIBRARY INPUT */
#include "journal/ticks.h"

#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUNDS = 150
};

static void *(*command)(void *lammps, const char *text);

/* Only a raw call blocks the sampler's signal, 33. Neighbours are listed every 20 steps. */
static double time_stretch(void *lammps, int how)
{
    unsigned long mask = 1UL << (33 - 1);
    syscall(SYS_rt_sigprocmask, how, &mask, NULL, sizeof mask);
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    command(lammps, "run 20 pre no post no");
    return (double)(clock_ns(CLOCK_MONOTONIC) - start);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return 1;
    void *(*open_lammps)(int, char **, void **) = dlsym(library, "lammps_open_no_mpi");
    void (*read_file)(void *, const char *) = dlsym(library, "lammps_file");
    command = dlsym(library, "lammps_command");
    void *lammps = open_lammps(5, (char *[]){"lmp", "-log", "none", "-screen", "none", NULL}, NULL);
    read_file(lammps, argv[2]);
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double bare = time_stretch(lammps, SIG_BLOCK), sampled = time_stretch(lammps, SIG_UNBLOCK);
        sampled += time_stretch(lammps, SIG_UNBLOCK);
        ratios[round] = sampled / (bare + time_stretch(lammps, SIG_BLOCK));
    }
    qsort(ratios, ROUNDS, sizeof *ratios, compare);
    printf("RESULT ratio %f\n", ratios[ROUNDS / 2]);
    return MPI_Finalize();
}
