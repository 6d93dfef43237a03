/* Which place in the program an MPI call comes from: past Fortran's bindings and other tools of the
 * profiling interface, and for Python the script's line. A thread works each address out once. */
#ifndef MPI_CALLERS_H
#define MPI_CALLERS_H

#include "core/map.h"
#include "core/stacks/records.h"
#include "core/stacks/registers.h"
#include "mpi/call.h"

/* A wrapper's own words. Handlers get `arg`, and must pass on that very array. */
#define WRAPPER_WORDS(count)   \
    struct {                   \
        word caller_sp, frame; \
        word arg[count];       \
    }
#define WRAPPER_ORIGIN (word) __builtin_dwarf_cfa(), (word)__builtin_frame_address(0)

/* A frame, as it is when its call returns. */
struct caller {
    uintptr_t pc, sp, fp;
};

static inline struct caller caller_of(const word *arg)
{
    const word *frame = (const word *)arg[-1];
    return (struct caller){registers_plain_address(frame[1]), arg[-2], frame[0]};
}

/* One thread's. All zeros at first. */
struct callers {
    struct map places; /* an address, or the hash of a place in Python -> what it is */
    unsigned unloadings;
};

struct found_caller {
    const struct frame_key *key; /* until the next use of the callers; NULL if there is no room */
    bool is_direct;              /* every call that returns to this address has this key */
};

/* It does not change errno. */
struct found_caller callers_find(struct callers *callers, const struct mpi_call *call,
                                 struct caller caller);

#endif
