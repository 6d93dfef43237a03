/* These run in every process, before any constructor, and under any libc. */
#include "io/exports.h"

#include "core/confinement.h"
#include "core/lifecycle/raw_forks.h"
#include "core/next.h"
#include "io/calls.h"

#include <string.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))

/* A library may have a function of its own by one of these names, such as `double
 * truncate(double)`. So a wrapper passes on more arguments than libc's function has, and untouched.
 */
#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, double u, double v, double w, double x
#define ARGUMENTS a, b, c, d, e, f, u, v, w, x
typedef word any_function(PARAMETERS);
typedef word system_call_function(word, word, word, word, word, word, word);

enum {
#define CALL(name, ...) INDEX_##name,
#include "io/calls.def"
#undef CALL
    INDEX_syscall,
    INDEX_prctl,
    FUNCTION_COUNT
};

/* Arrays and no pointers, which every process would pay to relocate. */
static const char names[FUNCTION_COUNT][20] = {
#define CALL(name, ...) #name,
#include "io/calls.def"
#undef CALL
    "syscall", "prctl"};

static const struct io_call calls[] = {
#define CALL(name, shown, handler, ...) IO_CALL(shown, __VA_ARGS__),
#include "io/calls.def"
#undef CALL
};

/* Each is found at its first call. The top bit marks one that has only the name in common. */
static intptr_t originals[FUNCTION_COUNT];

static void *address_in(intptr_t original)
{
    return (void *)(original & INTPTR_MAX);
}

static __attribute__((noinline)) intptr_t find_original(unsigned index)
{
    struct next next = next_find(names[index]);
    intptr_t original = (intptr_t)next.address | (next.is_foreign ? INTPTR_MIN : 0);
    __atomic_store_n(&originals[index], original, __ATOMIC_RELAXED);
    return original;
}

static inline intptr_t original_of(unsigned index)
{
    intptr_t original = __atomic_load_n(&originals[index], __ATOMIC_RELAXED);
    return __builtin_expect(original != 0, 1) ? original : find_original(index);
}

/* The linker's name for where this library begins. Its code ends before _DYNAMIC. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

/* jobprof's own calls come here too. */
static inline bool is_recorded(intptr_t original, const char *caller)
{
    return original > 0 && process.features & FEATURE_IO &&
           ((uintptr_t)caller < (uintptr_t)__ehdr_start ||
            (uintptr_t)caller >= (uintptr_t)_DYNAMIC);
}

static io_handler *handler_of(unsigned index)
{
    switch (index) {
#define CALL(name, shown, handler, ...) \
    case INDEX_##name:                  \
        return handler;
#include "io/calls.def"
#undef CALL
    default:
        __builtin_unreachable();
    }
}

static inline io_brief_handler *brief_handler_of(unsigned index)
{
    uint8_t brief = calls[index].brief;
    return brief == BRIEF_READ    ? io_read_briefly
           : brief == BRIEF_WRITE ? io_write_briefly
           : brief == BRIEF_OPEN  ? io_open_briefly
                                  : io_close_briefly;
}

/* The integer registers are all taken. With these two in floating-point ones, a wrapper is a jump
 * and a few bytes. */
union in_register {
    double real;
    uintptr_t bits;
};

static __attribute__((noinline)) word dispatch(PARAMETERS, double which, double caller)
{
    unsigned index = (unsigned)(union in_register){which}.bits;
    intptr_t original = original_of(index);
    if (!is_recorded(original, (const char *)(union in_register){caller}.bits))
        return ((any_function *)address_in(original))(ARGUMENTS);
    return handler_of(index)(
        &(struct io_request){&calls[index], (io_function *)original, {0, a, b, c, d, e, f}});
}

static inline __attribute__((always_inline)) word wrap(PARAMETERS, unsigned index,
                                                       const char *caller)
{
    intptr_t original =
        calls[index].brief ? __atomic_load_n(&originals[index], __ATOMIC_RELAXED) : 0;
    if (is_recorded(original, caller))
        return brief_handler_of(index)(a, b, c, d, &calls[index], (io_function *)original);
    return dispatch(ARGUMENTS, (union in_register){.bits = index}.real,
                    (union in_register){.bits = (uintptr_t)caller}.real);
}

#define CALL(name, ...)                                                    \
    EXPORTED word wrap_##name(PARAMETERS) __asm__(#name);                  \
    word wrap_##name(PARAMETERS)                                           \
    {                                                                      \
        return wrap(ARGUMENTS, INDEX_##name, __builtin_return_address(0)); \
    }
#include "io/calls.def"
#undef CALL

/* What is read or written this way goes unseen, but descriptors that are closed must not. */
EXPORTED word wrap_syscall(word number, word a, word b, word c, word d, word e,
                           word f) __asm__("syscall");
word wrap_syscall(word number, word a, word b, word c, word d, word e, word f)
{
    intptr_t original = original_of(INDEX_syscall);
    if (is_recorded(original, __builtin_return_address(0)))
        io_note_system_call(number, a, b);
    if (number == SYS_seccomp)
        confinement_before_seccomp(a, b, c);
    else if (number == SYS_prctl)
        confinement_before_prctl(a, b, c);
    system_call_function *real = address_in(original);
    if (raw_fork_is_made_by(number, a, b))
        return raw_fork_returns(real(number, a, b, c, d, e, f));
    return real(number, a, b, c, d, e, f);
}

EXPORTED word wrap_prctl(word option, word a, word b, word c, word d, word e) __asm__("prctl");
word wrap_prctl(word option, word a, word b, word c, word d, word e)
{
    confinement_before_prctl(option, a, b);
    return ((io_function *)address_in(original_of(INDEX_prctl)))(option, a, b, c, d, e);
}

void *io_wrapper_for(const char *name)
{
    unsigned index = process.features & FEATURE_IO ? 0 : FUNCTION_COUNT;
    while (index < FUNCTION_COUNT && (*name != *names[index] || strcmp(name, names[index]) != 0))
        index++;
    switch (index) {
#define CALL(name, ...) \
    case INDEX_##name:  \
        return (void *)wrap_##name;
#include "io/calls.def"
#undef CALL
    case INDEX_syscall:
        return (void *)wrap_syscall;
    case INDEX_prctl:
        return (void *)wrap_prctl;
    default:
        return NULL;
    }
}
