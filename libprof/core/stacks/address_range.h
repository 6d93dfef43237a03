#ifndef CORE_STACKS_ADDRESS_RANGE_H
#define CORE_STACKS_ADDRESS_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uintptr_t start, end;
};

static inline bool range_holds(struct address_range range, uintptr_t address, uintptr_t size)
{
    return address >= range.start && address < range.end && size <= range.end - address;
}

static inline bool ranges_overlap(struct address_range a, struct address_range b)
{
    return a.start < b.end && b.start < a.end;
}

#endif
