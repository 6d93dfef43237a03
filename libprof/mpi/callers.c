#include "mpi/callers.h"

#include "core/stacks/keep.h"
#include "core/stacks/walkers.h"

enum {
    MOST_PLACES = 1 << 14,
};

#define OF_PYTHON (UINT64_C(1) << 63) /* which no address has */

/* It is tried with care once, and is trusted from then on. */
static bool learn_hop(struct peeker *peeker, const struct recipe *recipe, struct caller caller,
                      struct hop *hop)
{
    static const uint8_t saved[SAVED_COUNT] = {SAVED_REGISTERS};
    int fp = 0, pc = SAVED_COUNT - 1;
    while (saved[fp] != REGISTER_FP)
        fp++;
    *hop = (struct hop){.cfa = recipe->cfa_value,
                        .pc = recipe->values[pc],
                        .fp = recipe->values[fp],
                        .is_from_fp = recipe->cfa_register == REGISTER_FP,
                        .is_cfa_stored = recipe->is_cfa_stored,
                        .saves_fp = recipe->kinds[fp] != RULE_SAME,
                        .saves_fp_by_fp = recipe->kinds[fp] == RULE_AT_FRAME_POINTER};
    return (hop->is_from_fp || recipe->cfa_register == REGISTER_SP) &&
           recipe->kinds[pc] == RULE_AT_OFFSET &&
           (!hop->saves_fp || hop->saves_fp_by_fp || recipe->kinds[fp] == RULE_AT_OFFSET) &&
           take_hop(peeker, hop, &caller) && modules_find(peeker, caller.pc - 1);
}

/* A library that defines the call is a tool. In a program, only that function is. */
static bool stands_in_for(const struct module *module, const char *name, uintptr_t pc)
{
    struct elf_object object;
    const Elf64_Sym *symbol = module_open(module, &object) ? elf_find(&object, name) : NULL;
    return symbol &&
           (!module->is_program || pc - module->base - symbol->st_value < symbol->st_size);
}

static bool is_between(const struct module *module, const struct mpi_call *call, uintptr_t pc)
{
    char in_fortran[sizeof call->name + 1] = "";
    size_t length = 0;
    for (; call->name[length]; length++) /* not by tolower, which follows the locale */
        in_fortran[length] = (char)(call->name[length] | (call->name[length] == '_' ? 0 : 0x20));
    in_fortran[length] = '_';
    return module->role == MODULE_MPI || module->role == MODULE_OWN ||
           stands_in_for(module, call->name, pc) || stands_in_for(module, in_fortran, pc);
}

static bool is_bridge_from_python(const struct module *module)
{
    return module->role == MODULE_BRIDGE || module->role == MODULE_PYTHON ||
           strncmp(module_file_name(module->path), "MPI.", 4) == 0;
}

/* Modules are taken in as a walk meets them. */
static void meet_interpreter(struct walker *walker)
{
    struct native_frame frame;
    registers_from_here(&walker->registers);
    for (int steps = 0; steps < MOST_FRAMES && !python_top(&walker->unwinder.peeker); steps++)
        if (unwind_step(&walker->unwinder, &walker->registers, &frame) != STEP_TAKEN)
            break;
}

static struct known_place examine_native(struct walker *walker, const struct mpi_call *call,
                                         struct caller caller)
{
    struct peeker *peeker = &walker->unwinder.peeker;
    uintptr_t pc = caller.pc - 1, entry = 0;
    struct module *module = modules_find(peeker, pc);
    if (!module)
        return (struct known_place){PLACE_OF_PROGRAM, .key = {FRAME_NOTE, 0, NOTE_UNKNOWN_CODE}};
    struct recipe recipe;
    bool has_recipe = cfi_find(peeker, module->frame_index, pc, &recipe, &entry);
    struct known_place place = {PLACE_BETWEEN};
    if (is_bridge_from_python(module))
        meet_interpreter(walker);
    else if (has_recipe && is_between(module, call, pc) &&
             learn_hop(peeker, &recipe, caller, &place.hop))
        return place;
    else if (!module->record && !modules_are_scanned())
        keep_if_in_container(module->path, &module->file);
    /* A call path shows none of the interpreter's functions. */
    if (module->role == MODULE_PYTHON)
        return (struct known_place){PLACE_CALLED_BY_PYTHON, .key = {FRAME_NOTE, 0, NOTE_PYTHON}};
    place.key =
        (struct frame_key){FRAME_NATIVE, module_record(module), (uint32_t)(pc - module->base),
                           entry ? (uint32_t)(entry - module->base) : 0};
    place.kind = !place.key.owner                ? PLACE_WITHOUT_ROOM
                 : is_bridge_from_python(module) ? PLACE_CALLED_BY_PYTHON
                                                 : PLACE_OF_PROGRAM;
    return place;
}

static struct known_place examine_python(struct walker *walker, uintptr_t frame)
{
    struct known_place place = {PLACE_BETWEEN};
    const char *file =
        python_describe(&walker->python, &walker->unwinder.peeker, frame, &place.key);
    /* Importing mpi4py starts MPI. */
    if (file && !strstr(file, "/mpi4py/") && !strstr(file, "<frozen importlib"))
        place.kind = place.key.kind ? PLACE_OF_PROGRAM : PLACE_WITHOUT_ROOM;
    return place;
}

/* `frame` is Python's, or 0 for the native caller. */
static __attribute__((noinline)) const struct known_place *
learn(struct callers *callers, uint64_t key, const struct mpi_call *call,
      const struct caller *caller, uintptr_t frame)
{
    static const struct known_place nowhere;
    if (!callers->places.slots)
        callers->places = (struct map)MAP_OF(struct known_place);
    if (callers->places.count >= MOST_PLACES)
        map_clear(&callers->places);
    struct known_place *place = map_put(&callers->places, key);
    if (!place)
        return &nowhere;
    *place = nowhere;
    struct walker *walker = walker_borrow(WALK_SURELY);
    if (walker) {
        *place = frame ? examine_python(walker, frame) : examine_native(walker, call, *caller);
        walker_give_back(walker);
    }
    return place;
}

/* Returns NULL if no frame is the script's. */
static const struct known_place *find_in_python(struct callers *callers)
{
    uintptr_t frame = python_innermost_frame();
    for (int hops = 0; frame && hops < MOST_FRAMES; hops++, frame = python_outer_frame(frame)) {
        uint64_t key = python_place(frame) | OF_PYTHON;
        const struct known_place *place = map_find(&callers->places, key);
        if (!place)
            place = learn(callers, key, NULL, NULL, frame);
        if (place->kind != PLACE_BETWEEN)
            return place;
    }
    return NULL;
}

static inline const struct known_place *
find_native(struct callers *callers, const struct mpi_call *call, const struct caller *caller)
{
    const struct known_place *place = map_find(&callers->places, caller->pc);
    return place ? place : learn(callers, caller->pc, call, caller, 0);
}

struct found_caller callers_find(struct callers *callers, const struct mpi_call *call,
                                 struct caller *caller)
{
    if (!callers_are_fresh(callers)) {
        callers->unloadings = __atomic_load_n(&modules_unloadings, __ATOMIC_RELAXED);
        map_clear(&callers->places);
    }
    const struct known_place *place = find_native(callers, call, caller);
    for (int hops = 0; place->kind == PLACE_BETWEEN; hops++) {
        if (hops == MOST_HOPS || !take_hop(PEEK_ANYTHING, &place->hop, caller))
            return (struct found_caller){NULL};
        place = find_native(callers, call, caller);
    }
    bool is_direct = place->kind == PLACE_OF_PROGRAM;
    if (place->kind == PLACE_CALLED_BY_PYTHON && !(place = find_in_python(callers)))
        place = find_native(callers, call, caller);
    return (struct found_caller){place->kind == PLACE_WITHOUT_ROOM ? NULL : &place->key, is_direct};
}
