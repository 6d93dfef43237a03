/* Times the PMIx client calls that wire a job up, and takes the rank's identity from them. */
#include "core/loader/binding.h"
#include "core/tree/tree.h"

typedef uintptr_t word;
typedef int pmix_function(word, word, word, word, word, word);

enum {
    PMIX_SUCCESS = 0,
    MOST_PENDING = 256
};

/* pmix_proc_t, which the PMIx standard's ABI fixes. */
struct pmix_proc {
    char name_space[256];
    uint32_t rank;
};

/* Name; position of the callback, which its data follows, or 0; whether that is given a value.
 * No call has more than six arguments, so all travel in registers and one signature serves. */
#define PMIX_CALLS(CALL)       \
    CALL(Init, 0, false)       \
    CALL(Finalize, 0, false)   \
    CALL(Put, 0, false)        \
    CALL(Commit, 0, false)     \
    CALL(Get, 0, false)        \
    CALL(Get_nb, 5, true)      \
    CALL(Fence, 0, false)      \
    CALL(Fence_nb, 5, false)   \
    CALL(Connect, 0, false)    \
    CALL(Connect_nb, 5, false) \
    CALL(Disconnect, 0, false) \
    CALL(Disconnect_nb, 5, false)

#define ID(name, ...) CALL_##name,
enum call_id {
    PMIX_CALLS(ID) CALL_COUNT
};

#define DESCRIPTION(name, callback, yields_value) {"PMIx_" #name, callback, yields_value},
static const struct {
    char name[22];
    uint8_t callback;
    bool yields_value;
} calls[] = {PMIX_CALLS(DESCRIPTION)};

static void *originals[CALL_COUNT];

/* Servers and tools make some of these calls too, but never PMIx_Init. */
static bool is_client;
static __thread bool inside_pmix;

/* A non-blocking call that awaits its callback. */
static struct pending {
    bool taken;
    word callback, data;
    struct journal_node *node;
    int64_t began;
} pending_calls[MOST_PENDING];

static int invoke(enum call_id id, const word *arg)
{
    return ((pmix_function *)originals[id])(arg[1], arg[2], arg[3], arg[4], arg[5], arg[6]);
}

static struct pending *take_pending(void)
{
    for (size_t i = 0; i < MOST_PENDING; i++)
        if (!__atomic_test_and_set(&pending_calls[i].taken, __ATOMIC_ACQUIRE))
            return &pending_calls[i];
    return NULL;
}

/* Books the call's time and frees its slot. Returns what the slot held. */
static struct pending finish_pending(struct pending *pending)
{
    struct pending finished = *pending;
    __atomic_clear(&pending->taken, __ATOMIC_RELEASE);
    tree_add_detached(finished.node, finished.began);
    return finished;
}

static void on_done(int status, void *pending)
{
    struct pending call = finish_pending(pending);
    ((void (*)(int, word))call.callback)(status, call.data);
}

static void on_value(int status, void *value, void *pending)
{
    struct pending call = finish_pending(pending);
    ((void (*)(int, void *, word))call.callback)(status, value, call.data);
}

static int run_to_callback(enum call_id id, word *arg, struct journal_node *node)
{
    node->calls++;
    word *callback = &arg[calls[id].callback];
    struct pending *pending = *callback ? take_pending() : NULL;
    if (!pending) {
        process_note_gap(GAP_PMIX_UNTIMED, calls[id].name);
        return invoke(id, arg);
    }
    pending->callback = callback[0];
    pending->data = callback[1];
    pending->node = node;
    pending->began = process_now();
    callback[0] = calls[id].yields_value ? (word)on_value : (word)on_done;
    callback[1] = (word)pending;

    int status = invoke(id, arg);
    if (status != PMIX_SUCCESS) /* it failed, or is done already: no callback follows */
        finish_pending(pending);
    return status;
}

static int run_blocking(enum call_id id, const word *arg, struct thread *thread, uint32_t node)
{
    uint32_t caller = thread->current;
    tree_enter(thread, node);
    int status = invoke(id, arg);
    if (tree_unwind_to(thread, node)) {
        int64_t now = tree_close(thread_node(thread, node));
        tree_move_to(thread, caller);
        stretch_ends(thread, node, NULL, now);
    }
    return status;
}

static void adopt_identity(const struct pmix_proc *self)
{
    struct journal_header *header = process_journal();
    if (!header || !self || self->rank > INT32_MAX)
        return;
    copy_text(header->identity.pmix_namespace, sizeof header->identity.pmix_namespace,
              self->name_space);
    header->identity.rank = (int32_t)self->rank;
}

static int intercept(enum call_id id, word *arg)
{
    is_client |= id == CALL_Init;
    struct thread *thread =
        is_client && !inside_pmix && !process_is_paused() ? thread_self() : NULL;
    uint32_t node = thread ? tree_find_constant(thread, calls[id].name, NODE_PMIX, NULL) : 0;
    if (!node)
        return invoke(id, arg);

    inside_pmix = true;
    int status = calls[id].callback ? run_to_callback(id, arg, thread_node(thread, node))
                                    : run_blocking(id, arg, thread, node);
    inside_pmix = false;
    if (id == CALL_Init && status == PMIX_SUCCESS)
        adopt_identity((const struct pmix_proc *)arg[1]);
    return status;
}

#define WRAPPER(name, ...)                                                       \
    static int wrap_##name(word a1, word a2, word a3, word a4, word a5, word a6) \
    {                                                                            \
        return intercept(CALL_##name, (word[]){0, a1, a2, a3, a4, a5, a6});      \
    }
PMIX_CALLS(WRAPPER)

static void redirect(const struct elf_object *library, enum call_id id, pmix_function *wrapper)
{
    originals[id] = NULL;
    binding_redirect(library, calls[id].name, (void *)wrapper, &originals[id]);
}

static void attach(const struct elf_object *library, const struct elf_object *program)
{
    (void)program;
#define REDIRECT(name, ...) redirect(library, CALL_##name, wrap_##name);
    PMIX_CALLS(REDIRECT)
}

static struct binding binding = {
    .markers = {"PMIx_Init", "PMIx_Get_version"}, .prefixes = {"PMIx", "PMIx"}, .attach = attach};

const struct source_hooks pmix_hooks = {.features = FEATURE_MPI, .bindings = {&binding}};
