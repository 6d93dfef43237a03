/* Starts a program in every way that libc has, and prints how each went.
 * usage: starts FOLDER NAME, where FOLDER is also on PATH. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char *folder, *name, path[4096], *arguments[] = {"program", "argument", NULL};

static void by_execl(void)
{
    execl(path, arguments[0], arguments[1], NULL);
}

static void by_execle(void)
{
    execle(path, arguments[0], arguments[1], NULL, environ);
}

static void by_execlp(void)
{
    execlp(name, arguments[0], arguments[1], NULL);
}

static void by_execv(void)
{
    execv(path, arguments);
}

static void by_execve(void)
{
    execve(path, arguments, environ);
}

static void by_execvp(void)
{
    execvp(name, arguments);
}

static void by_execvpe(void)
{
    execvpe(name, arguments, environ);
}

static void by_fexecve(void)
{
    fexecve(open(path, O_RDONLY | O_NONBLOCK), arguments, environ);
}

static void by_execveat(void)
{
#if __GLIBC_PREREQ(2, 34)
    execveat(open(folder, O_PATH), name, arguments, environ, 0);
#else
    by_execve();
#endif
}

static void exit_like(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void by_posix_spawn(void)
{
    pid_t child;
    if (!(errno = posix_spawn(&child, path, NULL, NULL, arguments, environ)))
        exit_like(child);
}

static void by_posix_spawnp(void)
{
    pid_t child;
    if (!(errno = posix_spawnp(&child, name, NULL, NULL, arguments, environ)))
        exit_like(child);
}

static void by_vfork(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        execve(path, arguments, environ);
        _exit(127);
    }
    exit_like(child);
}

static void on_signal(int number)
{
    (void)number;
    by_execve();
}

/* Three kilobytes more than the kernel needs for a signal, with a guard page below. */
static void by_a_handler(void)
{
    size_t guard = 1 << 16, size = getauxval(AT_MINSIGSTKSZ);
    size = (size ? size : 4096) + 3072;
    char *memory =
        mmap(NULL, 2 * guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, guard, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + guard, .ss_size = size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void with_a_huge_environment(void)
{
    static char *entries[10000];
    size_t count = 0;
    for (; environ[count]; count++)
        entries[count] = environ[count];
    while (count < 9999)
        entries[count++] = "FILLER=1";
    execve(path, arguments, entries);
}

int main(int argc, char **argv)
{
    static void (*const ways[])(void) = {by_execl,        by_execle,
                                         by_execlp,       by_execv,
                                         by_execve,       by_execvp,
                                         by_execvpe,      by_fexecve,
                                         by_execveat,     by_posix_spawn,
                                         by_posix_spawnp, by_vfork,
                                         by_a_handler,    with_a_huge_environment};
    if (argc != 3)
        return 2;
    folder = argv[1];
    name = argv[2];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        int status = 0;
        if (fork() == 0) {
            ways[i]();
            printf("way %zu: %s\n", i, strerror(errno));
            _exit(127);
        }
        wait(&status);
        printf("way %zu: status %#x\n", i, status);
    }
    return 0;
}
