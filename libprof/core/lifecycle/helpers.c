#include "core/lifecycle/helpers.h"

#include "core/lifecycle/unseen.h"
#include "core/process.h"
#include "journal/helpers_layout.h"
#include "journal/mapping.h"
#include "journal/others.h"
#include "journal/system.h"

#include <errno.h>
#include <string.h>

enum {
    BEING_FILLED = -1
};

/* Returns NULL if there is none. */
static struct helpers_file *map_file(bool creates)
{
    if (!unseen_rank_pid())
        return NULL;
    char path[JOURNAL_PATH_MAX];
    stpcpy(append_number(stpcpy(stpcpy(path, process.spool), "/"), unseen_rank_pid()),
           HELPERS_SUFFIX);
    int fd = system_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | (creates ? O_CREAT : 0));
    if (fd < 0)
        return NULL;
    size_t size = sizeof(struct helpers_file);
    /* With its page in place, touching the file cannot raise SIGBUS. */
    void *file = file_size_is_allowed(size) && syscall(SYS_fallocate, fd, 0, 0L, size) == 0
                     ? system_map(size, MAP_SHARED, fd)
                     : MAP_FAILED;
    system_close(fd);
    return file == MAP_FAILED ? NULL : file;
}

static bool exchange(struct running_helper *slot, int64_t from, int64_t to)
{
    return __atomic_compare_exchange_n(&slot->pid, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

static void add(struct helpers_file *file, pid_t pid)
{
    __atomic_fetch_add(&file->started, 1, __ATOMIC_RELAXED);
    for (size_t i = 0; pid && i < MOST_RUNNING_HELPERS; i++) {
        if (exchange(&file->running[i], 0, BEING_FILLED)) {
            file->running[i].since_ns = clock_ns(CLOCK_MONOTONIC);
            exchange(&file->running[i], BEING_FILLED, pid);
            return;
        }
    }
}

/* Ends those whose process is gone, and `failed` if that is not 0. */
static void end(struct helpers_file *file, pid_t failed)
{
    for (size_t i = 0; i < MOST_RUNNING_HELPERS; i++) {
        int64_t pid = __atomic_load_n(&file->running[i].pid, __ATOMIC_ACQUIRE);
        int64_t since_ns = file->running[i].since_ns;
        bool is_over = pid > 0 && (pid == failed || (syscall(SYS_kill, pid, 0) && errno == ESRCH));
        if (is_over && exchange(&file->running[i], pid, 0)) {
            __atomic_fetch_add(&file->ended_ns, clock_ns(CLOCK_MONOTONIC) - since_ns,
                               __ATOMIC_RELAXED);
            __atomic_fetch_add(&file->ended, 1, __ATOMIC_RELEASE);
        }
    }
}

static void update(void (*change)(struct helpers_file *, pid_t), pid_t pid)
{
    int saved_errno = errno;
    struct helpers_file *file = map_file(change == add);
    if (file) {
        change(file, pid);
        system_unmap(file, sizeof *file);
    }
    errno = saved_errno;
}

void helpers_note_start(pid_t pid)
{
    update(add, pid);
}

void helpers_take_back(void)
{
    update(end, getpid());
}

void helpers_note_ends(void)
{
    update(end, 0);
}
