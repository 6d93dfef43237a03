/* Handles the signal whose number is its first argument. Then it goes on, or with a second argument
 * dies of that signal, as crash reporters do. */
#include <jobprof.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static sigjmp_buf resume;
static int dies;

static void on_signal(int number)
{
    jobprof_begin("handler");
    jobprof_end("handler");
    if (!dies)
        siglongjmp(resume, 1);
    signal(number, SIG_DFL);
    raise(number);
}

/* What a program would find if a tool had handled, ignored or blocked a signal. */
static void print_dispositions(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d%d ", action.sa_handler != SIG_DFL, sigismember(&blocked, number));
    }
    puts("");
}

int main(int argc, char **argv)
{
    int number = argc > 1 ? (int)strtol(argv[1], NULL, 10) : SIGTERM;
    dies = argc > 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    jobprof_begin("main");
    print_dispositions();
    sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL);
    if (sigsetjmp(resume, 1) == 0) {
        if (number == SIGSEGV)
            *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
        if (number == SIGABRT)
            abort();
        raise(number);
        return 1;
    }
    puts("went on");
    jobprof_end("main");
    return 0;
}
