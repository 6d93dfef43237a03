/* One function of libc as calls.def describes it, and the handlers that its wrapper may hand it to.
 * Arguments travel as machine words, counted from 1. */
#ifndef IO_CALLS_H
#define IO_CALLS_H

#include "core/looks.h"

typedef long word;
typedef word io_function(word, word, word, word, word, word);

enum io_handle {
    HANDLE_DESCRIPTOR,
    HANDLE_STREAM, /* FILE * */
    HANDLE_FOLDER, /* DIR * */
};

/* The commonest calls, which have at most four arguments. */
enum io_brief {
    BRIEF_READ = 1,
    BRIEF_WRITE,
    BRIEF_OPEN,
    BRIEF_CLOSE,
};

struct io_call {
    struct plain_call on_file, on_other; /* the latter for a pipe, socket or terminal */
    uint8_t handle;                      /* what it returns, or takes first */
    /* Positions, or 0. Beside a path, `fd` is the folder that the path starts from. */
    uint8_t fd, path, flags, size, offset;
    uint8_t target; /* where a copy goes, where a range ends, or an array for two descriptors */
    uint8_t brief;
};

#define IO_CALL(shown, ...)                                         \
    {                                                               \
        {#shown, PLAIN_FILE}, {#shown, PLAIN_BLOCKING}, __VA_ARGS__ \
    }

/* A call on its way. */
struct io_request {
    const struct io_call *call;
    io_function *real;
    word arg[7];
};

static inline word io_pass_on(const struct io_request *r)
{
    return r->real(r->arg[1], r->arg[2], r->arg[3], r->arg[4], r->arg[5], r->arg[6]);
}

/* Each makes the real call, records it, and returns its result with its errno. */
typedef word io_handler(const struct io_request *r);

/* transfers.c */
io_handler io_read, io_write, io_copy, io_seek;
/* on_descriptors.c */
io_handler io_sync, io_on_descriptor, io_list, io_map;
io_handler io_close, io_close_many, io_create, io_replace, io_make_stream, io_control;
/* on_paths.c */
io_handler io_open, io_on_path, io_read_link, io_change_folder;
void io_forget_working_folder(void);

/* The same for brief calls. Their wrappers jump here, as each return after a system call is
 * mispredicted. */
typedef word io_brief_handler(word a, word b, word c, word d, const struct io_call *call,
                              io_function *real);
io_brief_handler io_read_briefly, io_write_briefly, io_open_briefly, io_close_briefly;

/* system_calls.c: takes note of one that the program is about to make through `syscall`. */
void io_note_system_call(word number, word first, word second);

#endif
