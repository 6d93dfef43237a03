/* The journal's records of the time that a main thread spent loading modules and libraries. */
#ifndef IMPORTS_RECORDS_H
#define IMPORTS_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_IMPORT = 41,
};

enum import_kind {
    IMPORT_OF_MODULE,
    IMPORT_AT_START, /* the constructors of a library that the program is linked to */
    IMPORT_BY_DLOPEN,
    IMPORT_OF_OTHERS, /* all that were too slight or too many to name */
    IMPORT_KINDS
};

/* Without the loads inside them, which have their own. */
struct import_figures {
    int64_t loads;
    int64_t ns, cpu_ns;
    int64_t mpi_ticks, file_ticks;    /* of `ns`; the second is an estimate without bias */
    int64_t uncached, uncached_bytes; /* modules that left no .pyc, and their source */
};

/* Text is cut short, perhaps within a character. */
struct import_key {
    uint32_t kind;
    uint32_t line;      /* of the outermost import, or 0 */
    char file[56];      /* likewise, without its folder */
    char statement[56]; /* the module that it asked for, or the library */
    char package[56];   /* the first part of the name of those that took the time */
};

struct journal_import {
    struct journal_record record;
    struct import_key key;
    struct import_figures figures;
    int64_t first_ns, last_ns; /* when the first began and the last ended, on the monotonic clock */
};

#endif
