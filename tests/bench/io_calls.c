/* Calls on a file in /dev/shm, through the wrappers and past them. Past them, stdio's buffer is
 * still emptied through the library, so that is compared with a run without it. */
#include "measure.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[] = "/dev/shm/jobprof-bench-XXXXXX";
static int fd;
static FILE *stream;
static __typeof__(&write) libc_write;
static __typeof__(&open) libc_open;
static __typeof__(&close) libc_close;

static void write_with(__typeof__(&write) function, int repeats)
{
    lseek(fd, 0, SEEK_SET);
    for (int i = 0; i < repeats; i++)
        if (function(fd, "x", 1) != 1)
            exit(1);
}

static void writes(int repeats)
{
    write_with(write, repeats);
}

static void bare_writes(int repeats)
{
    write_with(libc_write, repeats);
}

static void opens(int repeats)
{
    for (int i = 0; i < repeats; i++)
        close(open(path, O_RDONLY));
}

static void bare_opens(int repeats)
{
    for (int i = 0; i < repeats; i++)
        libc_close(libc_open(path, O_RDONLY));
}

static void buffered(int repeats)
{
    static size_t (*volatile put)(const void *, size_t, size_t, FILE *) = fwrite;
    rewind(stream);
    for (int i = 0; i < repeats; i++)
        put("x", 1, 1, stream);
}

static void formatted(int repeats)
{
    rewind(stream);
    for (int i = 0; i < repeats; i++)
        fprintf(stream, "%d\n", i & 7);
}

int main(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    libc_write = (__typeof__(&write))dlsym(libc, "write");
    libc_open = (__typeof__(&open))dlsym(libc, "open");
    libc_close = (__typeof__(&close))dlsym(libc, "close");
    if ((fd = mkstemp(path)) < 0 || !(stream = fopen(path, "w")))
        return 1;
    struct measurement measurements[] = {
        {"floor", floor_batch, 2000},     {"write", writes, 500},
        {"bare_write", bare_writes, 500}, {"open", opens, 100},
        {"bare_open", bare_opens, 100},   {"fwrite", buffered, 8192},
        {"fprintf", formatted, 4096}};
    measure(measurements, sizeof measurements / sizeof *measurements, 600);
    print_measurements(measurements, sizeof measurements / sizeof *measurements);
    return unlink(path);
}
