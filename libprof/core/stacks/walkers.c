#include "core/stacks/walkers.h"

#include "core/call_paths.h"
#include "core/memory.h"
#include "core/shield.h"
#include "core/stacks/frames.h"

#include <signal.h>

enum {
    MOST_WALKERS = 4,
    ATTEMPTS = 50,
};

struct loan {
    struct walker walker;
    uint64_t mask;
    int saved_errno;
    unsigned index;
};

static struct loan *loans[MOST_WALKERS];
static bool is_lent[MOST_WALKERS];
static __thread bool has_one;

static void set_mask(int how, uint64_t mask, uint64_t *old)
{
    syscall(SYS_rt_sigprocmask, (long)how, &mask, old, sizeof mask);
}

static bool can_peek(void)
{
    static enum {
        NOT_ASKED,
        CAN,
        CANNOT
    } answer;
    if (answer == NOT_ASKED)
        answer = peek_works() ? CAN : CANNOT;
    return answer == CAN;
}

static struct loan *take_loan(enum walk_need need)
{
    for (int attempt = ATTEMPTS * (need == WALK_SURELY ? STACKS_PATIENCE : 1); attempt; attempt--) {
        for (unsigned i = 0; i < MOST_WALKERS; i++) {
            if (__atomic_exchange_n(&is_lent[i], true, __ATOMIC_ACQUIRE))
                continue;
            struct loan *loan = loans[i] ? loans[i] : memory_try(sizeof *loan);
            if (loan) {
                loan->index = i;
                return loans[i] = loan;
            }
            __atomic_store_n(&is_lent[i], false, __ATOMIC_RELEASE);
            if (!i)
                return NULL;
            break;
        }
        syscall(SYS_sched_yield);
    }
    return NULL;
}

struct walker *walker_borrow(enum walk_need need)
{
    if (has_one)
        return NULL;
    int saved_errno = errno;
    uint64_t mask = 0;
    set_mask(SIG_BLOCK, ~FAULTS, &mask);
    struct loan *loan = need == WALK_SURELY || can_peek() ? take_loan(need) : NULL;
    if (!loan) {
        set_mask(SIG_SETMASK, mask, NULL);
        errno = saved_errno;
        return NULL;
    }
    has_one = true;
    stacks_may_wait = need == WALK_SURELY;
    loan->mask = mask;
    loan->saved_errno = saved_errno;
    struct walker *walker = &loan->walker;
    walker->key_count = 0;
    const struct fork_link *link = call_paths.worked_for ? call_paths.worked_for() : NULL;
    walker->link = link ? *link : (struct fork_link){0};
    walker->unwinder.peeker = peeker_of_anything;
    if (can_peek())
        peek_init(&walker->unwinder.peeker, (uintptr_t)__builtin_frame_address(0));
    return walker;
}

void walker_give_back(struct walker *walker)
{
    struct loan *loan = (struct loan *)walker;
    uint64_t mask = loan->mask;
    int saved_errno = loan->saved_errno;
    has_one = stacks_may_wait = false;
    __atomic_store_n(&is_lent[loan->index], false, __ATOMIC_RELEASE);
    set_mask(SIG_SETMASK, mask, NULL);
    errno = saved_errno;
}

void walkers_forget(void)
{
    for (unsigned i = 0; i < MOST_WALKERS; i++) {
        if (!loans[i] && !is_lent[i])
            continue; /* a store would copy the page */
        memory_release(loans[i], sizeof *loans[i]);
        loans[i] = NULL;
        is_lent[i] = false;
    }
}
