/* Reads CPython's frames from a signal handler, with or without the interpreter's lock. */
#ifndef SAMPLING_PYTHON_PYTHON_H
#define SAMPLING_PYTHON_PYTHON_H

#include "sampling/modules.h"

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
void python_examine(const struct elf_object *object, struct module *module);

/* Returns the top of the calling thread's Python stack, or 0. It holds while the thread stays in
 * its present call from Python. */
uintptr_t python_top(struct peeker *peeker);

/* Reads at most `most` frames from that top, innermost first. Returns how many. */
size_t python_read(struct python_reader *reader, struct peeker *peeker, uintptr_t top,
                   struct python_frame *frames, size_t most);

/* For the child of a fork. */
void python_forget_records(struct python_reader *reader);

#endif
