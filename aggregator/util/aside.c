#include "util/aside.h"

#include "journal/ticks.h"
#include "protocol.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* It lets go of the caller's streams, or whoever reads those would wait for it after all. */
static _Noreturn void be_child(void (*work)(void *), void *context, int output, unsigned life_s)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    alarm(life_s);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(output, fd);
    work(context);
    _exit(0);
}

static bool pass_on_until_closed(int fd, double wait_s)
{
    double deadline_ms = (double)clock_ns(CLOCK_MONOTONIC) / 1e6 + wait_s * 1e3, left_ms;
    while ((left_ms = deadline_ms - (double)clock_ns(CLOCK_MONOTONIC) / 1e6) > 0) {
        char text[4096];
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left_ms + 1) <= 0)
            continue;
        ssize_t length = read(fd, text, sizeof text);
        if (length == 0 || (length < 0 && errno != EINTR))
            return true;
        if (length > 0)
            fwrite(text, 1, (size_t)length, stderr);
    }
    return false;
}

static void tell_if_it_died(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        tell_user("a helper process was killed (%s), perhaps by a limit of `ulimit`; " WHO_FINISHES,
                  strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        tell_user("a helper process could not go on; " WHO_FINISHES);
}

bool run_aside(void (*work)(void *context), void *context, double wait_s, unsigned life_s)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        work(context);
        return true;
    }
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        be_child(work, context, ends[1], life_s);
    }
    close(ends[1]);
    if (child < 0)
        work(context);
    bool ended = pass_on_until_closed(ends[0], wait_s);
    close(ends[0]);
    if (ended && child > 0)
        tell_if_it_died(child);
    return ended;
}
