/* Enters many regions, so that sealing needs memory, and then takes memory until it is killed.
 * Given a file on a tmpfs, it fills that instead, so all but a few MiB stay in use after its death.
 */
#include <fcntl.h>
#include <jobprof.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BITE = 1 << 16,
    LEFT_FREE = 3 << 20 /* with none, slurmstepd itself hangs */
};

int main(int argc, char **argv)
{
    static char bite[LEFT_FREE];
    for (int i = 0; i < 4000; i++) {
        char name[200];
        snprintf(name, sizeof name, "%0190d", i);
        jobprof_begin(name);
        jobprof_end(name);
    }
    jobprof_begin("feast");
    if (argc > 1) {
        memset(bite, 1, sizeof bite);
        int fd = open(argv[1], O_WRONLY | O_CREAT, 0600);
        while (write(fd, bite, BITE) > 0)
            continue;
        return 1;
    }
    for (;;) {
        void *more = mmap(NULL, BITE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (more == MAP_FAILED)
            return 1;
        memset(more, 1, BITE);
    }
}
