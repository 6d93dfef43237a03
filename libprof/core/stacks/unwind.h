/* Walks a native stack by its call frame information. It takes no lock and causes no fault, so it
 * is safe wherever a signal arrives. Every function may change errno. */
#ifndef CORE_STACKS_UNWIND_H
#define CORE_STACKS_UNWIND_H

#include "core/stacks/cfi.h"
#include "core/stacks/modules.h"

enum {
    REMEMBERED_PLACES = 512
};

/* What is known of one instruction. */
struct place {
    uintptr_t pc;
    struct module *module; /* or NULL */
    uint32_t entry;        /* as a frame_key has it */
    unsigned generation;
    bool has_recipe;
    struct recipe recipe;
};

/* One thread's. */
struct unwinder {
    struct peeker peeker;
    struct place places[REMEMBERED_PLACES];
};

struct native_frame {
    uintptr_t sp;
    struct module *module; /* NULL for code that is in none */
    uint32_t place, entry;
};

enum step {
    STEP_TAKEN,
    STEP_AT_END,
    STEP_LOST,
};

/* Describes the frame that `registers` are of, and makes them those of its caller. */
enum step unwind_step(struct unwinder *unwinder, struct registers *registers,
                      struct native_frame *frame);

#endif
