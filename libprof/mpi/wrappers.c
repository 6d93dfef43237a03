#include "mpi/wrappers.h"

#include "mpi/abi.h"
#include "mpi/collectives.h"
#include "mpi/polls/polls.h"
#include "mpi/send_receive.h"
#include "mpi/waits/traced.h"

#include <string.h>

/* Names are arrays and no pointers, so loading this library into `true` relocates nothing here. */
const struct mpi_call mpi_calls[MPI_CALL_COUNT] = {
#define NAMED_CALL(call, arguments, handler, ...) \
    {.name = #call, .index = INDEX_##call, .argc = (arguments), __VA_ARGS__},
#include "mpi/calls.def"
#undef NAMED_CALL
};

void *mpi_originals[MPI_CALL_COUNT];

#define PARAMETERS_0 void
#define PARAMETERS_1 word a1
#define PARAMETERS_2 PARAMETERS_1, word a2
#define PARAMETERS_3 PARAMETERS_2, word a3
#define PARAMETERS_4 PARAMETERS_3, word a4
#define PARAMETERS_5 PARAMETERS_4, word a5
#define PARAMETERS_6 PARAMETERS_5, word a6
#define PARAMETERS_7 PARAMETERS_6, word a7
#define PARAMETERS_8 PARAMETERS_7, word a8
#define PARAMETERS_9 PARAMETERS_8, word a9
#define PARAMETERS_10 PARAMETERS_9, word a10
#define PARAMETERS_11 PARAMETERS_10, word a11
#define PARAMETERS_12 PARAMETERS_11, word a12
#define PARAMETERS_13 PARAMETERS_12, word a13

#define WORDS_0 0
#define WORDS_1 WORDS_0, a1
#define WORDS_2 WORDS_1, a2
#define WORDS_3 WORDS_2, a3
#define WORDS_4 WORDS_3, a4
#define WORDS_5 WORDS_4, a5
#define WORDS_6 WORDS_5, a6
#define WORDS_7 WORDS_6, a7
#define WORDS_8 WORDS_7, a8
#define WORDS_9 WORDS_8, a9
#define WORDS_10 WORDS_9, a10
#define WORDS_11 WORDS_10, a11
#define WORDS_12 WORDS_11, a12
#define WORDS_13 WORDS_12, a13

/* Each of these has its own copy of its handler. Others share one, since every rank has all of the
 * library's code in its memory. */
#define IS_COMMON(index)                                                                     \
    ((index) == INDEX_MPI_Send || (index) == INDEX_MPI_Isend || (index) == INDEX_MPI_Recv || \
     (index) == INDEX_MPI_Irecv || (index) == INDEX_MPI_Allreduce)

static __attribute__((noinline)) int handle(const struct mpi_call *call, word *arg,
                                            mpi_handler *handler)
{
    return traced_wants(call, arg) ? traced_call(call, arg, handler) : handler(call, arg);
}

/* Polls see to the trace themselves. */
#define NAMED_CALL(name, argc, handler, ...)                                            \
    static int wrap_##name(PARAMETERS_##argc)                                           \
    {                                                                                   \
        WRAPPER_WORDS(1 + WORDS_PASSED(argc)) words = {WRAPPER_ORIGIN, {WORDS_##argc}}; \
        const struct mpi_call *call = &mpi_calls[INDEX_##name];                         \
        if (call->class == CALL_POLL ||                                                 \
            (IS_COMMON(INDEX_##name) && !traced_wants(call, words.arg)))                \
            return handler(call, words.arg);                                            \
        return handle(call, words.arg, handler);                                        \
    }
#include "mpi/calls.def"
#undef NAMED_CALL

/* One wrapper serves both spellings: Fortran bindings and other tools call the PMPI_ one. */
static __attribute__((noinline)) void redirect(const struct elf_object *library, size_t index,
                                               void *wrapper)
{
    char name[1 + sizeof mpi_calls[index].name] = "P";
    memcpy(name + 1, mpi_calls[index].name, sizeof mpi_calls[index].name);
    mpi_originals[index] = NULL;
    binding_redirect(library, name, wrapper, &mpi_originals[index]);
    binding_redirect(library, name + 1, wrapper, &mpi_originals[index]);
}

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    abi_detect(library, program);
#define NAMED_CALL(name, ...) redirect(library, INDEX_##name, (void *)wrap_##name);
#include "mpi/calls.def"
#undef NAMED_CALL
}

/* A serial stub has no profiling interface, and so is left alone. */
struct binding mpi_binding = {
    .markers = {"PMPI_Init", "PMPI_Comm_rank"}, .prefixes = {"MPI_", "PMPI"}, .attach = attach};
