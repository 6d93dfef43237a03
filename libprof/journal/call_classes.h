/* What each MPI call does. mpi/calls.def gives every call one of these classes, and nothing else
 * judges a call by its name. A call's large-count, non-blocking and persistent forms share it. */
#ifndef JOURNAL_CALL_CLASSES_H
#define JOURNAL_CALL_CLASSES_H

#include <stdbool.h>

#define FAMILY_BITS 0xf0

/* Classes that are alike. A class's number has its family in FAMILY_BITS. */
enum call_family {
    FAMILY_OTHER = 0x00,
    FAMILY_LIFETIME = 0x10,   /* starts or ends MPI */
    FAMILY_MESSAGES = 0x20,   /* between two ranks; also calls on requests, as most are messages' */
    FAMILY_ONE_SIDED = 0x30,  /* on other ranks' windows, and not made by all together */
    FAMILY_COLLECTIVE = 0x40, /* made by all ranks of a group together */
    FAMILY_FILE = 0x50,       /* MPI-IO, even where it is collective */
};

enum call_class {
    CALL_UNKNOWN = FAMILY_OTHER, /* of a name that is not in calls.def */
    CALL_LOCAL,                  /* moves no data, and waits for no other rank */

    CALL_INIT = FAMILY_LIFETIME,
    CALL_FINALIZE, /* may wait until every rank of the world has called it */
    CALL_SESSION,  /* starts or ends a session, which other ranks need not have */

    CALL_SEND = FAMILY_MESSAGES, /* may wait for its receiver */
    CALL_BUFFERED_SEND,          /* returns while its message is still on its way */
    CALL_RECEIVE,                /* waits for its sender */
    CALL_EXCHANGE,               /* sends and receives at once, perhaps with two peers */
    CALL_PROBE,                  /* waits for a sender, but leaves the message */
    CALL_START,                  /* sets off persistent requests, or parts of one */
    CALL_WAIT,                   /* waits for the end of what an earlier call began */
    CALL_POLL,                   /* asks whether something has come or ended, and does not wait */

    CALL_REMOTE_ACCESS = FAMILY_ONE_SIDED, /* reads or writes a window */
    CALL_EPOCH,                            /* opens, flushes or closes a period of such accesses */

    CALL_BARRIER = FAMILY_COLLECTIVE, /* all wait for the last, and no data moves */
    CALL_FENCE,                       /* a barrier that also ends the accesses to a window */
    CALL_FROM_ROOT,                   /* the others wait for the root */
    CALL_TO_ROOT,                     /* the root waits for the others */
    CALL_COMBINE,    /* each gets data that depends on all: all wait for the last */
    CALL_ALL_TO_ALL, /* the same, and each sends a block of its own to each */
    CALL_PREFIX,     /* each waits for the ranks below it */
    CALL_NEIGHBORS,  /* each waits for its neighbours in a topology */
    CALL_HANDLE,     /* makes, changes or frees a communicator or a window */
    CALL_CONNECT,    /* makes a communicator with processes of another world */

    CALL_FILE_ACCESS = FAMILY_FILE, /* one rank reads or writes */
    CALL_FILE_JOINT_ACCESS,         /* all that opened the file read or write together */
    CALL_FILE_UPKEEP,               /* opens, closes, flushes, seeks in or asks about a file */
};

enum call_form {
    FORM_BLOCKING,
    FORM_NONBLOCKING, /* it begins the work, and returns a request */
    FORM_PERSISTENT,  /* it returns a request, which moves nothing until it is started */
};

struct call_meaning {
    enum call_class class;
    enum call_family family;
    enum call_form form;
    bool takes_many_requests; /* an array of them */
};

/* Only the command links these two. The meaning of a name that is not in calls.def is all zeros. */
struct call_meaning call_meaning(const char *name);

/* Whether the names differ at most as a call's large-count form does from the call. */
bool calls_are_same(const char *name, const char *other);

#endif
