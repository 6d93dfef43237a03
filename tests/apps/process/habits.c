/* Things that programs do which trip preloaded libraries up; the first argument names one. */
#include <fcntl.h>
#include <jobprof.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

static char *self;

static void visit(const char *name, int times)
{
    for (int i = 0; i < times; i++) {
        jobprof_begin(name);
        jobprof_end(name);
    }
}

static int forks(void)
{
    jobprof_begin("main");
    visit("before", 5);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            visit("child", 2);
            jobprof_end("main");
            exit(9);
        }
        waitpid(child, NULL, 0);
    }
    visit("after", 1);
    jobprof_end("main");
    return system("for i in $(seq 1000); do /bin/true; done");
}

static int execs(void)
{
    visit("first", 1);
    return execl(self, self, "tidies", NULL);
}

/* Enough new names follow to make the journal grow. */
static int tidies(void)
{
    int first_free = open("/dev/null", O_RDONLY);
    printf("first free descriptor %d\n", first_free);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    clearenv();
    for (int i = 0; i < 2000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        visit(name, 1);
    }
    return chdir("/");
}

static int consumes(void)
{
    static char block[MIB];
    char *volatile memory = malloc((size_t)64 * MIB);
    int fd = open("written", O_RDWR | O_CREAT, 0600);
    for (size_t i = 0; memory && i < 64; i++)
        memcpy(memory + i * MIB, block, MIB);
    free(memory);
    for (int i = 0; i < 8; i++)
        if (write(fd, block, MIB) != MIB || pread(fd, block, MIB / 2, 0) != MIB / 2)
            return 1;
    while (clock() < CLOCKS_PER_SEC / 5)
        continue;
    return 0;
}

static int overflows(void)
{
    volatile char *volatile block = malloc(8);
    visit("before", 1);
    block[8] = 1;
    free((void *)block);
    return 0;
}

static int leaves_abruptly(void)
{
    jobprof_begin("main");
    _exit(3);
}

static void exit_42(int number)
{
    (void)number;
    _exit(42);
}

/* A kilobyte more than the kernel needs for a signal, with a guard page below. */
static int exits_on_small_stack(void)
{
    size_t guard = 1 << 16, size = getauxval(AT_MINSIGSTKSZ) + 1024;
    char *memory =
        mmap(NULL, 2 * guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, guard, PROT_NONE);
    if (sigaltstack(&(stack_t){.ss_sp = memory + guard, .ss_size = size < 4096 ? 4096 : size},
                    NULL) < 0)
        return 1;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = exit_42, .sa_flags = SA_ONSTACK}, NULL);
    return raise(SIGTERM);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"exits_on_small_stack", exits_on_small_stack},
                 {"forks", forks},
                 {"execs", execs},
                 {"tidies", tidies},
                 {"consumes", consumes},
                 {"overflows", overflows},
                 {"leaves_abruptly", leaves_abruptly}};
    self = argv[0];
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            return cases[i].run();
    return 2;
}
