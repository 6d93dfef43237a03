/* consumer SECONDS leak|steady: in each 50 ms it computes for 10, writes 100,000 bytes, and with
 * `leak` keeps a further MiB. Its pid goes to the file `client`. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    FILE *client = fopen("client", "w");
    fprintf(client, "%d", getpid());
    fclose(client);
    static char block[100000];
    int sink = open("/dev/null", O_WRONLY), turns = (int)(20 * strtod(argv[1], NULL));
    double start_s = seconds_on(CLOCK_MONOTONIC);
    for (int turn = 1; turn <= turns; turn++) {
        char *memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(memory, 1, MIB);
        if (strcmp(argv[2], "leak") != 0)
            munmap(memory, MIB);
        if (write(sink, block, sizeof block) < 0)
            return 1;
        while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 0.01 * turn)
            continue;
        while (seconds_on(CLOCK_MONOTONIC) < start_s + 0.05 * turn)
            usleep(5000);
    }
    return 0;
}
