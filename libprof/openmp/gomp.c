#include "openmp/gomp.h"

#include "openmp/gomp_tasks.h"
#include "openmp/team.h"

#include <string.h>

/* Arguments and results travel as machine words. Reading more than were passed does no harm. */
typedef uintptr_t word;
typedef word function(word, word, word, word, word, word, word, word, word, word, word);
#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define OTHER_ARGUMENTS c, d, e, f, g, h, i, j, k

/* A region and a task each take their body first, and then its data. */
#define CALLS(CALL, copy)                                                 \
    CALL(GOMP_parallel, run_plain_region, copy)                           \
    CALL(GOMP_parallel_sections, run_region, copy)                        \
    CALL(GOMP_parallel_loop_static, run_region, copy)                     \
    CALL(GOMP_parallel_loop_dynamic, run_region, copy)                    \
    CALL(GOMP_parallel_loop_guided, run_region, copy)                     \
    CALL(GOMP_parallel_loop_runtime, run_region, copy)                    \
    CALL(GOMP_parallel_loop_nonmonotonic_dynamic, run_region, copy)       \
    CALL(GOMP_parallel_loop_nonmonotonic_guided, run_region, copy)        \
    CALL(GOMP_parallel_loop_nonmonotonic_runtime, run_region, copy)       \
    CALL(GOMP_parallel_loop_maybe_nonmonotonic_runtime, run_region, copy) \
    CALL(GOMP_parallel_reductions, run_reducing_region, copy)             \
    CALL(GOMP_barrier, wait_in, copy)                                     \
    CALL(GOMP_barrier_cancel, wait_in, copy)                              \
    CALL(GOMP_loop_end, wait_in, copy)                                    \
    CALL(GOMP_loop_end_cancel, wait_in, copy)                             \
    CALL(GOMP_sections_end, wait_in, copy)                                \
    CALL(GOMP_sections_end_cancel, wait_in, copy)                         \
    CALL(GOMP_single_copy_start, wait_in, copy)                           \
    CALL(GOMP_single_copy_end, wait_in, copy)                             \
    CALL(GOMP_taskwait, wait_in, copy)                                    \
    CALL(GOMP_taskwait_depend, wait_in, copy)                             \
    CALL(GOMP_taskgroup_end, wait_in, copy)                               \
    CALL(GOMP_task, add_task, copy)                                       \
    CALL(GOMP_taskloop, run_task_loop, copy)                              \
    CALL(GOMP_taskloop_ull, run_task_loop, copy)

/* Python's wheels each bring a libgomp of their own. */
static struct library {
    int (*thread_number)(void), (*thread_count)(void);
#define MEMBER(name, ...) function *name;
    CALLS(MEMBER, 0)
} libraries[BINDING_MOST_COPIES];

struct call {
    function *original;
    void (*run_body)(void *team);
    const void *caller;
};

/* Returns what to give the runtime as the region's data, or NULL to leave the call alone. */
static __attribute__((noinline)) struct team *begin(const void *caller, word body, word data,
                                                    struct team *spare)
{
    struct team *team = team_begin((const void *)body, caller);
    /* One that is left out has no node to tell its recursive visits apart. */
    if (team && !team->has_node)
        team = memcpy(spare, team, sizeof *team);
    if (team && ((word)team->body != body || (word)team->data != data)) {
        team->body = (void (*)(void *))body;
        team->data = (void *)data;
    }
    return team;
}

static inline __attribute__((always_inline)) word run_team(const struct call *call,
                                                           bool shows_first_word, PARAMETERS)
{
    struct team spare, *team = begin(call->caller, a, b, &spare);
    if (team && shows_first_word)
        team->first_word = *(void **)b;
    word result =
        call->original(team ? (word)call->run_body : a, team ? (word)team : b, OTHER_ARGUMENTS);
    if (team)
        team_end(team);
    return result;
}

/* Compilers use this one for nearly every region, and it has four arguments. */
static inline word run_plain_region(const struct call *call, PARAMETERS)
{
    (void)e, (void)f, (void)g, (void)h, (void)i, (void)j, (void)k;
    return run_team(call, false, a, b, c, d, 0, 0, 0, 0, 0, 0, 0);
}

static __attribute__((noinline)) word run_region(const struct call *call, PARAMETERS)
{
    return run_team(call, false, a, b, OTHER_ARGUMENTS);
}

static __attribute__((noinline)) word run_reducing_region(const struct call *call, PARAMETERS)
{
    return run_team(call, true, a, b, OTHER_ARGUMENTS);
}

static __attribute__((noinline)) word wait_in(const struct call *call, PARAMETERS)
{
    bool was_busy = team_set_busy(false);
    word result = call->original(a, b, OTHER_ARGUMENTS);
    team_set_busy(was_busy);
    return result;
}

static __attribute__((noinline)) word add_task(const struct call *call, PARAMETERS)
{
    return call->original((word)gomp_timed_task((gomp_task *)a), b, OTHER_ARGUMENTS);
}

static word run_task_loop(const struct call *call, PARAMETERS)
{
    return wait_in(call, (word)gomp_timed_task((gomp_task *)a), b, OTHER_ARGUMENTS);
}

static void run_body(const struct library *library, struct team *team)
{
    bool has_joined =
        team_join(team, (unsigned)library->thread_number(), (unsigned)library->thread_count());
    team->body(team->data);
    if (has_joined)
        team_leave();
}

/* A wrapper knows its library only by being a function of its own. */
#define WRAPPER(name, handler, copy)                                     \
    static word name##_##copy(PARAMETERS)                                \
    {                                                                    \
        const struct call call = {libraries[copy].name, run_body_##copy, \
                                  __builtin_return_address(0)};          \
        return handler(&call, a, b, OTHER_ARGUMENTS);                    \
    }
#define REDIRECT(name, handler, copy) \
    binding_redirect(object, #name, (void *)name##_##copy, (void **)&libraries[copy].name);
#define COPY(copy)                                             \
    static void run_body_##copy(void *team)                    \
    {                                                          \
        run_body(&libraries[copy], team);                      \
    }                                                          \
    CALLS(WRAPPER, copy)                                       \
    static void attach_##copy(const struct elf_object *object) \
    {                                                          \
        CALLS(REDIRECT, copy)                                  \
    }
COPY(0)
COPY(1)
COPY(2)
COPY(3)
_Static_assert(BINDING_MOST_COPIES == 4, "each copy has wrappers");

static void attach(const struct elf_object *object, const struct elf_object *program)
{
    (void)program;
    unsigned copy = binding_copy_of(&gomp_binding, object);
    libraries[copy] = (struct library){elf_address(object, "omp_get_thread_num"),
                                       elf_address(object, "omp_get_num_threads")};
    if (libraries[copy].thread_number && libraries[copy].thread_count)
        (copy == 0 ? attach_0 : copy == 1 ? attach_1 : copy == 2 ? attach_2 : attach_3)(object);
}

/* LLVM's runtime has the first marker too, and tells of its regions through OMPT. */
struct binding gomp_binding = {.markers = {"GOMP_parallel", "GOMP_PLUGIN_malloc"},
                               .prefixes = {"GOMP", "GOMP"},
                               .attach = attach,
                               .further_copies = BINDING_MOST_COPIES - 1,
                               .gap = GAP_TOOL_ASIDE};
