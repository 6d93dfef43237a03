#include "core/facts.h"

#include "core/process.h"
#include "journal/system.h"
#include "journal/ticks.h"
#include "libc/version.h"

#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORT_CHILD_US = 20000
};

/* Gives "" on failure. Raw system calls are no cancellation points, and other preloaded tools do
 * not see them. */
static void read_small_file(const char *path, char *buffer, size_t size)
{
    int fd = system_open(path, O_RDONLY);
    long length = fd < 0 ? 0 : syscall(SYS_read, fd, buffer, size - 1);
    if (fd >= 0)
        system_close(fd);
    if (length < 0)
        length = 0;
    buffer[length] = '\0';
}

/* Stores the number that follows `label` in `text`, times `unit`, if there is one. */
static void read_field(const char *text, const char *label, int64_t unit, int64_t *value)
{
    const char *at = strstr(text, label);
    if (!at)
        return;
    at += strlen(label);
    at += strspn(at, " \t");
    int64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (*at - '0');
    *value = number * unit;
}

unsigned facts_trusted_clock(void)
{
    static bool is_known; /* a forked child need not ask again */
    static unsigned clock;
    if (is_known)
        return clock;
    char name[32];
    read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
                    sizeof name);
    clock = strcmp(name, TICKS_KERNEL_NAME "\n") == 0 ? TICKS_COUNTER : TICKS_MONOTONIC;
    is_known = true;
    return clock;
}

/* glibc hands constructors the arguments. Their text lies in one piece, below the file's name. */
__attribute__((constructor)) static void find_arguments(int count, char **words)
{
    if (!libc_is_supported() || count < 1 || words[count - 1] < words[0] ||
        (uintptr_t)words[0] < getauxval(AT_RANDOM) ||
        (uintptr_t)words[count - 1] >= getauxval(AT_EXECFN))
        return;
    process.arguments = words[0];
    process.arguments_end = words[count - 1] + strlen(words[count - 1]);
}

/* A process's first look at /proc costs as much as all the rest of its journal. */
static void read_command(char *command, size_t size)
{
    size_t length = (size_t)(process.arguments_end - process.arguments);
    if (process.arguments)
        memcpy(command, process.arguments, length < size ? length : size - 1);
    else
        read_small_file("/proc/self/cmdline", command, size);
}

void facts_describe(struct journal_header *header)
{
    memset(header->command, 0, sizeof header->command);
    read_command(header->command, sizeof header->command);
    facts_read_cpus(header);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    header->first_peak_kib = (uint32_t)usage.ru_maxrss;
    header->resources = (struct journal_resources){
        JOURNAL_UNKNOWN, JOURNAL_UNKNOWN, JOURNAL_UNKNOWN, JOURNAL_UNKNOWN, JOURNAL_UNKNOWN};
}

void facts_read_cpus(struct journal_header *header)
{
    sched_getaffinity(0, sizeof header->cpus, (cpu_set_t *)header->cpus);
}

static int64_t microseconds(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000) + time.tv_usec;
}

void facts_take_usage(struct journal_header *header, const struct rusage *usage)
{
    header->resources.user_us = microseconds(usage->ru_utime);
    header->resources.system_us = microseconds(usage->ru_stime);
    header->usage_is_parents = true;
    if (usage->ru_maxrss > header->first_peak_kib)
        header->resources.peak_memory_bytes = usage->ru_maxrss * 1024;
}

void facts_read_umask(struct journal_header *header)
{
    char text[128]; /* it is on the second line */
    int64_t digits = -1;
    read_small_file("/proc/self/status", text, sizeof text);
    read_field(text, "\nUmask:", 1, &digits);
    header->umask = (uint16_t)(digits / 100 % 10 << 6 | digits / 10 % 10 << 3 | digits % 10);
    header->has_umask = digits >= 0;
}

void facts_read_resources(struct journal_resources *resources)
{
    struct rusage own, children;
    if (getrusage(RUSAGE_SELF, &own) < 0 || getrusage(RUSAGE_CHILDREN, &children) < 0)
        return;
    resources->user_us = microseconds(own.ru_utime) + microseconds(children.ru_utime);
    resources->system_us = microseconds(own.ru_stime) + microseconds(children.ru_stime);
    /* A child can have inherited only its own rank's peak, and its parent will count its I/O. */
    const struct journal_header *header = process.journal.header;
    if (header && resources == &header->resources && !header->identity.is_first &&
        !header->mpi_begin && resources->user_us + resources->system_us < SHORT_CHILD_US) {
        resources->peak_memory_bytes =
            1024 * (own.ru_maxrss > children.ru_maxrss ? own : children).ru_maxrss;
        return;
    }

    /* Not on the stack, which in a signal handler may be tiny. */
    static char text[4096];
    static bool text_in_use;
    if (__atomic_test_and_set(&text_in_use, __ATOMIC_ACQUIRE))
        return;
    read_small_file("/proc/self/io", text, sizeof text);
    read_field(text, "rchar:", 1, &resources->read_bytes);
    read_field(text, "wchar:", 1, &resources->written_bytes);

    /* Our own ru_maxrss would include the launcher that we were forked from. */
    int64_t peak = own.ru_maxrss * 1024;
    read_small_file("/proc/self/status", text, sizeof text);
    read_field(text, "VmHWM:", 1024, &peak);
    __atomic_clear(&text_in_use, __ATOMIC_RELEASE);
    resources->peak_memory_bytes =
        peak > children.ru_maxrss * 1024 ? peak : children.ru_maxrss * 1024;
}
