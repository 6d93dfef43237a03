/* What programs do with sigaltstack. It prints what it sees, which sampling must not change. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile double sink;
static volatile int flags_in_handler;

static void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink = sink * 0.999 + 1;
}

static void show(const char *when, const void *expected)
{
    stack_t now;
    sigaltstack(NULL, &now);
    printf("%s: flags %d, size %zu, own %d\n", when, now.ss_flags, now.ss_size,
           now.ss_sp == expected);
}

static void use_much_stack(int number)
{
    volatile char room[400000];
    for (size_t at = sizeof room; at >= 512; at -= 512)
        room[at - 1] = (char)number;
    stack_t now;
    sigaltstack(NULL, &now);
    flags_in_handler = now.ss_flags;
}

static void handle(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    printf("in the handler: flags %d\n", flags_in_handler);
}

int main(void)
{
    show("at first", NULL);
    handle();
    static const size_t sizes[] = {6000, 32768, 1 << 19, 1 << 20};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        char *memory = calloc(2, sizes[i]), *stack = memory + sizes[i];
        printf("set: %d\n", sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizes[i]}, NULL));
        compute();
        printf("untouched: %d\n", memcmp(memory, memory + 1, 2 * sizes[i] - 1) == 0);
        show("then", stack);
        if (sizes[i] > 450000)
            handle();
        free(memory);
        compute();
    }
    printf("too small: %d\n", sigaltstack(&(stack_t){.ss_size = 16}, NULL));
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    show("at last", NULL);
    return 0;
}
