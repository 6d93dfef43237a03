/* Preloaded, it stands in for what this machine's kernel may lack or may allow. STAND_IN is one of:
 *   counters    hardware counters, which count 3 cycles and 6 instructions in each ns of CPU time
 *   no_perf     perf events are refused
 *   old         the kernel is 4.18
 * or several, with commas between. rdpmc faults where no real counter is open, and is emulated. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    SAMPLERS_SIGNAL = 33
};

static int stands_in_for(const char *what)
{
    const char *all = getenv("STAND_IN");
    return all && strstr(all, what);
}

#if defined(__x86_64__)
static void emulate_rdpmc(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((const void *)registers[REG_RIP], "\x0f\x33", 2) != 0)
        abort();
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    long long count = (now.tv_sec * 1000000000LL + now.tv_nsec) * (registers[REG_RCX] & 1 ? 6 : 3);
    registers[REG_RAX] = count & 0xffffffff;
    registers[REG_RDX] = count >> 32;
    registers[REG_RIP] += 2;
}

static long open_counter(const struct perf_event_attr *event)
{
    struct perf_event_mmap_page page = {.index = event->config == PERF_COUNT_HW_CPU_CYCLES ? 1 : 2,
                                        .pmc_width = 48};
    page.cap_user_rdpmc = 1;
    sigaction(
        SIGSEGV,
        &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO | SA_ONSTACK},
        NULL);
    int fd = memfd_create("counter", 0);
    return write(fd, &page, sizeof page) == sizeof page ? fd : -1;
}

/* The sampler's handler blocks every signal, and the emulation needs this one. */
static void admit_faults(long (*real)(long, ...))
{
    struct {
        void *handler;
        unsigned long flags, restorer, mask;
    } action;
    real(SYS_rt_sigaction, SAMPLERS_SIGNAL, NULL, &action, sizeof action.mask);
    action.mask &= ~(1UL << (SIGSEGV - 1));
    real(SYS_rt_sigaction, SAMPLERS_SIGNAL, &action, NULL, sizeof action.mask);
}
#endif

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
long syscall(long number, ...)
{
    static long (*real)(long, ...);
    real = real ? real : (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open && stands_in_for("no_perf")) {
        errno = EACCES;
        return -1;
    }
#if defined(__x86_64__)
    const struct perf_event_attr *event = (const void *)words[0];
    if (number == SYS_perf_event_open && event->type == PERF_TYPE_HARDWARE &&
        stands_in_for("counters")) {
        admit_faults(real);
        return open_counter(event);
    }
#endif
    long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (number == SYS_uname && stands_in_for("old"))
        memcpy(((struct utsname *)words[0])->release, "4.18.0", sizeof "4.18.0");
    return result;
}
