#include "caliper/config/command.h"

#include "journal/environment.h"
#include "journal/ticks.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_SECONDS = 20,
    FLUSH_SECONDS = 300, /* the last rank merges all the others */
    MOST_ANSWER_BYTES = 64 << 10,
    LOOK_EVERY_NS = 500000,
};

/* Returns the command of the installation that a library is in, or NULL. */
static char *command_beside(const char *library, const char *way_up)
{
    const char *slash = library ? strrchr(library, '/') : NULL;
    char *path =
        slash ? format_text("%.*s/%s/bin/jobprof", (int)(slash - library), library, way_up) : NULL;
    if (path && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

/* The journal's writer and its reader must be of one release. A wheel has neither. */
static char *find_command(void)
{
    Dl_info self;
    char *path = command_beside(recorder->library, "../..");
    if (!path && dladdr(&recorder, &self))
        path = command_beside(self.dli_fname, "..");
    return path ? path : strdup("jobprof");
}

/* A signal to the whole job that the program survives, such as a warning to checkpoint, must not
 * end the command. */
static void block_handled_signals(posix_spawnattr_t *attributes)
{
    static const int signals[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGTERM, SIGXCPU};
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            sigaddset(&blocked, signals[i]);
    }
    posix_spawnattr_setsigmask(attributes, &blocked);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK);
}

/* `output` is a descriptor, or -1 for the program's own. Returns the child, or 0. */
static pid_t spawn(const struct texts *words, int output)
{
    char **argv = words->is_short ? NULL : calloc(words->count + 3, sizeof *argv);
    char *command = argv ? find_command() : NULL;
    pid_t child = 0;
    int cause = ENOMEM;
    if (command) {
        argv[0] = command;
        argv[1] = "caliper";
        memcpy(argv + 2, words->items, words->count * sizeof *argv);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        if (output >= 0)
            posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        block_handled_signals(&attributes);
        cause = posix_spawnp(&child, command, &actions, &attributes, argv, environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (cause)
        complain("Caliper's configs need the jobprof command, which cannot be run: %s%s",
                 strerror(cause), cause == ENOENT ? "; put it on PATH" : "");
    free(command);
    free(argv);
    return cause ? 0 : child;
}

static int ms_until(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);
    return left_ns > 0 ? (int)(left_ns / 1000000) + 1 : 0;
}

static void read_answer(int fd, int64_t deadline_ns, struct texts *answer)
{
    char *bytes = malloc(MOST_ANSWER_BYTES);
    size_t size = 0;
    while (bytes && size < MOST_ANSWER_BYTES && ms_until(deadline_ns)) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ms_until(deadline_ns)) <= 0)
            continue;
        ssize_t got = read(fd, bytes + size, MOST_ANSWER_BYTES - size);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        size += got > 0 ? (size_t)got : 0;
    }
    for (const char *at = bytes, *end; bytes && (end = memchr(at, 0, size - (size_t)(at - bytes)));
         at = end + 1)
        texts_add(answer, strdup(at));
    free(bytes);
}

/* A program that ignores or handles SIGCHLD may take the status, and then the child has ended. */
static void wait_for(pid_t child, int64_t deadline_ns)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!ms_until(deadline_ns)) {
            complain("gave up waiting for the jobprof command");
            kill(child, SIGKILL);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY_NS}, NULL);
    }
    if (WIFSIGNALED(status))
        complain("the jobprof command was killed by signal %d", WTERMSIG(status));
}

void command_run(const struct texts *words, struct texts *answer)
{
    int ends[2] = {-1, -1};
    if (answer && pipe2(ends, O_CLOEXEC) < 0) {
        complain("cannot run the jobprof command: %s", strerror(errno));
        return;
    }
    /* So that a report comes after what the program has printed. */
    if (!answer) {
        fflush(stdout);
        fflush(stderr);
    }
    int64_t deadline_ns =
        clock_ns(CLOCK_MONOTONIC) + (answer ? START_SECONDS : FLUSH_SECONDS) * INT64_C(1000000000);
    pid_t child = spawn(words, ends[1]);
    if (answer) {
        close(ends[1]);
        read_answer(ends[0], deadline_ns, answer);
        close(ends[0]);
    }
    if (child)
        wait_for(child, deadline_ns);
}
