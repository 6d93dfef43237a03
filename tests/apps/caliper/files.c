/* Reads and writes known amounts in regions. It is configured by CALI_CONFIG. */
#include <caliper/cali.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char block[4096];

int main(void)
{
    CALI_MARK_BEGIN("save");
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 3; i++)
        if (write(fd, block, sizeof block) != sizeof block)
            return EXIT_FAILURE;
    CALI_MARK_BEGIN("log");
    FILE *log = fopen("log", "w");
    if (!log || fputs("0123456789", log) < 0 || fclose(log))
        return EXIT_FAILURE;
    CALI_MARK_END("log");
    CALI_MARK_END("save");

    CALI_MARK_BEGIN("load");
    ssize_t got = pread(fd, block, 1000, 0);
    CALI_MARK_END("load");
    return got == 1000 && close(fd) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
