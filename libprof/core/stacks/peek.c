#include "core/stacks/peek.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096, /* or a part of one */
    MOST_BYTES = 1 << 20,
    KERNEL_SIGSET_BYTES = 8,
};

const struct peeker peeker_of_anything = {.stack_low = PAGE, .stack_top = UINTPTR_MAX};

/* The kernel reads the mask before it finds the request to be nonsense. */
static bool is_readable(uintptr_t page)
{
    return syscall(SYS_rt_sigprocmask, -1L, page + 8, NULL, (long)KERNEL_SIGSET_BYTES) < 0 &&
           errno == EINVAL;
}

bool peek_works(void)
{
    /* Valgrind would print a complaint at each probe. */
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded && strstr(preloaded, "vgpreload"))
        return false;
    char here;
    return is_readable((uintptr_t)&here & -PAGE) && !is_readable(0);
}

void peek_init(struct peeker *peeker, uintptr_t top)
{
    peeker->stack_floor = 0;
    peeker->stack_low = top & -PAGE;
    peeker->stack_top = peeker->stack_low + PAGE;
}

void peek_begin(struct peeker *peeker, uintptr_t sp)
{
    for (size_t i = 0; peeker->has_pages && i < PEEK_PAGES; i++)
        peeker->pages[i] = 0;
    peeker->has_pages = false;
    /* A guard page lies between this stack and any other that the thread may be on. */
    while (sp < peeker->stack_low && sp >= peeker->stack_floor &&
           peeker->stack_low - sp < MOST_BYTES) {
        if (is_readable(peeker->stack_low - PAGE))
            peeker->stack_low -= PAGE;
        else
            peeker->stack_floor = peeker->stack_low;
    }
}

bool peek_ask(struct peeker *peeker, uintptr_t address, size_t size)
{
    if (address < PAGE || size > MOST_BYTES || address > UINTPTR_MAX - 2 * (uintptr_t)MOST_BYTES)
        return false;
    for (uintptr_t page = address & -PAGE; page < address + size; page += PAGE) {
        uintptr_t *known = &peeker->pages[page / PAGE % PEEK_PAGES];
        if (*known != page && !is_readable(page))
            return false;
        *known = page;
        peeker->has_pages = true;
    }
    return true;
}
