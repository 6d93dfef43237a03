/* Which place in the program an MPI call comes from: past Fortran's bindings and other tools of the
 * profiling interface, and for Python the script's line. A thread works each address out once. */
#ifndef MPI_CALLERS_H
#define MPI_CALLERS_H

#include "core/map.h"
#include "core/stacks/call_sites.h"
#include "core/stacks/modules.h"
#include "mpi/call.h"

/* A wrapper's own words, as caller_of reads them. Handlers get `arg`, and must pass on that very
 * array. */
#define WRAPPER_WORDS(count)   \
    struct {                   \
        word caller_sp, frame; \
        word arg[count];       \
    }
#define WRAPPER_ORIGIN (word) __builtin_dwarf_cfa(), (word)__builtin_frame_address(0)

enum {
    MOST_HOPS = 32
};

/* As much of a recipe as a frame that is in a call needs. */
struct hop {
    int32_t cfa, pc, fp;
    bool is_from_fp, is_cfa_stored;
    bool saves_fp, saves_fp_by_fp;
};

struct known_place {
    enum {
        PLACE_WITHOUT_ROOM,
        PLACE_OF_PROGRAM,
        PLACE_BETWEEN, /* the program and MPI: its caller counts */
        PLACE_CALLED_BY_PYTHON,
    } kind;
    union {
        struct frame_key key;
        struct hop hop;
    };
};

static inline __attribute__((always_inline)) bool
take_hop(struct peeker *peeker, const struct hop *hop, struct caller *caller)
{
    uintptr_t cfa = (hop->is_from_fp ? caller->fp : caller->sp) + hop->cfa, pc, fp = caller->fp;
    if ((hop->is_cfa_stored && !peek_word(peeker, cfa, &cfa)) || cfa <= caller->sp ||
        !peek_word(peeker, cfa + hop->pc, &pc))
        return false;
    if (hop->saves_fp && !peek_word(peeker, (hop->saves_fp_by_fp ? fp : cfa) + hop->fp, &fp))
        return false;
    *caller = (struct caller){registers_plain_address(pc), cfa, fp};
    return true;
}

/* One thread's. All zeros at first. */
struct callers {
    struct map places; /* an address, or the hash of a place in Python -> what it is */
    unsigned unloadings;
};

static inline bool callers_are_fresh(const struct callers *callers)
{
    return callers->unloadings == __atomic_load_n(&modules_unloadings, __ATOMIC_RELAXED);
}

/* Goes one frame out, if this one is known to lie between the program and MPI. */
static inline __attribute__((always_inline)) bool callers_hop(const struct callers *callers,
                                                              struct caller *caller)
{
    const struct known_place *place = map_find(&callers->places, caller->pc);
    return place && place->kind == PLACE_BETWEEN && take_hop(PEEK_ANYTHING, &place->hop, caller);
}

struct found_caller {
    const struct frame_key *key; /* until the next use of the callers; NULL if there is no room */
    bool is_direct;              /* every call that returns to that frame has this key */
};

/* Leaves `caller` at the first frame that is not between. It does not change errno. */
struct found_caller callers_find(struct callers *callers, const struct mpi_call *call,
                                 struct caller *caller);

#endif
