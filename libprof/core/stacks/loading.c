#include "core/stacks/loading.h"

#include "core/process.h"
#include "core/stacks/walkers.h"

/* Returns the innermost module that the loader has called, or NULL. */
static const struct module *find_constructor(struct walker *walker)
{
    const struct module *callee = NULL, *found = NULL;
    struct native_frame frame;
    enum step step = STEP_TAKEN;
    registers_from_here(&walker->registers);
    peek_begin(&walker->unwinder.peeker, registers_sp(&walker->registers));
    for (int count = 0; step == STEP_TAKEN && count < MOST_FRAMES; count++) {
        step = unwind_step(&walker->unwinder, &walker->registers, &frame);
        unsigned role = frame.module ? frame.module->role : MODULE_PLAIN;
        if (role == MODULE_LOADER && !found)
            found = callee;
        if (role != MODULE_LOADER && role != MODULE_SYSTEM && role != MODULE_OWN)
            callee = frame.module;
    }
    return found;
}

static void put(char name[LOADED_NAME_BYTES], const char *text)
{
    copy_text(name, LOADED_NAME_BYTES, text ? text : "");
}

bool loading_find(struct loading *loading)
{
    *loading->outer_module = *loading->inner_module = *loading->library = '\0';
    struct walker *walker = walker_borrow(WALK_IF_POSSIBLE);
    if (!walker)
        return false;
    struct peeker *peeker = &walker->unwinder.peeker;
    const struct module *library = find_constructor(walker);
    put(loading->library, library ? module_file_name(library->path) : NULL);
    put(loading->inner_module, python_importing(&walker->python, peeker, true));
    if (*loading->inner_module)
        put(loading->outer_module, python_importing(&walker->python, peeker, false));
    walker_give_back(walker);
    return *loading->library || *loading->inner_module;
}
