/* Takes demangled C++ names apart, by their brackets alone. Any text is safe. */
#ifndef UTIL_CXX_NAME_H
#define UTIL_CXX_NAME_H

#include <stddef.h>

/* Returns 1 if `text[at]` is a bracket that opens, -1 if it is one that closes, and otherwise 0. */
int cxx_name_bracket_at(const char *text, size_t at);

/* Finds what lies between a function's return type and its parameter list. */
void cxx_name_find_core(const char *name, size_t *start, size_t *end);

#endif
