/* What a program does through `syscall` that changes the meaning of its other calls. */
#include "io/calls.h"
#include "io/descriptors.h"

#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif

void io_note_system_call(word number, word first, word second)
{
    switch (number) {
    case SYS_close:
        descriptor_forget((int)first);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        descriptor_forget((int)second);
        break;
    case SYS_close_range:
        descriptors_forget((unsigned)first, (unsigned)second);
        break;
    case SYS_chdir:
    case SYS_fchdir:
        io_forget_working_folder();
        break;
    case SYS_io_uring_setup:
        book_blind_spot(IO_USED_URING);
        break;
    case SYS_io_setup:
        book_blind_spot(IO_USED_AIO);
        break;
    default:
        break;
    }
}
