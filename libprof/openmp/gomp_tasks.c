#include "openmp/gomp_tasks.h"

#include "openmp/team.h"

enum {
    MOST_BODIES = 256
};

static gomp_task *bodies[MOST_BODIES];

static __attribute__((noinline)) void run(void *data, unsigned slot)
{
    /* At a region's last barrier the thread has left it, but a region in the task is nested. */
    bool is_in_team = team_work.member != NULL, was_busy = team_set_busy(true);
    team_work.level += is_in_team;
    bodies[slot](data);
    team_work.level -= is_in_team;
    team_set_busy(was_busy);
}

/* clang-format off */
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define SLOTS(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
#define RUNNER(slot) static void run_##slot(void *data) { run(data, slot); }
#define CASE(slot) case slot: return run_##slot;
/* clang-format on */

SLOTS(RUNNER)

/* Not a table, which every process would pay to relocate. */
static gomp_task *runner_of(unsigned slot)
{
    switch (slot) {
        SLOTS(CASE)
    default:
        return NULL;
    }
}

gomp_task *gomp_timed_task(gomp_task *body)
{
    unsigned first = (unsigned)hash_word((uintptr_t)body);
    for (unsigned tries = 0; tries < MOST_BODIES; tries++) {
        unsigned slot = (first + tries) % MOST_BODIES;
        gomp_task *holder = __atomic_load_n(&bodies[slot], __ATOMIC_RELAXED);
        if (!holder && __atomic_compare_exchange_n(&bodies[slot], &holder, body, false,
                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            holder = body;
        if (holder == body)
            return runner_of(slot);
    }
    process_note_gap(GAP_TASK_UNTIMED, NULL);
    return body;
}
