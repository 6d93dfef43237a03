/* Reads CPython's frames from a signal handler, with or without the interpreter's lock. */
#ifndef CORE_STACKS_PYTHON_H
#define CORE_STACKS_PYTHON_H

#include "core/stacks/modules.h"

enum {
    REMEMBERED_LINES = 256
};

struct python_frame {
    /* Within the native frame of the interpreter that runs it. */
    uintptr_t on_stack;
    struct frame_key key;
};

/* One thread's. */
struct python_reader {
    struct python_line {
        uint64_t hash;
        uint32_t code, line;
    } lines[REMEMBERED_LINES];
    char text[2 * (JOURNAL_NAME_MAX + 1)];
};

/* Takes note of an object that is an interpreter, and gives its module a role. */
void python_examine(struct peeker *peeker, const struct elf_object *object, struct module *module);

/* Returns the top of the calling thread's Python stack, or 0. It holds while the thread stays in
 * its present call from Python. */
uintptr_t python_top(struct peeker *peeker);

/* Reads at most `most` frames from that top, innermost first. Returns how many. */
size_t python_read(struct python_reader *reader, struct peeker *peeker, uintptr_t top,
                   struct python_frame *frames, size_t most);

/* These three are for a thread that Python has called, outside any signal handler. They ask the
 * kernel nothing. A frame is 0 where there is none. */
uintptr_t python_innermost_frame(void);
uintptr_t python_outer_frame(uintptr_t frame);
/* Returns a hash of the instruction that the frame is at. */
uint64_t python_place(uintptr_t frame);

/* Returns the frame's file, which holds until the reader's next use; or NULL if the frame runs none
 * of the program's code. */
const char *python_describe(struct python_reader *reader, struct peeker *peeker, uintptr_t frame,
                            struct frame_key *key);

/* For the child of a fork. */
void python_forget_records(struct python_reader *reader);

#endif
