#include "util/child.h"

#include "journal/ticks.h"
#include "protocol.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where SIGCHLD is ignored, there is no exit status to tell that an answer is whole. */
#define LAST_WORDS "\nthe end\n"

pid_t child_fork(enum child_link link, int *fd)
{
    int ends[2], type = (link == LINK_STREAM ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC;
    if ((link == LINK_PIPE ? pipe2(ends, O_CLOEXEC) : socketpair(AF_UNIX, type, 0, ends)) < 0)
        return -1;
    pid_t child = fork();
    close(ends[child != 0]);
    *fd = ends[child == 0];
    if (child < 0)
        close(*fd);
    return child;
}

void child_die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

void child_die_after(unsigned seconds)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(seconds);
}

int child_wait(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

int child_kill(pid_t child)
{
    /* Where SIGCHLD is ignored, a child that has ended no longer owns its id. */
    int status = 0;
    if (waitpid(child, &status, WNOHANG) != 0)
        return status;
    kill(child, SIGKILL);
    return child_wait(child);
}

/* Copies a child's output, and closes `fd`. Returns whether the output ended in time. */
static bool copy_until(int fd, int64_t deadline_ns, FILE *out)
{
    char bytes[1 << 16];
    bool has_ended = false;
    for (int64_t left_ns; !has_ended && (left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        struct timespec left = {left_ns / 1000000000, left_ns % 1000000000};
        if (ppoll(&(struct pollfd){fd, POLLIN}, 1, &left, NULL) <= 0)
            continue;
        ssize_t got = read(fd, bytes, sizeof bytes);
        has_ended = got == 0 || (got < 0 && errno != EINTR);
        fwrite(bytes, 1, got > 0 ? (size_t)got : 0, out);
    }
    close(fd);
    return has_ended;
}

/* It keeps no descriptor of the parent's, whose readers would wait for a child that has stalled. */
static _Noreturn void answer(void (*work)(FILE *out, void *context), void *context, int fd)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int other = 0; other < 64; other++)
        if (other != fd)
            close(other);
    FILE *out = fdopen(fd, "w");
    if (out) {
        work(out, context);
        fputs(LAST_WORDS, out);
        fclose(out);
    }
    _exit(0);
}

char *answer_from_child(void (*work)(FILE *out, void *context), void *context, int64_t deadline_ns,
                        size_t *size)
{
    int fd;
    pid_t parent = getpid(), child;
    if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns || (child = child_fork(LINK_PIPE, &fd)) < 0)
        return NULL;
    if (child == 0) {
        child_die_with(parent);
        answer(work, context, fd);
    }
    struct buffer got;
    if (copy_until(fd, deadline_ns, buffer_open(&got)))
        child_wait(child);
    else /* a child that a file system has stalled may not even die, so it is not waited for */
        kill(child, SIGKILL);
    char *text = buffer_close(&got);
    *size = got.size - strlen(LAST_WORDS);
    if (got.size < strlen(LAST_WORDS) || strcmp(text + *size, LAST_WORDS) != 0) {
        free(text);
        return NULL;
    }
    text[*size] = '\0';
    return text;
}

bool run_aside(void (*work)(void *context), void *context, double wait_s, unsigned life_s)
{
    int fd;
    pid_t child = child_fork(LINK_PIPE, &fd);
    if (child < 0) {
        work(context);
        return true;
    }
    if (child == 0) {
        child_die_after(life_s);
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
        /* It lets go of the caller's streams, or whoever reads those would wait for it after all.
         */
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
            dup2(fd, stream);
        work(context);
        _exit(0);
    }
    if (!copy_until(fd, clock_ns(CLOCK_MONOTONIC) + (int64_t)(wait_s * 1e9), stderr))
        return false;
    int status = child_wait(child);
    if (WIFSIGNALED(status))
        tell_user("a helper process was killed (%s), perhaps by a limit of `ulimit`; " WHO_FINISHES,
                  strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        tell_user("a helper process could not go on; " WHO_FINISHES);
    return true;
}
