/* The tool for OMPT, the standard interface that LLVM's, Intel's and AMD's runtimes offer. The
 * declarations are those of OpenMP 5.0, so the build needs no omp-tools.h. */
#include "core/loader/elf_object.h"
#include "openmp/team.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

enum {
    EVENT_PARALLEL_BEGIN = 3,
    EVENT_PARALLEL_END = 4,
    EVENT_TASK_SCHEDULE = 6,
    EVENT_IMPLICIT_TASK = 7,
    EVENT_SYNC_REGION_WAIT = 16,
    SCOPE_BEGIN = 1,
    SET_ALWAYS = 5,
    TASK_IS_INITIAL = 1,
};

/* What a task's word holds. */
enum {
    TASK_HAS_JOINED = 1,
    TASK_IS_WAITING = 2,
};

typedef union {
    uint64_t flags;
    struct team *team;
} tool_data;

typedef void *lookup_function(const char *name);

struct tool {
    int (*initialize)(lookup_function *lookup, int initial_device, tool_data *data);
    void (*finalize)(tool_data *data);
    tool_data data;
};

/* The runtime's code, unless that is part of the program. */
static uintptr_t runtime_start, runtime_size;

static void on_parallel_begin(tool_data *task, const void *frame, tool_data *parallel,
                              unsigned threads, int flags, const void *caller)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    /* The runtime has teams of its own, which live as long as it does. */
    bool is_programs = caller && (uintptr_t)caller - runtime_start >= runtime_size;
    parallel->team = is_programs ? team_begin(NULL, caller) : NULL;
}

static void on_parallel_end(tool_data *parallel, tool_data *task, int flags, const void *caller)
{
    (void)task, (void)flags, (void)caller;
    if (parallel && parallel->team)
        team_end(parallel->team);
}

static void on_implicit_task(int scope, tool_data *parallel, tool_data *task, unsigned threads,
                             unsigned number, int flags)
{
    if (!task || (flags & TASK_IS_INITIAL))
        return;
    if (scope == SCOPE_BEGIN) {
        bool has_joined = parallel && parallel->team && team_join(parallel->team, number, threads);
        task->flags = has_joined ? TASK_HAS_JOINED : 0;
    } else if ((task->flags & TASK_HAS_JOINED) && team_work.level) {
        team_leave();
    }
}

/* A worker hears of the end of a region's last barrier only when the next region starts, and then
 * with no `parallel`. */
static void on_wait(int kind, int scope, tool_data *parallel, tool_data *task, const void *caller)
{
    (void)kind, (void)caller;
    if (!task || !team_work.level || (scope != SCOPE_BEGIN && !parallel))
        return;
    task->flags = (task->flags & TASK_HAS_JOINED) | (scope == SCOPE_BEGIN ? TASK_IS_WAITING : 0);
    team_set_busy(scope != SCOPE_BEGIN);
}

static void on_task_switch(tool_data *prior, int status, tool_data *next)
{
    (void)prior, (void)status;
    if (next && team_work.level)
        team_set_busy(!(next->flags & TASK_IS_WAITING));
}

static int initialize(lookup_function *lookup, int initial_device, tool_data *data)
{
    (void)initial_device, (void)data;
    struct elf_object runtime;
    if (elf_open_at(&runtime, (void *)lookup) && *runtime.path) {
        const Elf64_Phdr *code = elf_segment_at(&runtime, (uintptr_t)lookup);
        runtime_start = runtime.base + code->p_vaddr;
        runtime_size = code->p_memsz;
    }
    int (*set)(int event, void *callback) = lookup("ompt_set_callback");
    if (!set || set(EVENT_PARALLEL_BEGIN, (void *)on_parallel_begin) != SET_ALWAYS ||
        set(EVENT_PARALLEL_END, (void *)on_parallel_end) != SET_ALWAYS ||
        set(EVENT_IMPLICIT_TASK, (void *)on_implicit_task) != SET_ALWAYS) {
        process_note_gap(GAP_TOOL_ASIDE, "the OpenMP runtime does not tell of every region");
        return 0;
    }
    if (set(EVENT_SYNC_REGION_WAIT, (void *)on_wait) != SET_ALWAYS)
        process_note_gap(GAP_TOOL_ASIDE, "the OpenMP runtime does not tell of every wait");
    set(EVENT_TASK_SCHEDULE, (void *)on_task_switch);
    return 1;
}

static void finalize(tool_data *data)
{
    (void)data;
}

/* A runtime takes one tool, and the user's comes first. LLVM's own for ThreadSanitizer is one. */
static bool is_wanted_by_another(void)
{
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    return (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init");
}

__attribute__((visibility("default"))) struct tool *ompt_start_tool(unsigned version,
                                                                    const char *runtime)
{
    static struct tool ours;
    int saved_errno = errno;
    __typeof__(&ompt_start_tool) next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct tool *tool = next ? next(version, runtime) : NULL;
    process_start();
    bool is_wanted = process.features & (FEATURE_REGIONS | FEATURE_SAMPLE);
    if (is_wanted && (tool || is_wanted_by_another())) {
        if (process_journal())
            process_note_gap(GAP_TOOL_ASIDE, "OpenMP has been given another tool");
    } else if (is_wanted) {
        ours = (struct tool){initialize, finalize};
        tool = &ours;
    }
    (void)dlsym(RTLD_DEFAULT,
                "dlsym"); /* a failed look-up is not for the program's dlerror to find */
    errno = saved_errno;
    return tool;
}
