#include "core/stacks/call_path.h"

#include "core/thread.h"

enum {
    /* What libc has below main, or below a thread's routine. */
    MOST_STARTING_FRAMES = 2,
    MOST_NESTED_REGIONS = 8,
};

/* One thread's part of a path. Its native frames from `first` to before `end` are shown. */
struct stretch {
    struct walker *walker;
    size_t count, first, end;
    size_t python_count, next_python;
    bool is_whole;
};

static enum module_role role_at(const struct stretch *s, size_t index)
{
    const struct module *module = s->walker->natives[index].module;
    return module ? module->role : MODULE_PLAIN;
}

static bool is_libc(enum module_role role)
{
    return role == MODULE_SYSTEM || role == MODULE_VDSO;
}

static void add_note(struct walker *walker, enum frame_note note)
{
    const struct frame_key *last = walker->key_count ? &walker->keys[walker->key_count - 1] : NULL;
    if (!last || last->kind != FRAME_NOTE || last->place != note)
        call_path_add_key(walker, (struct frame_key){FRAME_NOTE, 0, note});
}

void call_path_add_key(struct walker *walker, struct frame_key key)
{
    if (walker->key_count < MOST_FRAMES)
        walker->keys[walker->key_count++] = key;
    else
        walker->keys[MOST_FRAMES - 1] = (struct frame_key){FRAME_NOTE, 0, NOTE_PARTIAL};
}

static struct stretch walk(struct walker *walker, const struct fork_point *point)
{
    struct stretch s = {walker};
    enum step step = STEP_TAKEN;
    while (step == STEP_TAKEN && s.count < MOST_FRAMES)
        step = unwind_step(&walker->unwinder, &walker->registers, &walker->natives[s.count++]);
    s.end = s.count;
    s.is_whole = step == STEP_AT_END;
    /* Only now, as the steps may have been the first to meet the interpreter. */
    struct peeker *peeker = &walker->unwinder.peeker;
    uintptr_t top = point ? point->python_top : python_top(peeker);
    s.python_count = python_read(&walker->python, peeker, top, walker->pythons, MOST_FRAMES);
    return s;
}

/* Returns the index after the outermost frame of that role, or 0. */
static size_t past_outermost(const struct stretch *s, enum module_role role)
{
    size_t past = s->count;
    while (past && role_at(s, past - 1) != role)
        past--;
    return past;
}

static void leave_out_call(struct stretch *s, enum path_end end)
{
    const struct walker *walker = s->walker;
    s->first = end == ENDS_IN_GPU ? past_outermost(s, MODULE_GPU) : 0;
    while (end == ENDS_IN_MPI && s->first < s->count &&
           walker->natives[s->first].sp <= thread_call_frame)
        s->first++;
    uintptr_t caller_sp = s->first < s->count ? walker->natives[s->first].sp : 0;
    while (s->next_python < s->python_count && walker->pythons[s->next_python].on_stack < caller_sp)
        s->next_python++;
    /* Fortran's bindings, and mpi4py. */
    while (s->first < s->count &&
           (role_at(s, s->first) == MODULE_OWN || role_at(s, s->first) == MODULE_MPI))
        s->first++;
}

static void name_hidden_leaf(struct stretch *s)
{
    size_t above_libc = 0;
    while (above_libc + 1 < s->count && is_libc(role_at(s, above_libc)))
        above_libc++;
    if (role_at(s, above_libc) == MODULE_OPENMP) {
        add_note(s->walker, NOTE_OPENMP);
        s->first = above_libc;
    } else if (role_at(s, 0) == MODULE_OWN) {
        add_note(s->walker, NOTE_OWN);
    }
}

static void leave_out_start(struct stretch *s)
{
    if (s->end > s->first + 2 && !is_libc(role_at(s, s->end - 1)) &&
        is_libc(role_at(s, s->end - 2)))
        s->end--; /* the program's entry point */
    for (int i = 0;
         i < MOST_STARTING_FRAMES && s->end > s->first + 1 && is_libc(role_at(s, s->end - 1)); i++)
        s->end--;
}

static void add_native(struct stretch *s, size_t index)
{
    const struct native_frame *frame = &s->walker->natives[index];
    enum module_role role = role_at(s, index);
    bool is_of_python = role == MODULE_PYTHON || role == MODULE_BRIDGE;
    if (role == MODULE_OWN || role == MODULE_OPENMP || (is_of_python && s->python_count))
        return;
    if (!frame->module || role == MODULE_PYTHON) {
        add_note(s->walker, frame->module ? NOTE_PYTHON : NOTE_UNKNOWN_CODE);
        return;
    }
    uint32_t record = module_record(frame->module);
    call_path_add_key(s->walker, (struct frame_key){record ? FRAME_NATIVE : FRAME_UNFINISHED,
                                                    record, frame->place, frame->entry});
}

/* Returns whether there were any. */
static bool add_python_below(struct stretch *s, uintptr_t address)
{
    size_t first = s->next_python;
    for (;
         s->next_python < s->python_count && s->walker->pythons[s->next_python].on_stack <= address;
         s->next_python++)
        call_path_add_key(s->walker, s->walker->pythons[s->next_python].key);
    return s->next_python > first;
}

static void add_frames(struct stretch *s)
{
    for (size_t i = s->first; i < s->end; i++)
        if (i + 1 == s->count || !add_python_below(s, s->walker->natives[i + 1].sp - 1))
            add_native(s, i);
    if (!s->is_whole)
        add_note(s->walker, NOTE_PARTIAL);
    add_python_below(s, UINTPTR_MAX);
    if (s->python_count == MOST_FRAMES)
        add_note(s->walker, NOTE_PARTIAL);
}

static bool is_running(struct fork_link link)
{
    return link.point && __atomic_load_n(&link.point->visit, __ATOMIC_ACQUIRE) == link.visit;
}

static void add_stretch(struct stretch *s, bool is_of_worker)
{
    size_t past_runtime = is_of_worker && s->is_whole ? past_outermost(s, MODULE_OPENMP) : 0;
    if (past_runtime)
        s->end = past_runtime;
    else if (s->is_whole)
        leave_out_start(s);
    add_frames(s);
}

/* The other thread's frames above its region stand still for as long as that runs. */
static void add_callers_of_region(struct walker *walker, struct fork_link link)
{
    for (int depth = 0; depth < MOST_NESTED_REGIONS && is_running(link); depth++) {
        size_t count = walker->key_count;
        struct fork_link outer = link.point->outer;
        walker->registers = link.point->registers;
        struct stretch s = walk(walker, link.point);
        add_stretch(&s, is_running(outer));
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (!is_running(link))
            walker->key_count = count;
        link = outer;
    }
}

void call_path_add(struct walker *walker, enum path_end end)
{
    peek_begin(&walker->unwinder.peeker, registers_sp(&walker->registers));
    struct stretch s = walk(walker, NULL);
    if (end == ENDS_AT_LEAF)
        name_hidden_leaf(&s);
    else if (end != ENDS_IN_WRAPPER)
        leave_out_call(&s, end);
    add_stretch(&s, is_running(walker->link));
    add_callers_of_region(walker, walker->link);
}
