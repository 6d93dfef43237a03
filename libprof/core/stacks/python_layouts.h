/* Where CPython keeps what a sample needs. The tests check these against each release's headers. */
#ifndef CORE_STACKS_PYTHON_LAYOUTS_H
#define CORE_STACKS_PYTHON_LAYOUTS_H

#include <stdint.h>

/* Offsets. 0 for a `thread_activation` means that there is no _PyCFrame. */
struct python_layout {
    uint8_t minor;
    uint8_t thread_activation, current_frame; /* the latter in that, or else in the thread */
    uint8_t frame_code, frame_previous, frame_instruction;
    uint8_t frame_entry; /* `is_entry` in 3.11, and then `owner` */
    uint8_t code_first_line, code_instructions;
    uint8_t ascii_text, wide_text;
};

static const struct python_layout python_layouts[] = {
    {11, 56, 8, 32, 48, 56, 68, 72, 184, 48, 72},
    {12, 56, 0, 0, 8, 56, 70, 68, 192, 40, 56},
    {13, 0, 72, 0, 8, 56, 70, 68, 200, 40, 56},
    {14, 0, 72, 0, 8, 56, 74, 68, 208, 40, 56},
};

/* These are alike in all. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    BYTES_DATA = 32,
    TEXT_HASH = 24,
    TEXT_STATE = 32,
    TEXT_WIDTH_SHIFT = 2,
    TEXT_IS_COMPACT = 0x20,
    TEXT_IS_ASCII = 0x40,
    CODE_FILE = 112,
    CODE_NAME = 128,
    CODE_LINES = 136,
    ACTIVATION_PREVIOUS = 16,   /* in 3.11 */
    FIRST_OWNER_ON_STACK = 3,   /* from 3.12 */
    RUNTIME_FREE_THREADED = 16, /* from 3.13 */
};

#endif
