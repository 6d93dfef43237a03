#include "launch/child.h"

#include "journal/environment.h"
#include "loadable_task.h"
#include "task_note.h"
#include "util/limits.h"
#include "variables.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_command(char **argv, const struct names *environment, int report_fd)
{
    for (size_t i = 0; i < environment->count; i++)
        variables_change(&own_variables, environment->items[i]);
    const char *spool = getenv(ENV_SPOOL);
    if (spool) {
        putenv(xformat(ENV_TASK "=0:%d", getpid()));
        task_note_write(spool, 0);
        if (!loadable_task(1, argv, 0, getenv("PATH"), spool))
            variables_unload(&own_variables);
    }
    limits_restore();
    execvp(argv[0], argv);
    int cause = errno;
    (void)!write(report_fd, &cause, sizeof cause);
    _exit(127);
}

static void wait_passing_signals_on(struct child *child, const sigset_t *signals)
{
    while (wait4(child->pid, &child->wait_status, WNOHANG, &child->usage) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        /* One from the terminal has reached the command already. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL &&
            info.si_pid != child->pid)
            kill(child->pid, number);
    }
}

struct child child_run(char **argv, const struct names *environment)
{
    static const int passed[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, original_mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(passed); i++)
        sigaddset(&signals, passed[i]);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    sighandler_t original_handler = signal(SIGCHLD, SIG_DFL);

    struct child child = {0};
    int ends[2];
    bool has_failed = pipe2(ends, O_CLOEXEC) < 0 || (child.pid = fork()) < 0;
    if (has_failed)
        child = (struct child){.exec_errno = errno};
    if (child.pid == 0) {
        signal(SIGCHLD, original_handler);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        if (has_failed)
            return child;
        become_command(argv, environment, ends[1]);
    }
    close(ends[1]);
    (void)!read(ends[0], &child.exec_errno, sizeof child.exec_errno);
    close(ends[0]);
    wait_passing_signals_on(&child, &signals);
    return child;
}
