#include "annotations/roctx.h"

#include "annotations/ranges.h"
#include "core/map.h"
#include "core/process.h"

/* A process may hold both librocprofiler-sdk-roctx and libroctx64, and a wheel's own copy too. */
static struct library {
    int (*push)(const char *name);
    int (*pop)(void);
    uint64_t (*start)(const char *name);
    void (*stop)(uint64_t id);
    void (*mark)(const char *name);
    struct map ids; /* its id plus one -> ours; under the process's lock */
} libraries[BINDING_MOST_COPIES];

/* Adds nothing to names, but keeps the stack apart from NVTX's. */
static const char domain[] = "";

/* One library may hand a call on to another. */
static __thread unsigned calls_in_progress;

static int push(const struct library *library, const char *name)
{
    calls_in_progress++;
    int level = library->push(name);
    if (!--calls_in_progress)
        ranges_push(domain, name);
    return level;
}

static int pop(const struct library *library)
{
    if (!calls_in_progress++)
        ranges_pop(domain);
    int level = library->pop();
    calls_in_progress--;
    return level;
}

static uint64_t start(struct library *library, const char *name)
{
    calls_in_progress++;
    uint64_t id = library->start(name);
    if (--calls_in_progress)
        return id;
    uint64_t ours = ranges_start(domain, name), *entry = NULL;
    if (process_lock()) {
        if ((entry = map_put(&library->ids, id + 1)))
            *entry = ours;
        process_unlock();
    }
    if (!entry) {
        ranges_end(ours);
        process_note_gap(GAP_REGION_DROPPED, name);
    }
    return id;
}

static void stop(struct library *library, uint64_t id)
{
    if (!calls_in_progress++ && process_lock()) {
        uint64_t *entry = map_find(&library->ids, id + 1), ours = entry ? *entry : 0;
        if (entry)
            map_remove(&library->ids, entry);
        process_unlock();
        if (ours)
            ranges_end(ours);
        else if (id)
            process_note_gap(GAP_STRAY_END, "the end of a range");
    }
    library->stop(id);
    calls_in_progress--;
}

static void mark(const struct library *library, const char *name)
{
    if (!calls_in_progress++)
        ranges_mark(domain, name);
    library->mark(name);
    calls_in_progress--;
}

/* A wrapper knows its library only by being a function of its own. */
#define WRAPPERS(copy)                             \
    static int push_##copy(const char *name)       \
    {                                              \
        return push(&libraries[copy], name);       \
    }                                              \
    static int pop_##copy(void)                    \
    {                                              \
        return pop(&libraries[copy]);              \
    }                                              \
    static uint64_t start_##copy(const char *name) \
    {                                              \
        return start(&libraries[copy], name);      \
    }                                              \
    static void stop_##copy(uint64_t id)           \
    {                                              \
        stop(&libraries[copy], id);                \
    }                                              \
    static void mark_##copy(const char *name)      \
    {                                              \
        mark(&libraries[copy], name);              \
    }
WRAPPERS(0)
WRAPPERS(1)
WRAPPERS(2)
WRAPPERS(3)
_Static_assert(BINDING_MOST_COPIES == 4, "each copy has wrappers");

/* Not a table, which every process would pay to relocate. */
#define WRAPPER(call, copy) \
    ((copy) == 0 ? call##_0 : (copy) == 1 ? call##_1 : (copy) == 2 ? call##_2 : call##_3)

static void attach(const struct elf_object *object, const struct elf_object *program)
{
    (void)program;
    unsigned copy = binding_copy_of(&roctx_binding, object);
    struct library *library = &libraries[copy];
    struct map ids = library->ids.slot_words ? library->ids : (struct map)MAP_OF(uint64_t);
    *library = (struct library){.ids = ids};
#define REDIRECT(name, call) \
    binding_redirect(object, name, (void *)WRAPPER(call, copy), (void **)&library->call)
    REDIRECT("roctxRangePushA", push);
    REDIRECT("roctxRangePop", pop);
    REDIRECT("roctxRangeStartA", start);
    REDIRECT("roctxRangeStop", stop);
    REDIRECT("roctxMarkA", mark);
}

struct binding roctx_binding = {.markers = {"roctxRangePushA", "roctxRangePop"},
                                .prefixes = {"roct", "roct"},
                                .attach = attach,
                                .further_copies = BINDING_MOST_COPIES - 1,
                                .gap = GAP_ROCTX_UNBOUND};
