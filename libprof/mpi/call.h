/* One MPI call as calls.def describes it, and the handlers that its wrapper may hand it to.
 *
 * Nothing here includes mpi.h. Arguments travel as machine words, counted from 1 as in the
 * standard, and abi.h knows what the words mean under each MPI. */
#ifndef MPI_CALL_H
#define MPI_CALL_H

#include "journal/call_classes.h"

#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t word;

enum {
    MPI_MOST_ARGUMENTS = 13
};

/* Who sends and receives what in a collective. */
enum pattern {
    BARRIER,
    BCAST,
    REDUCE,
    ALLREDUCE,
    EXSCAN,
    REDUCE_SCATTER,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLTOALL,
};

/* The positions of one buffer's arguments; 0 for those that it lacks. */
struct side {
    uint8_t buffer;
    uint8_t count; /* with a type but no count, the buffer holds one element */
    uint8_t type;
    uint8_t counts, types; /* arrays, with an entry for each peer */
    uint8_t peer, tag;
};

struct mpi_call {
    char name[36];
    uint16_t index;
    uint8_t argc;
    bool large;           /* counts are MPI_Count */
    bool persistent;      /* it moves nothing until MPI_Start */
    bool joins_parents;   /* each side of the new intercommunicator names its own `comm` */
    bool leaves_requests; /* it tells of those that are complete, and they live on */
    bool takes_message;   /* it is a probe, and no receive can match what it finds */
    uint8_t class;        /* enum call_class */
    uint8_t pattern;
    struct side send, receive;

    /* Positions, or 0. */
    uint8_t comm, window, root, op, partitions, status;
    uint8_t request;  /* the request that it creates */
    uint8_t requests; /* the request, or array of them, that it is given */
    uint8_t handle;   /* or the one that it is given by value */
    uint8_t count;    /* that array's length */
    uint8_t flag, index_out, outcount;
    uint8_t created; /* the new communicator, window or session */
};

/* Set when threads may be in MPI at once. */
extern bool mpi_concurrent __attribute__((visibility("hidden")));

/* Each handler makes the real call, records it, and returns its result. It may alter `arg`. */
typedef int mpi_handler(const struct mpi_call *call, word *arg);

/* visit.c */
mpi_handler mpi_timed, mpi_query;
mpi_handler mpi_undecoded; /* in place of mpi_timed, for a call that makes an exchange */
/* lifecycle.c */
mpi_handler mpi_init, mpi_finalize, mpi_pcontrol;
/* point_to_point.c; mpi_send and mpi_receive are inline, in send_receive.h */
mpi_handler mpi_exchange, mpi_persistent, mpi_probe;
/* completion.c */
mpi_handler mpi_start, mpi_complete, mpi_free_request;
/* mpi_poll is inline, in polls.h */
/* sends.c */
mpi_handler mpi_cancel, mpi_start_generalized;
/* collectives.c */
mpi_handler mpi_fence; /* mpi_collective is inline, in collectives.h */
/* construction.c */
mpi_handler mpi_create_comm, mpi_create_window, mpi_free_group_holder;
/* datatypes.c */
mpi_handler mpi_free_datatype;
/* one_sided.c */
mpi_handler mpi_one_sided;
/* file_io.c */
mpi_handler mpi_file_transfer, mpi_file_split_end;

#endif
