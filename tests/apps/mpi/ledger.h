/* The ledger: a program states, beside each MPI call, what the standard says that it moves.
 * Each rank writes that to ledger-RANK, and its profile must hold exactly the same.
 *
 * A program defines `exercise`, which runs on three ranks. With -DLARGE it makes the large-count
 * form of every call that has one. */
#ifndef LEDGER_H
#define LEDGER_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define RANKS 3
#define WORLD MPI_COMM_WORLD
#define INT 4L
#define DOUBLE 8L

/* World ranks: this one, and its neighbours on a ring. */
extern int rank, left, right;

/* Every element of `out` is this rank. */
extern int out[1024], in[1024];

void exercise(void);

/* Closes the open region, if any, and opens another. */
void section(const char *name);

void expect_call(const char *name);
void expect_message(const char *name, long sent, long received);
void expect_peer(int world_rank, long bytes);
void expect_warning(const char *words);

/* As expect_message, except that a collective that moves nothing is no message. */
void expect_collective(const char *name, long sent, long received);

void check(bool holds, const char *what, int line);
#define CHECK(condition) check(condition, #condition, __LINE__)

#define CALL(name, ...) (expect_call("MPI_" #name), CHECK(MPI_##name(__VA_ARGS__) == MPI_SUCCESS))

#ifdef LARGE
typedef MPI_Count count_type;
typedef MPI_Aint offset_type;
#define SIZED(name, ...) CALL(name##_c, __VA_ARGS__)
#define SIZED_NAME(name) "MPI_" #name "_c"
#else
typedef int count_type;
typedef int offset_type;
#define SIZED(name, ...) CALL(name, __VA_ARGS__)
#define SIZED_NAME(name) "MPI_" #name
#endif

#define MOVES(sent, received, name, ...) \
    (SIZED(name, __VA_ARGS__), expect_message(SIZED_NAME(name), sent, received))
#define SENDS(bytes, world_rank, name, ...) \
    (MOVES(bytes, 0, name, __VA_ARGS__), expect_peer(world_rank, bytes))
#define RECEIVES(bytes, name, ...) MOVES(0, bytes, name, __VA_ARGS__)

/* The calls that complete requests. */
enum form {
    WAIT,
    TEST,
    WAITALL,
    TESTALL,
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
    FORMS
};

void wait_for(MPI_Request *request);

/* Starts a persistent collective, waits for it and frees it. */
void run_persistent(MPI_Request *request, long sent, long received);

extern MPI_Request collective_request;

#if MPI_VERSION >= 4
#define PERSISTENT(sent, received, name, ...)                      \
    (SIZED(name, __VA_ARGS__, MPI_INFO_NULL, &collective_request), \
     run_persistent(&collective_request, sent, received))
#else
#define PERSISTENT(...) (void)0
#endif

#define BLOCKING(sent, received, name, ...) \
    (SIZED(name, __VA_ARGS__), expect_collective(SIZED_NAME(name), sent, received))

/* A collective in each of its forms. */
#define COLLECTIVE(sent, received, name, iname, ...)                    \
    (BLOCKING(sent, received, name, __VA_ARGS__),                       \
     BLOCKING(sent, received, iname, __VA_ARGS__, &collective_request), \
     wait_for(&collective_request), PERSISTENT(sent, received, name##_init, __VA_ARGS__))

/* For arguments that the standard says are ignored: looking at any of these ends the program. */
#define NO_ARRAY ((void *)16)
#define NO_TYPE MPI_DATATYPE_NULL
#define NO_COUNT 77

#endif
