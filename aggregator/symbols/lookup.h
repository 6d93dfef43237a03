/* Looks a binary's addresses up, all in one pass. It runs in a process that ends afterwards, which
 * owns the text. */
#ifndef SYMBOLS_LOOKUP_H
#define SYMBOLS_LOOKUP_H

#include "symbols/binary.h"

/* A function, and where in it the address is or the next function was inlined. */
struct source_frame {
    const char *function; /* as the binary spells it; "" if it is not known */
    const char *file;     /* likewise */
    int64_t line;
};

struct code_place {
    uint32_t address;
    uint32_t frame_count;
    struct source_frame *frames; /* outermost first */
};

/* Both take places in the order of their addresses. The first gives each one frame. */
void lookup_symbols(const struct binary_files *files, struct code_place *places, size_t count);
void lookup_lines(Elf *debug, struct code_place *places, size_t count);

/* Returns the index of the first place at or after `address`. */
static inline size_t first_place_from(const struct code_place *places, size_t count,
                                      uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (places[middle].address < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#endif
