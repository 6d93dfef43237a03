#include "helper.h"

#include "cgroup.h"
#include "journal/ticks.h"
#include "options.h"
#include "protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_OUTPUT = 1 << 18,
    MOST_TRIES = 3
};

static void append(struct helper *helper, char *argument)
{
    char **argv = argument ? realloc(helper->argv, (helper->argc + 2) * sizeof *argv) : NULL;
    if (!argv) {
        free(argument);
        helper->lacks_memory = true;
        return;
    }
    argv[helper->argc++] = argument;
    argv[helper->argc] = NULL;
    helper->argv = argv;
}

/* The plugin is PREFIX/lib/jobprof/spank_jobprof.so, and may be reached through a link. */
static char *command_path(void)
{
    Dl_info self;
    char *plugin = dladdr((void *)command_path, &self) ? realpath(self.dli_fname, NULL) : NULL;
    char *path = NULL;
    if (plugin &&
        asprintf(&path, "%.*s/../../bin/jobprof", (int)(strrchr(plugin, '/') - plugin), plugin) < 0)
        path = NULL;
    free(plugin);
    return path;
}

static int deadline_s(void)
{
    return plugin_options.deadline_s ? plugin_options.deadline_s : DEADLINE_SECONDS;
}

void helper_init(struct helper *helper, const char *phase)
{
    *helper = (struct helper){0};
    append(helper, command_path());
    append(helper, strdup("hook"));
    append(helper, strdup(phase));
    helper_add(helper, "site", plugin_options.site);
    helper_add_number(helper, "deadline", deadline_s());
}

void helper_add(struct helper *helper, const char *key, const char *value)
{
    char *argument = NULL;
    if (value)
        append(helper, asprintf(&argument, "%s=%s", key, value) < 0 ? NULL : argument);
}

void helper_add_number(struct helper *helper, const char *key, long long value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", value);
    helper_add(helper, key, text);
}

void helper_add_job(struct helper *helper, const char *(*get)(void *context, const char *name),
                    void *context)
{
    static const char *const names[] = {
        ENV_REQUEST,          ENV_LAUNCH_TOKEN,      ENV_JOB_NAME,         ENV_PARENT_ARRAY,
        "SLURM_JOB_ID",       "SLURM_JOB_NAME",      "SLURM_JOB_ACCOUNT",  "SLURM_JOB_PARTITION",
        "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_CLUSTER_NAME", "SLURM_SUBMIT_DIR",
        "SLURM_UMASK",        "SLURM_PROFILE",       "SLURM_JOBPROF_RUN",  "SLURM_JOBPROF_HOME"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        helper_add(helper, names[i], get(context, names[i]));
    static const char *const for_index[] = {"HOME", "SLURM_JOBPROF_INDEX", "SLURM_HET_SIZE",
                                            "SLURM_JOB_ID_HET_GROUP_0"};
    for (size_t i = 0; i < sizeof for_index / sizeof *for_index; i++)
        helper_add(helper, for_index[i], get(context, for_index[i]));
}

/* Everything from here to the exec runs in the child of a threaded process. */

static bool become(const struct helper_user *user)
{
    /* A child of slurmstepd would be immune to the OOM killer. */
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        (void)!write(fd, "0", 1);

    if (geteuid() == 0 && setgroups((size_t)user->group_count, user->groups) < 0)
        return false;
    return setresgid(user->gid, user->gid, user->gid) == 0 &&
           setresuid(user->uid, user->uid, user->uid) == 0 && chdir("/") == 0;
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && most <= limit.rlim_max)
        setrlimit(resource, &(struct rlimit){most, most});
}

/* In place of the job's limits. */
static void limit_resources(void)
{
    lower_limit(RLIMIT_AS, (rlim_t)4 << 30);
    lower_limit(RLIMIT_CPU, DEADLINE_SECONDS);
    lower_limit(RLIMIT_CORE, 0);
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur && fd < 1 << 20; fd++)
        close((int)fd);
}

/* The user's modules choose libraries for the user's programs, not for ours. */
static void drop_loader_variables(void)
{
    char **kept = environ;
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, "LD_", strlen("LD_")) != 0 &&
            strncmp(*entry, "HDF5_", strlen("HDF5_")) != 0)
            *kept++ = *entry;
    if (kept)
        *kept = NULL;
}

/* A cancelled step is signalled again while it is being sealed. proctrack/linuxproc then kills each
 * descendant of slurmstepd that has another name, so the helper must be none by its exec. */
static void wait_to_be_orphaned(pid_t parent)
{
    while (getppid() == parent)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static _Noreturn void exec_helper(const struct helper *helper, const struct helper_user *user,
                                  bool keeps_environment, int output)
{
    char *const no_environment[] = {"PATH=/usr/bin:/bin", helper->hidden, NULL};
    sigset_t none;
    sigemptyset(&none);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_IGN); /* the job is being ended, which is when its profile matters most */
    if (setsid() < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) < 0 || (user && !become(user)))
        _exit(1);
    if (helper->input)
        dup2(open(helper->input, O_RDONLY | O_NOFOLLOW | O_NONBLOCK), STDIN_FILENO);
    close_from(3);
    drop_loader_variables();
    pid_t parent = getpid();
    if (fork() == 0) {
        wait_to_be_orphaned(parent);
        sigprocmask(SIG_SETMASK, &none, NULL);
        /* Past our own preloaded library, which would count this as a program that it missed. */
        syscall(SYS_execve, helper->argv[0], helper->argv,
                keeps_environment ? environ : no_environment);
    }
    _exit(0);
}

int64_t now_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

/* Reads until the helper closes its end. Returns false if the deadline comes first. */
static bool read_output(struct helper *helper, int fd)
{
    int64_t deadline = now_ms() + deadline_s() * INT64_C(1000);
    for (int64_t left; (left = deadline - now_ms()) > 0;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left) <= 0)
            continue;
        ssize_t length =
            read(fd, helper->output + helper->output_size, MOST_OUTPUT - helper->output_size);
        if (length == 0 || (length < 0 && errno != EINTR))
            return true;
        if (length > 0)
            helper->output_size += (size_t)length;
    }
    return false;
}

/* srun shows what is for the log only with -v. */
static void show_line(const char *line, int length, bool for_user)
{
    bool in_slurmstepd = spank_context() == S_CTX_REMOTE;
    if (for_user && in_slurmstepd)
        slurm_spank_log("%.*s", length, line);
    else if (for_user)
        fprintf(stderr, "%.*s\n", length, line);
    else if (in_slurmstepd)
        slurm_info("%.*s", length, line);
    else
        slurm_verbose("%.*s", length, line);
}

static void show(const char *text, bool for_user)
{
    while (*text) {
        bool marked = *text == *LOG_MARK;
        int length = (int)strcspn(text += marked, "\n");
        show_line(text, length, for_user && !marked);
        text += length + (text[length] != '\0');
    }
}

/* Returns false if a signal for the step killed our child before the helper had said anything. */
static bool run_once(struct helper *helper, const struct helper_user *user, const char *cgroup)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return true;
    pid_t child = fork();
    if (child == 0) {
        if (cgroup)
            cgroup_join(cgroup);
        if (user)
            limit_resources();
        exec_helper(helper, user, !user, ends[1]);
    }
    close(ends[1]);

    helper->was_late = child > 0 && !read_output(helper, ends[0]);
    close(ends[0]);
    if (helper->was_late)
        kill(-child, SIGKILL); /* not yet waited for, so the group's id is still its own */
    while (child > 0 && waitpid(child, &status, helper->was_late ? WNOHANG : 0) < 0 &&
           errno == EINTR)
        continue;
    return helper->was_late || helper->output_size || !WIFSIGNALED(status);
}

void helper_run(struct helper *helper, const struct helper_user *user)
{
    if (helper->lacks_memory || !(helper->output = calloc(1, MOST_OUTPUT + 1)))
        return;
    /* The child is born in the step's cgroup, and leaving it can take tens of milliseconds. */
    char *cgroup = user ? cgroup_outside_job() : NULL;
    for (int tries = 1; !run_once(helper, user, cgroup) && tries < MOST_TRIES; tries++)
        continue;
    free(cgroup);
    helper->succeeded = !helper->was_late && strlen(helper->output) < helper->output_size;
}

void helper_start_detached(const struct helper *helper, const struct helper_user *user,
                           const char *cgroup)
{
    pid_t child = helper->lacks_memory ? -1 : fork();
    if (child == 0) {
        if (cgroup && !cgroup_join(cgroup))
            _exit(1); /* left among a task's children, it could keep the task from ending */
        exec_helper(helper, user, false, open("/dev/null", O_WRONLY));
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

void helper_tell(const struct helper *helper)
{
    char trouble[PATH_MAX + 128] = "";
    if (!helper->output)
        snprintf(trouble, sizeof trouble, "jobprof: cannot start its helper");
    else if (helper->was_late)
        snprintf(trouble, sizeof trouble, "jobprof: gave up on \"%s\" after %d s; " WHO_FINISHES,
                 helper->argv[2], deadline_s());
    else if (!helper->output_size)
        snprintf(trouble, sizeof trouble, "jobprof: cannot run %s, or it was killed",
                 helper->argv[0]);
    else if (!helper->succeeded)
        snprintf(trouble, sizeof trouble, "jobprof: \"%s\" did not finish; " WHO_FINISHES,
                 helper->argv[2]);
    show(helper->output ? helper->output : "", helper->succeeded || !helper->is_unasked);
    show(trouble, !helper->is_unasked);
}

char *helper_next_entry(const struct helper *helper, const char *entry)
{
    if (!helper->succeeded)
        return NULL;
    size_t at = entry ? (size_t)(entry - helper->output) : 0;
    at += strlen(helper->output + at) + 1;
    return at < helper->output_size ? helper->output + at : NULL;
}

void helper_destroy(struct helper *helper)
{
    for (size_t i = 0; i < helper->argc; i++)
        free(helper->argv[i]);
    free(helper->argv);
    free(helper->hidden);
    free(helper->output);
    *helper = (struct helper){0};
}
