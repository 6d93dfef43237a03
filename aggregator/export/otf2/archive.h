/* Writes an OTF2 archive. libotf2 is optional, so all calls of it are in module/, which only this
 * export loads. Definitions are named by their places in their lists. */
#ifndef EXPORT_OTF2_ARCHIVE_H
#define EXPORT_OTF2_ARCHIVE_H

#include "journal/call_classes.h"

#include <stddef.h>
#include <stdint.h>

#define ARCHIVE_MODULE "lib/jobprof/otf2.so"
#define ARCHIVE_SYMBOL "jobprof_otf2"
/* An archive is this name with ".otf2" and with ".def", and a folder of this name. */
#define ARCHIVE_NAME "traces"

enum archive_event_type {
    ARCHIVE_ENTER,
    ARCHIVE_LEAVE,
    ARCHIVE_SEND,
    ARCHIVE_ISEND,
    ARCHIVE_ISEND_COMPLETE,
    ARCHIVE_RECEIVE,
    ARCHIVE_IRECV_REQUEST,
    ARCHIVE_IRECV,
    ARCHIVE_CANCELLED,
    ARCHIVE_COLLECTIVE_BEGIN,
    ARCHIVE_COLLECTIVE_END,
    ARCHIVE_COLLECTIVE_REQUEST,
    ARCHIVE_COLLECTIVE_COMPLETE,
};

/* In place of a root's rank. The last two are for the root's group of an intercommunicator. */
enum {
    ARCHIVE_NO_ROOT = -1,
    ARCHIVE_ROOT_IS_SELF = -2,
    ARCHIVE_ROOT_IS_IN_GROUP = -3,
};

struct archive_event {
    uint8_t type;
    uint8_t operation; /* from `operation_of` */
    uint32_t subject;  /* a region or a communicator */
    int32_t peer, tag; /* the peer or the root is a rank of the communicator */
    int64_t bytes, received, request;
};

enum archive_region_kind {
    ARCHIVE_OF_USER,
    ARCHIVE_OF_MPI,
    ARCHIVE_OF_PMIX,
    ARCHIVE_OF_FILE,
    ARCHIVE_OF_GPU_CALL,
    ARCHIVE_OF_KERNEL,
    ARCHIVE_OF_COPY,
};

struct archive_region {
    const char *name;
    enum archive_region_kind kind;
    enum call_class class; /* of an MPI call */
    const char *backend;   /* of what ran on a GPU */
};

/* A rank, or one of its GPUs. Ranks come first, and their places are their ranks in the archive. */
struct archive_process {
    const char *name;
    uint32_t host;
    uint32_t rank; /* its own place, or that of the rank that uses it */
};

/* A thread or a stream. The `id` of a rank's main thread is the rank's place. */
struct archive_location {
    const char *name;
    uint64_t id;
    uint32_t process;
    uint64_t events;
};

struct archive_communicator {
    const char *name;
    const uint64_t *members; /* ranks; those of the other group follow */
    uint32_t size, other_size;
};

struct archive_definitions {
    const char *machine, *description;
    int64_t begin_ns, end_ns;
    bool has_all_messages;
    size_t host_count, rank_count, process_count, location_count, region_count, communicator_count;
    const char *const *hosts;
    const struct archive_process *processes;
    const struct archive_location *locations;
    const struct archive_region *regions;
    const struct archive_communicator *communicators;
};

struct archive;
struct archive_stream;

/* After a failure, every function does nothing but free. One archive can be open at a time. */
struct archive_library {
    struct archive *(*open)(const char *folder, size_t ranks);
    /* Returns why it has failed, or NULL. It lasts until the next `open`. */
    const char *(*failure)(void);
    struct archive_stream *(*open_stream)(struct archive *archive, uint64_t location);
    void (*write)(struct archive_stream *stream, int64_t time_ns,
                  const struct archive_event *event);
    void (*close_stream)(struct archive *archive, struct archive_stream *stream);
    /* With NULL, it leaves the archive unfinished. */
    void (*close)(struct archive *archive, const struct archive_definitions *definitions);
    /* Returns OTF2's number for the collective that a call began, or -1 if it has none. */
    int (*operation_of)(const char *call, enum call_class class);
};

#endif
