/* Opens the very file that a process had loaded, and the file with its debug information. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "core/stacks/records.h"

#include <gelf.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum binary_state {
    BINARY_UNREAD, /* there was no time, or reading it failed */
    BINARY_GONE,
    BINARY_CHANGED,
    BINARY_WITHOUT_LINES,
    BINARY_LINES_UNREAD,
    BINARY_WHOLE,
};

struct binary_search {
    const char *spool, *debug_folder;
    size_t most_bytes; /* of memory, for reading one binary; or 0 */
};

/* They stay open for the life of the process. `debug` may be `code`, or NULL. */
struct binary_files {
    Elf *code, *debug;
};

/* Returns BINARY_WITHOUT_LINES or BINARY_LINES_UNREAD if it is found. */
enum binary_state binary_open(const char *path, const struct file_identity *identity,
                              const struct binary_search *search, struct binary_files *files);

/* Returns the section's header, or false if the file has none of that name with any bytes. */
bool binary_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
