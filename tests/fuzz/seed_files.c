#include "seed_files.h"

#include "io/visit.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static word make_system_call(word a, word b, word c, word d, word e, word number)
{
    return syscall(number, a, b, c, d, e);
}

#define ON_FILE(handler, name, a, b, c, ...)                                  \
    handler(&(struct io_request){&(struct io_call)IO_CALL(name, __VA_ARGS__), \
                                 make_system_call,                            \
                                 {0, (word)(a), (word)(b), (word)(c), 0600, 0, SYS_##name}})

void seed_files(void)
{
    const char *const names[] = {"out-1.dat", "out-2.dat", "db?password=1", "absent/file"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char byte = 0;
        word fd = ON_FILE(io_open, openat, AT_FDCWD, names[i], O_RDWR | O_CREAT, .fd = 1, .path = 2,
                          .flags = 3);
        ON_FILE(io_write, write, fd, &byte, 1, .size = 3);
        ON_FILE(io_read, read, fd, &byte, 1, .size = 3);
        ON_FILE(io_sync, fsync, fd, 0, 0, .fd = 0);
        ON_FILE(io_close, close, fd, 0, 0, .fd = 1);
    }
    io_shown_call->began = process_now();
}
