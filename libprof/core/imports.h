/* The library's own calls to libc. A program may have a function or variable of its own called
 * `open` or `rename`, and the loader then binds our calls to that. */
#ifndef CORE_IMPORTS_H
#define CORE_IMPORTS_H

/* Points such calls past the program, once. Call it before anything else that uses libc. */
void imports_bypass_program(void);

#endif
