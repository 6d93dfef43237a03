/* Reads memory that may not be there, with no fault: SIGSEGV belongs to the program. The kernel is
 * asked about each page, once a walk. Every function may change errno. */
#ifndef CORE_STACKS_PEEK_H
#define CORE_STACKS_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PEEK_PAGES = 64
};

/* One thread's. */
struct peeker {
    /* Its own stack is readable from `stack_low` to `stack_top`, and ends above `stack_floor`. */
    uintptr_t stack_floor, stack_low, stack_top;
    bool has_pages;
    uintptr_t pages[PEEK_PAGES]; /* known to be readable */
};

/* Allows any address but the first page's. It asks nothing, and so is never written. */
extern const struct peeker peeker_of_anything __attribute__((visibility("hidden")));
#define PEEK_ANYTHING ((struct peeker *)&peeker_of_anything)

/* Whether this system tells readable pages from others, and does so in silence. */
bool peek_works(void);

/* `top` is an address in the calling thread's stack, above the frames that matter. */
void peek_init(struct peeker *peeker, uintptr_t top);

/* Forgets what may have been unmapped since the last time. `sp` is the stack pointer. */
void peek_begin(struct peeker *peeker, uintptr_t sp);

bool peek_ask(struct peeker *peeker, uintptr_t address, size_t size);

static inline bool peek_allows(struct peeker *peeker, uintptr_t address, size_t size)
{
    return address && ((address >= peeker->stack_low && address < peeker->stack_top &&
                        size <= peeker->stack_top - address) ||
                       peek_ask(peeker, address, size));
}

/* For what peek_allows. Not memcpy, which a sanitizer would check. */
#define PEEK_AS(type, address) \
    (((const struct __attribute__((packed, may_alias)) { type it; } *)(address))->it)

static inline bool peek_word(struct peeker *peeker, uintptr_t address, uintptr_t *value)
{
    if (!peek_allows(peeker, address, sizeof *value))
        return false;
    *value = PEEK_AS(uintptr_t, address);
    return true;
}

#endif
