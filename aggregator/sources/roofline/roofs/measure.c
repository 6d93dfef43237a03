/* A process on each CPU runs each kernel while the others do. The trials of a kernel lie apart in
 * time, and the best counts, so that a disturbance costs one at most. */
#include "sources/roofline/roofs/roofs.h"

#include "journal/ticks.h"
#include "sources/roofline/roofs/kernels.h"
#include "sources/roofline/roofs/topology.h"
#include "util/alloc.h"
#include "util/child.h"
#include "util/files.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_ROUNDS = 10,
    TRIAL_NS = 8000000,
    DRAM_TRIAL_NS = 30000000,
    LAST_ROUND_BEGINS_NS = 2000000000,
    TURNS_AT_A_TIME = 4096,
    BYTES_AT_A_TIME = 4 << 20, /* between two looks at the clock */
    HUGE_PAGE = 2 << 20,
};

struct crew {
    const struct kernels *kernels;
    const struct cpu_mask *cpus;
    int64_t memory_bytes, began_ns;
    /* The rest is shared. */
    struct {
        int64_t arrivals, rounds;
        int64_t rates[MOST_ROUNDS][ROOF_COUNT][MEMORY_KERNELS]; /* sums over the CPUs */
    } * board;
};

struct worker {
    struct crew *crew;
    int64_t meetings;
    char *buffer;
    size_t bytes[MEMORY_ROOFS], next_in_dram;
};

static void meet(struct worker *w)
{
    int64_t *arrivals = &w->crew->board->arrivals, all = ++w->meetings * w->crew->cpus->count;
    __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(arrivals, __ATOMIC_SEQ_CST) < all)
        continue;
}

static double work_a_while(struct worker *w, enum roof roof, int variant)
{
    const struct kernels *kernels = w->crew->kernels;
    if (roof >= MEMORY_ROOFS)
        return kernels->compute[roof - MEMORY_ROOFS](TURNS_AT_A_TIME);
    size_t bytes = w->bytes[roof];
    if (roof != ROOF_DRAM || bytes < BYTES_AT_A_TIME)
        return kernels->memory[variant](w->buffer, bytes, BYTES_AT_A_TIME / bytes + 1);
    if (w->next_in_dram + BYTES_AT_A_TIME > bytes)
        w->next_in_dram = 0;
    w->next_in_dram += BYTES_AT_A_TIME;
    return kernels->memory[variant](w->buffer + w->next_in_dram - BYTES_AT_A_TIME, BYTES_AT_A_TIME,
                                    1);
}

static double try_kernel(struct worker *w, enum roof roof, int variant)
{
    bool has_it = roof < MEMORY_ROOFS ? w->bytes[roof] != 0
                                      : w->crew->kernels->compute[roof - MEMORY_ROOFS] != NULL;
    meet(w);
    if (!has_it)
        return 0;
    work_a_while(w, roof, variant); /* fills the cache, and wakes the vector units */
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC), took_ns;
    double done = 0;
    do
        done += work_a_while(w, roof, variant);
    while ((took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns) <
           (roof == ROOF_DRAM ? DRAM_TRIAL_NS : TRIAL_NS));
    return done / (double)took_ns * 1e9;
}

static bool prepare(struct worker *w, int cpu)
{
    struct cpu_mask own = {0};
    cpu_mask_set(&own, cpu);
    if (sched_setaffinity(0, sizeof own.bits, (const cpu_set_t *)own.bits) < 0)
        return false;
    topology_working_sets(cpu, w->crew->cpus, w->crew->memory_bytes, w->bytes);
    size_t most = 0;
    for (int level = 0; level < MEMORY_ROOFS; level++)
        most = w->bytes[level] > most ? w->bytes[level] : most;
    if (posix_memalign((void **)&w->buffer, HUGE_PAGE, most) != 0)
        return false;
    madvise(w->buffer, most, MADV_HUGEPAGE);
    memset(w->buffer, 1, most);
    return true;
}

static int work(struct crew *crew, int cpu, bool leads)
{
    struct worker w = {crew};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm((unsigned)MOST_MEASURING_S + 2);
    if (!prepare(&w, cpu))
        return EXIT_FAILURE;
    for (int64_t round = 0; round < __atomic_load_n(&crew->board->rounds, __ATOMIC_SEQ_CST);
         round++) {
        if (leads && clock_ns(CLOCK_MONOTONIC) - crew->began_ns > LAST_ROUND_BEGINS_NS)
            __atomic_store_n(&crew->board->rounds, round + 1, __ATOMIC_SEQ_CST);
        for (int roof = 0; roof < ROOF_COUNT; roof++)
            for (int variant = 0; variant < (roof < MEMORY_ROOFS ? MEMORY_KERNELS : 1); variant++)
                __atomic_add_fetch(&crew->board->rates[round][roof][variant],
                                   (int64_t)try_kernel(&w, roof, variant), __ATOMIC_RELAXED);
    }
    return EXIT_SUCCESS;
}

/* In a child, whose end is that of any workers that are left. Writes nothing if one fails. */
static void lead(FILE *out, void *context)
{
    struct crew *crew = context;
    crew->board =
        mmap(NULL, sizeof *crew->board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (crew->board == MAP_FAILED)
        return;
    crew->board->rounds = MOST_ROUNDS;
    signal(SIGCHLD, SIG_DFL);
    for (int cpu = 0, started = 0; cpu < MOST_CPUS; cpu++) {
        if (!cpu_mask_has(crew->cpus, cpu))
            continue;
        pid_t worker = fork();
        if (worker == 0)
            _exit(work(crew, cpu, !started));
        if (worker < 0)
            return;
        started++;
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return;
    double rates[ROOF_COUNT] = {0};
    for (int round = 0; round < MOST_ROUNDS; round++)
        for (int roof = 0; roof < ROOF_COUNT; roof++)
            for (int variant = 0; variant < MEMORY_KERNELS; variant++)
                rates[roof] = fmax(rates[roof], (double)crew->board->rates[round][roof][variant]);
    fwrite(rates, sizeof rates, 1, out);
}

static const struct kernels *kernels_named(const char *name)
{
    const struct kernels *const *at = kernels_of_cpu();
    while (*at && strcasecmp((*at)->instructions, name) != 0)
        at++;
    return *at;
}

int roofs_init(struct roofs *roofs, int64_t cores, const char *instructions, struct error *error)
{
    const struct kernels *kernels = instructions ? kernels_named(instructions) : *kernels_of_cpu();
    if (!kernels) {
        struct names known = {0};
        for (const struct kernels *const *at = kernels_of_cpu(); *at; at++)
            names_add(&known, xstrdup((*at)->instructions));
        char *list = names_join(&known, ", ");
        error_set(error, "this CPU has no kernels called \"%s\"; it has %s", instructions, list);
        free(list);
        names_destroy(&known);
        return -1;
    }
    *roofs = (struct roofs){.cores = cores};
    char *model = topology_cpu_model();
    snprintf(roofs->cpu, sizeof roofs->cpu, "%s", model);
    snprintf(roofs->instructions, sizeof roofs->instructions, "%s", kernels->instructions);
    free(model);
    return 0;
}

int roofs_measure(struct roofs *roofs, const struct cpu_mask *cpus, int64_t memory_bytes,
                  struct error *error)
{
    struct crew crew = {kernels_named(roofs->instructions), cpus, memory_bytes,
                        clock_ns(CLOCK_MONOTONIC)};
    size_t size = 0;
    char *answer =
        answer_from_child(lead, &crew, crew.began_ns + (int64_t)(MOST_MEASURING_S * 1e9), &size);
    if (!answer)
        return fail(error, "it took too long, as other work had the cores");
    int result = 0;
    if (size == sizeof roofs->rates)
        memcpy(roofs->rates, answer, size);
    else
        result = fail(error, "the system refused it the cores, a process or memory");
    free(answer);
    return result;
}
