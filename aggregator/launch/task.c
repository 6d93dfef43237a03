#include "launch/task.h"

#include "journal/environment.h"
#include "loadable_task.h"
#include "task_note.h"
#include "util/child.h"
#include "util/limits.h"
#include "variables.h"

#include <errno.h>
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

static void wait_passing_signals_on(struct task *task, const sigset_t *signals)
{
    while (wait4(task->pid, &task->wait_status, WNOHANG, &task->usage) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        /* One from the terminal has reached the command already. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL &&
            info.si_pid != task->pid)
            kill(task->pid, number);
    }
}

struct task task_run(char **argv, const struct names *environment)
{
    static const int passed[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, original_mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(passed); i++)
        sigaddset(&signals, passed[i]);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    sighandler_t original_handler = signal(SIGCHLD, SIG_DFL);

    int fd;
    struct task task = {.pid = child_fork(LINK_PIPE, &fd)};
    if (task.pid <= 0) {
        int cause = errno;
        signal(SIGCHLD, original_handler);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        if (task.pid < 0)
            return (struct task){.exec_errno = cause};
        become_command(argv, environment, fd);
    }
    (void)!read(fd, &task.exec_errno, sizeof task.exec_errno);
    close(fd);
    wait_passing_signals_on(&task, &signals);
    return task;
}
