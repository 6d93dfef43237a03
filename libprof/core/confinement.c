#include "core/confinement.h"

#include "core/looks.h"
#include "core/stacks/peek.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* What a call on a file, a wait or an exit may make us call. */
static const uint16_t own_calls[] = {SYS_openat,      SYS_read,
                                     SYS_pread64,     SYS_close,
                                     SYS_statx,       SYS_newfstatat,
                                     SYS_statfs,      SYS_fstatfs,
                                     SYS_readlinkat,  SYS_getcwd,
                                     SYS_fcntl,       SYS_flock,
                                     SYS_lseek,       SYS_ftruncate,
                                     SYS_fallocate,   SYS_renameat,
                                     SYS_unlinkat,    SYS_getdents64,
                                     SYS_mmap,        SYS_mremap,
                                     SYS_munmap,      SYS_mprotect,
                                     SYS_madvise,     SYS_munlock,
                                     SYS_prlimit64,   SYS_getpid,
                                     SYS_getppid,     SYS_gettid,
                                     SYS_getrusage,   SYS_clock_gettime,
                                     SYS_kill,        SYS_rt_sigprocmask,
                                     SYS_sigaltstack, SYS_rt_sigpending,
                                     SYS_nanosleep,   SYS_futex,
                                     SYS_sched_yield, SYS_sched_getaffinity};

static bool is_true(uint16_t test, uint32_t value, uint32_t operand)
{
    return test == BPF_JEQ   ? value == operand
           : test == BPF_JGT ? value > operand
           : test == BPF_JGE ? value >= operand
                             : value & operand;
}

/* Runs the filter. An answer that depends on the call's arguments counts as the worst. */
static bool is_survived(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;
    for (uint64_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        if (step.code == (BPF_RET | BPF_K))
            return (int32_t)step.k >= (int32_t)SECCOMP_RET_ERRNO;
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) &&
            step.k <= offsetof(struct seccomp_data, arch))
            value = step.k ? ARCHITECTURE : call;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (BPF_CLASS(step.code) == BPF_JMP && BPF_SRC(step.code) == BPF_K)
            at += is_true(BPF_OP(step.code), value, step.k) ? step.jt : step.jf;
        else
            return false;
    }
    return true; /* the kernel will refuse it */
}

static bool is_deadly(const struct sock_fprog *filter)
{
    struct peeker own = {0}, *peeker = peek_works() ? &own : PEEK_ANYTHING;
    if (!peek_allows(peeker, (uintptr_t)filter, sizeof *filter) ||
        !peek_allows(peeker, (uintptr_t)filter->filter, filter->len * sizeof *filter->filter))
        return false;
    for (size_t i = 0; i < sizeof own_calls / sizeof *own_calls; i++)
        if (!is_survived(filter, own_calls[i]))
            return true;
    return false;
}

static __attribute__((noinline)) void consider(bool is_strict, long filter)
{
    int saved_errno = errno;
    if (process.features && (is_strict || is_deadly((const void *)filter)) &&
        process_is_callers()) {
        if (process_journal())
            process_note_gap(GAP_CONFINED, program_invocation_short_name);
        looks_take_last();
        process.is_confined = true;
        process.features = 0;
    }
    errno = saved_errno;
}

void confinement_before_seccomp(long operation, long flags, long filter)
{
    bool is_strict = (int)operation == SECCOMP_SET_MODE_STRICT && !(int)flags;
    if (is_strict || (int)operation == SECCOMP_SET_MODE_FILTER)
        consider(is_strict, filter);
}

void confinement_before_prctl(long option, long mode, long filter)
{
    if ((int)option == PR_SET_SECCOMP &&
        (mode == SECCOMP_MODE_STRICT || mode == SECCOMP_MODE_FILTER))
        consider(mode == SECCOMP_MODE_STRICT, filter);
}
