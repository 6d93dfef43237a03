#include "gpu/cuda/clients.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum holder {
    NOBODY,
    CHANGING, /* the module is starting, or giving way */
    MODULE,
    PROGRAM,
};

enum {
    /* The module may need the loader's lock, and the client may be holding it. */
    MOST_PAUSES = 10000,
    PAUSE_NS = 1000000,
};

static enum holder holder;
static void (*module_gives_way)(void);
static __thread bool is_the_module;

static bool change_holder(enum holder from, enum holder to)
{
    return __atomic_compare_exchange_n(&holder, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

bool clients_lend_cupti(void (*start)(void), void (*give_way)(void))
{
    if (!change_holder(NOBODY, CHANGING))
        return false;
    module_gives_way = give_way;
    is_the_module = true;
    start();
    is_the_module = false;
    change_holder(CHANGING, MODULE);
    return true;
}

static bool try_to_take(void)
{
    if (change_holder(MODULE, CHANGING)) {
        module_gives_way();
        change_holder(CHANGING, PROGRAM);
    }
    change_holder(NOBODY, PROGRAM);
    return __atomic_load_n(&holder, __ATOMIC_ACQUIRE) == PROGRAM;
}

static void take_for_program(void)
{
    int saved_errno = errno;
    for (int pauses = 0; !is_the_module && !try_to_take() && pauses < MOST_PAUSES; pauses++)
        syscall(SYS_nanosleep, &(struct timespec){0, PAUSE_NS}, NULL);
    errno = saved_errno;
}

/* Kineto began with the first until August 2026, and since then begins with the clock. None has
 * more than four arguments. */
#define STARTING_CALLS(X, copy)                \
    X(Subscribe, copy)                         \
    X(Subscribe_v2, copy)                      \
    X(ActivityRegisterTimestampCallback, copy) \
    X(ActivityRegisterCallbacks, copy)         \
    X(ActivityEnable, copy)                    \
    X(Finalize, copy)

/* A process may have a CUPTI of each major release. A wrapper knows its library only by being a
 * function of its own. */
#define DEFINE_WRAPPER(name, copy)                               \
    static int (*original_##name##copy)(long, long, long, long); \
    static int wrap_##name##copy(long a, long b, long c, long d) \
    {                                                            \
        take_for_program();                                      \
        return original_##name##copy(a, b, c, d);                \
    }
#define REDIRECT(name, copy)                                            \
    original_##name##copy = NULL;                                       \
    binding_redirect(library, "cupti" #name, (void *)wrap_##name##copy, \
                     (void **)&original_##name##copy);
#define DEFINE_COPY(copy)                                       \
    STARTING_CALLS(DEFINE_WRAPPER, copy)                        \
    static void attach_##copy(const struct elf_object *library) \
    {                                                           \
        STARTING_CALLS(REDIRECT, copy)                          \
    }
DEFINE_COPY(0)
DEFINE_COPY(1)
DEFINE_COPY(2)
DEFINE_COPY(3)
_Static_assert(BINDING_MOST_COPIES == 4, "each copy has wrappers");

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)program;
    unsigned copy = binding_copy_of(&cupti_binding, library);
    (copy == 0 ? attach_0 : copy == 1 ? attach_1 : copy == 2 ? attach_2 : attach_3)(library);
}

struct binding cupti_binding = {.markers = {"cuptiSubscribe", "cuptiActivityRegisterCallbacks"},
                                .prefixes = {"cupt", "cupt"},
                                .attach = attach,
                                .further_copies = BINDING_MOST_COPIES - 1,
                                .records_nothing = true};
