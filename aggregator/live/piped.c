#include "live/piped.h"

#include "journal/ticks.h"
#include "util/alloc.h"
#include "util/child.h"
#include "util/files.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    MOST_LINE_BYTES = 1 << 20,
};

#define PATIENCE_NS INT64_C(2000000000)

static bool is_passed_on(const char *entry)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_JWT="};
    static const char *const dropped[] = {"SLURM_",  "SLURMD_",  "SRUN_",
                                          "SQUEUE_", "JOBPROF_", "LD_PRELOAD="};
    for (size_t i = 0; i < LENGTH_OF(kept); i++)
        if (text_starts_with(entry, kept[i]))
            return true;
    for (size_t i = 0; i < LENGTH_OF(dropped); i++)
        if (text_starts_with(entry, dropped[i]))
            return false;
    return true;
}

static int spawn(pid_t *pid, char *const *argv, int input, int output)
{
    struct names environment = {0};
    for (char **entry = environ; *entry; entry++)
        if (is_passed_on(*entry))
            names_add(&environment, xstrdup(*entry));
    names_add(&environment, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawnattr_t attributes; /* a group of its own, as Ctrl-C is ours to deal with */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    names_destroy(&environment);
    return cause;
}

int piped_start(struct piped *piped, char *const *argv, struct error *error)
{
    int down[2], up[2];
    if (pipe2(down, O_CLOEXEC) < 0 || pipe2(up, O_CLOEXEC) < 0)
        return fail(error, "cannot run %s: %s", argv[0], strerror(errno));
    *piped = (struct piped){.input = down[1], .output = up[0]};
    int cause = spawn(&piped->pid, argv, down[0], up[1]);
    close(down[0]);
    close(up[1]);
    if (!cause)
        return 0;
    close(down[1]);
    close(up[0]);
    return fail(error, "cannot run %s: %s", argv[0], strerror(cause));
}

bool piped_read(struct piped *piped, int64_t deadline_ns,
                void (*take)(const char *line, void *context), void *context)
{
    int64_t left_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / 1000000;
    if (piped->output < 0 ||
        poll(&(struct pollfd){piped->output, POLLIN}, 1, left_ms > 0 ? (int)left_ms : 0) <= 0)
        return false;
    piped->partial = xreallocarray(piped->partial, piped->partial_size + READ_BYTES, 1);
    ssize_t got = read(piped->output, piped->partial + piped->partial_size, READ_BYTES);
    if (got <= 0) {
        close(piped->output);
        piped->output = -1;
        return false;
    }
    char *line = piped->partial, *end = line + piped->partial_size + got;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        if (take)
            take(line, context);
    }
    piped->partial_size = end - line < MOST_LINE_BYTES ? (size_t)(end - line) : 0;
    memmove(piped->partial, line, piped->partial_size);
    return true;
}

bool piped_finish(struct piped *piped)
{
    close(piped->input);
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < LENGTH_OF(signals); i++) {
        for (int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
             piped->output >= 0 && clock_ns(CLOCK_MONOTONIC) < until_ns;)
            piped_read(piped, until_ns, NULL, NULL);
        if (piped->output >= 0)
            kill(piped->pid, signals[i]);
    }
    if (piped->output >= 0)
        close(piped->output);
    free(piped->partial);
    return child_wait(piped->pid) == 0;
}
