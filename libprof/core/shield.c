#include "core/shield.h"

#include "core/process.h"
#include "journal/system.h"

#include <errno.h>
#include <signal.h>

enum {
    LIBCS_SIGNAL = 33, /* which the program cannot catch, and the sampler uses */
    NAP_NS = 50000,
    CLAIM_NS = 50000000,
    MOST_WAIT_NS = 1000000000,
};

static __thread volatile struct {
    uint64_t mask;
    int64_t claimed_ns;
    unsigned depth;
    bool has_descriptor;
    int descriptor; /* the first, which outlives any other */
} own;

static unsigned holders; /* threads that have a descriptor of ours */
static int64_t claimed_ns;

static uint64_t change_mask(int how, uint64_t mask)
{
    int saved_errno = errno;
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, (long)how, &mask, &old, sizeof mask);
    errno = saved_errno;
    return old;
}

void shield_raise(void)
{
    if (own.depth) {
        own.depth++;
        return;
    }
    uint64_t mask = change_mask(SIG_BLOCK, ~(FAULTS | SIGNAL_BIT(LIBCS_SIGNAL)));
    own.depth = 1;
    own.mask = mask;
}

void shield_lower(void)
{
    uint64_t mask = own.mask;
    if (!--own.depth)
        change_mask(SIG_SETMASK, mask);
}

bool shield_is_up(void)
{
    return own.depth;
}

bool shield_nap(int64_t *since_ns)
{
    int saved_errno = errno;
    *since_ns = *since_ns ? *since_ns : clock_ns(CLOCK_MONOTONIC);
    syscall(SYS_nanosleep, &(struct timespec){0, NAP_NS}, NULL);
    errno = saved_errno;
    return clock_ns(CLOCK_MONOTONIC) - *since_ns < MOST_WAIT_NS;
}

void shield_claim_descriptors(void)
{
    if (!process_is_callers())
        return;
    own.claimed_ns = clock_ns(CLOCK_MONOTONIC);
    __atomic_store_n(&claimed_ns, own.claimed_ns, __ATOMIC_SEQ_CST);
    for (int64_t since_ns = 0; __atomic_load_n(&holders, __ATOMIC_SEQ_CST) > own.has_descriptor &&
                               shield_nap(&since_ns);) {
    }
}

void shield_end_claim(void)
{
    int64_t mine = own.claimed_ns;
    if (mine)
        __atomic_compare_exchange_n(&claimed_ns, &mine, 0, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
    own.claimed_ns = 0;
}

static bool another_has_a_claim(void)
{
    int64_t since_ns = __atomic_load_n(&claimed_ns, __ATOMIC_SEQ_CST);
    return since_ns && since_ns != own.claimed_ns &&
           clock_ns(CLOCK_MONOTONIC) - since_ns < CLAIM_NS;
}

static void become_holder(void)
{
    __atomic_fetch_add(&holders, 1, __ATOMIC_SEQ_CST);
    int64_t since_ns = 0;
    for (bool is_patient = true; is_patient && another_has_a_claim();) {
        __atomic_fetch_sub(&holders, 1, __ATOMIC_SEQ_CST);
        is_patient = shield_nap(&since_ns);
        __atomic_fetch_add(&holders, 1, __ATOMIC_SEQ_CST);
    }
}

static void cease_to_hold(void)
{
    own.has_descriptor = false;
    __atomic_fetch_sub(&holders, 1, __ATOMIC_RELEASE);
    shield_lower();
}

int shield_open(const char *path, int flags)
{
    if (process.is_confined) {
        errno = EPERM;
        return -1;
    }
    if (own.has_descriptor)
        return system_open_unshielded(path, flags);
    shield_raise();
    own.descriptor = -1;
    own.has_descriptor = true;
    become_holder();
    int fd = own.descriptor = system_open_unshielded(path, flags);
    if (fd < 0)
        cease_to_hold();
    return fd;
}

void shield_note_closed(int fd)
{
    if (own.has_descriptor && fd >= 0 && fd == own.descriptor)
        cease_to_hold();
}

void shield_forked(void)
{
    if (holders || claimed_ns) /* a store would copy the page */
        claimed_ns = holders = 0;
}
