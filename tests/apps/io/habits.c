/* Ranks with known habits in their files, for the tests of what reports make of them.
 *
 * usage: habits usual | stuck | mapped | raw */
#include <fcntl.h>
#include <jobprof.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    UNSEEN_MIB = 48,
};

static char block[MIB];
static int rank;

static long checked(long result)
{
    if (result < 0) {
        perror("habits");
        exit(1);
    }
    return result;
}

static int create(const char *name)
{
    return (int)checked(open(name, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

/* All read the 40 KiB of mesh.in, and look for five files that are not there. */
static void load(void)
{
    jobprof_begin("load");
    int fd = (int)checked(open("mesh.in", O_RDONLY));
    for (int i = 0; i < 10; i++)
        checked(read(fd, block, 4096));
    close(fd);
    for (int i = 0; i < 5; i++)
        if (access("absent.cfg", R_OK) == 0)
            exit(1);
    jobprof_end("load");
}

/* Each writes a file of its own in order, and rank 1 writes another from back to front. */
static void save(void)
{
    char name[32];
    snprintf(name, sizeof name, "out-%d.dat", rank);
    jobprof_begin("save");
    int fd = create(name);
    for (int i = 0; i < 100 * (rank + 1); i++)
        checked(write(fd, block, 100));
    checked(fsync(fd));
    close(fd);
    if (rank == 1) {
        jobprof_begin("index");
        fd = create("index.dat");
        for (int i = 20; i > 0; i--)
            checked(pwrite(fd, block, 8, 16L * i));
        close(fd);
        jobprof_end("index");
    }
    jobprof_end("save");
}

/* The test holds a lease on the file, so opening it blocks. */
static void get_stuck(const char *path)
{
    struct stat facts;
    if (rank == 1) {
        checked(stat(path, &facts));
        jobprof_begin("restart");
        checked(open(path, O_RDONLY));
        jobprof_end("restart");
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_unseen(int is_mapped)
{
    int fd = create("unseen.dat");
    size_t size = (size_t)UNSEEN_MIB * MIB;
    if (is_mapped) {
        checked(ftruncate(fd, (off_t)size));
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        checked(memory == MAP_FAILED ? -1 : 0);
        memset(memory, 1, size);
        munmap(memory, size);
    }
    for (int i = 0; !is_mapped && i < UNSEEN_MIB; i++)
        checked(syscall(SYS_write, fd, block, MIB));
    close(fd);
    unlink("unseen.dat");
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "mapped") == 0 || strcmp(argv[1], "raw") == 0) {
        write_unseen(*argv[1] == 'm');
        return 0;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    load();
    if (strcmp(argv[1], "stuck") == 0)
        get_stuck("private-name.h5");
    save();
    MPI_Finalize();
    return 0;
}
