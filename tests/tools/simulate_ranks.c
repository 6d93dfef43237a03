/* Writes the files of a traced step that tests/unit/waits/simulated.h makes up. It prints a line
 * for each rank: its true waiting in nanoseconds, and its number of events.
 *
 * usage: simulate_ranks DIR RANKS STEPS mixed|stencil [PER_NODE]
 *
 * `mixed` has every kind of exchange. `stencil` exchanges halos, and reduces in every fourth step.
 * With PER_NODE, the nodes' clocks are seconds apart. */
#include "../unit/waits/simulated.h"

#include <inttypes.h>

static void stencil(struct simulation *sim, int steps)
{
    uint64_t seed = 1;
    for (int step = 0; step < steps; step++) {
        for (int rank = 0; rank < sim->size; rank++)
            sim_work(sim, rank, "solve", 100 * US + sim_random(&seed, 50000));
        sim_halo(sim);
        if (step % 4 == 3)
            sim_collective(sim, "MPI_Allreduce", NOT_KNOWN);
    }
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc < 5 || number(argv[2]) < 3 || (argc > 5 && number(argv[5]) < 1))
        return EXIT_FAILURE;
    struct simulation *sim = sim_create(number(argv[2]));
    if (strcmp(argv[4], "mixed") == 0)
        sim_random_script(sim, 1, number(argv[3]));
    else
        stencil(sim, number(argv[3]));
    for (int rank = 0; rank < sim->size; rank++) {
        struct sim_rank *own = &sim->ranks[rank];
        own->node = argc > 5 ? rank / number(argv[5]) : 0;
        own->shift_ns = own->node % 3 * (3000 * MS + own->node * US);
        printf("%" PRId64 " %zu\n", sim_total_wait_ns(sim, rank), own->events.count);
    }
    free(sim_write(sim, argv[1]));
    sim_destroy(sim);
    return EXIT_SUCCESS;
}
