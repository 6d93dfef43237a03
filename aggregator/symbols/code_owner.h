/* Whose code a frame is. A call on a file is made by libc for a C++ stream for the program, and
 * only the program's line is of use to its author. */
#ifndef SYMBOLS_CODE_OWNER_H
#define SYMBOLS_CODE_OWNER_H

#include <stdbool.h>

/* From the most telling to the least. */
enum code_owner {
    CODE_OF_PROGRAM,
    CODE_OF_PACKAGE, /* an installed Python package, which may yet be the program */
    CODE_OF_RUNTIME, /* a language's runtime or standard library, or a library for I/O */
};

enum code_owner owner_of_module(const char *path);

/* For a function in a module of the program: a library's may be linked or inlined there. `file` is
 * "" if it is not known. */
enum code_owner owner_of_native_function(const char *function, const char *file);

enum code_owner owner_of_python_function(const char *function, const char *file);

/* Whether a package manager put it there, so that its user cannot just compile it again. */
bool module_is_installed(const char *path);

#endif
