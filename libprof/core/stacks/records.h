/* The journal's records of places in the program: one calling-context tree, which a process's
 * threads share and which samples and timed calls both point into; and the sites of calls. */
#ifndef CORE_STACKS_RECORDS_H
#define CORE_STACKS_RECORDS_H

#include "journal/layout.h"

#include <inttypes.h>
#include <stdbool.h>

enum {
    RECORD_MODULE = 12,
    RECORD_CODE = 13,
    RECORD_FRAMES = 14,
    RECORD_CALL_SITE = 36,
};

enum {
    FRAMES_IN_CHUNK = 102,
    BUILD_ID_BYTES = 32,
};

/* What a module's frames are to a call path. */
enum module_role {
    MODULE_PLAIN,
    MODULE_SYSTEM, /* libc and its parts */
    MODULE_LOADER,
    MODULE_VDSO,
    MODULE_OWN,
    MODULE_MPI,
    MODULE_OPENMP,
    MODULE_GPU,
    MODULE_PYTHON,
    MODULE_BRIDGE, /* from Python into C */
    MODULE_UNKNOWN_PYTHON,
};

/* What tells a file from any other, and from its own later contents. */
struct file_identity {
    uint64_t inode, size;
    int64_t changed_ns;
    uint8_t build_id_size;
    uint8_t build_id[BUILD_ID_BYTES];
};

/* A copy in the spool of a module that may not last, from its inode, size and time. */
#define KEPT_MODULE_FORMAT "%" PRIx64 "-%" PRIx64 "-%" PRIx64 ".module"

/* A program or a shared object. Its path follows. */
struct journal_module {
    struct journal_record record;
    struct file_identity file;
    uint32_t role;
};

/* A Python function. Its name follows, and then its file's. */
struct journal_code {
    struct journal_record record;
    uint32_t file_at; /* from the start of the name */
};

enum frame_kind {
    FRAME_UNFINISHED,
    FRAME_ROOT,   /* `owner` is a region, or 0 */
    FRAME_NATIVE, /* `owner` is a module */
    FRAME_PYTHON, /* `owner` is a code, and `place` a line */
    FRAME_CALL,   /* `owner` is the node of an MPI or a GPU call */
    FRAME_NOTE,   /* `place` is a frame_note */
    FRAME_KIND_COUNT
};

enum frame_note {
    NOTE_PARTIAL, /* frames are missing here */
    NOTE_UNKNOWN_CODE,
    NOTE_OPENMP,
    NOTE_OWN,
    NOTE_COMPILING,
    NOTE_PYTHON,  /* the interpreter, outside any frame of its own */
    NOTE_NO_ROOM, /* as NOTE_PARTIAL, in a tree that is nearly full */
    NOTE_COUNT
};

struct frame_key {
    uint32_t kind, owner;
    /* Of native code, as the module's file numbers its addresses: one within the instruction that
     * ran or called, and the function's first, or 0. */
    uint32_t place, entry;
};

/* Frames name each other by their offsets in the journal, and a parent comes first. */
struct journal_frame {
    struct frame_key key; /* it gets its kind last */
    uint32_t parent;
    uint32_t next; /* in the writer's hash chain */
    /* In periods: of samples that ended here, and of those whose deeper frames found no room. */
    uint64_t periods, cut_periods;
};

struct journal_frames {
    struct journal_record record;
    uint32_t taken; /* may count past the end */
    struct journal_frame frames[FRAMES_IN_CHUNK];
};

/* The calls of one MPI node that came from one place in the program. Its figures are exact, and
 * like the node's are always true of the node's present path. Several may have the same node and
 * key. What a node has beyond the sum of its sites came from places that found no room. */
struct journal_call_site {
    struct journal_record record;
    uint32_t node;
    uint32_t next;        /* a hint of the writer's own */
    struct frame_key key; /* FRAME_NATIVE, FRAME_PYTHON, NOTE_UNKNOWN_CODE or NOTE_PYTHON */
    uint64_t calls;       /* counted on entry */
    int64_t ticks;        /* as a node's: negative just while a call is open */
    uint64_t sent;        /* bytes; unlike the node's, with those of sends that were cancelled */
    int64_t found_at;     /* of polls: `ticks` when the last of them found something */
};

#endif
