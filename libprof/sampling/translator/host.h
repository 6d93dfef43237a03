/* How the preloaded library and the module that counts FLOPs know each other. Both are of one
 * release. Unless it says otherwise, a function is for the translator's own thread, with all
 * signals blocked; and calls for one translator must not overlap. */
#ifndef SAMPLING_TRANSLATOR_HOST_H
#define SAMPLING_TRANSLATOR_HOST_H

#include "core/stacks/address_range.h"
#include "sampling/flops/records.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* What may be copied, as it will not change without a call of `invalidate`. */
struct code_source {
    struct address_range code, constants;
    uintptr_t base;
    void *module;
};

struct counted_block {
    struct tally_shape shape;
    void *module;
    uint32_t tally; /* the host's to use; 0 at first */
};

struct translator_host {
    bool (*find_source)(void *context, uintptr_t pc, struct code_source *source);
    void (*book)(void *context, struct counted_block *block, uint64_t count);
    /* Returns zeroed pages for a thread's translator, or NULL. The host releases them. */
    void *(*get_memory)(void *context, size_t size);
    /* What a thread sends itself when it needs `advance`. */
    siginfo_t request;
};

/* The part of a thread's translator that its code and the host share. */
struct translator_face {
    volatile bool is_open;   /* the thread should run the copies; set by the host */
    volatile bool is_inside; /* it does, or will again when a signal's handler returns */
    int32_t pid, tid;        /* set by the host */
    /* Returns into the copies, if it is open. Call it with any mask, but not while inside. */
    void (*resume)(void);
};

enum whereabouts {
    IN_ORIGINAL,
    IN_COPY,
    IN_SYSTEM_CALL, /* that a copy made */
};

struct translator_module {
    /* Returns FLOPS_OFF if nothing stands in the way. */
    enum flops_state (*start)(const struct translator_host *host);

    /* `context` is for the host's functions. Returns NULL if there is no memory for it. */
    struct translator_face *(*create)(void *context);

    /* Makes the registers those that the program would have had, and changes nothing else. */
    enum whereabouts (*look)(struct translator_face *face, mcontext_t *registers);

    /* The same, for a thread that is to go on with those. */
    enum whereabouts (*leave)(struct translator_face *face, mcontext_t *registers);

    /* Sends the thread on into the copies, where that is possible. */
    void (*advance)(struct translator_face *face, mcontext_t *registers);

    /* Books what has been counted since the last time. Any thread may call it, with NULL. */
    void (*collect)(struct translator_face *face, const mcontext_t *registers);

    /* For any thread at any time: no copy is used after the thread's next call or return. */
    void (*invalidate)(struct translator_face *face);

    /* The program's stack for signals may be too small for the rest. */
    void (*call_on_stack)(void *argument, void (*function)(void *), void *top);

    /* Does nothing, with any mask; but the caller goes on in the original. */
    void (*step_out)(void);
};

#define TRANSLATOR_MODULE_SYMBOL "jobprof_translator_module"

#endif
