/* A program whose own functions and variables happen to have names that libc uses too. Its library
 * does the same: see libc_names_library.c. */
#include <jobprof.h>

int printf(const char *format, ...);
int wait(int days, int hours, double share);

int getpid = 3, mmap[4];
double getrusage = 0.5;

void open(void)
{
    printf("the valve opens\n");
}

void close(void)
{
    printf("the valve closes\n");
}

int clock_gettime(void)
{
    return printf("it is noon\n");
}

const char *getenv(void)
{
    return "wet and windy";
}

int main(void)
{
    jobprof_begin("main");
    open();
    printf("%s, %d, %d\n", getenv(), getpid, wait(1, 2, 0.5));
    close();
    jobprof_end("main");
    return 0;
}
