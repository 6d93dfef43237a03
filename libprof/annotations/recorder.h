/* How libjobprof.so reaches the preloaded library. The two may be of different releases, so
 * members are only ever appended, and `size` tells how many there are. */
#ifndef ANNOTATIONS_RECORDER_H
#define ANNOTATIONS_RECORDER_H

#include "jobprof.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A region that a generator or a coroutine was in when it was suspended. */
struct jobprof_held {
    const char *name; /* it lasts until it is resumed; NULL for one that was dropped */
    bool is_iterating;
    long long index;
    int64_t ticks; /* of the iteration so far */
};

/* What an excerpt is to hold. */
enum jobprof_subject {
    JOBPROF_REGION,
    JOBPROF_MPI_CALL,
    JOBPROF_GPU_WORK,
};

struct jobprof_candidate {
    enum jobprof_subject subject;
    const char *name;
    bool is_in_branch, is_on_main_thread;
};

enum jobprof_choice {
    JOBPROF_DROP,
    JOBPROF_KEEP,
    JOBPROF_KEEP_BRANCH, /* and tell the candidates inside it so */
};

typedef enum jobprof_choice jobprof_chooser(void *context,
                                            const struct jobprof_candidate *candidate);

struct jobprof_excerpt;

struct jobprof_recorder {
    size_t size;
    void (*begin)(const char *name);
    void (*end)(const char *name);
    jobprof_handle (*handle_for)(const char *name);
    void (*begin_handle)(jobprof_handle handle);
    void (*end_handle)(jobprof_handle handle);
    void (*set)(const char *key, const char *value);
    void (*set_paused)(bool paused);

    void (*iteration_begin)(const char *loop, long long index);
    void (*iteration_end)(const char *loop);
    void (*loop_end)(const char *loop);

    const char *(*scope_begin)(const char *name);
    void (*scope_end)(const char *scope);

    /* As `end`, but regions that are open inside it go on, one level up. */
    void (*end_alone)(const char *name);

    /* annotations/strands.h has the contracts. */
    unsigned (*depth)(void);
    size_t (*suspend)(unsigned depth, struct jobprof_held *held, size_t most);
    void (*resume)(const struct jobprof_held *held, size_t count);

    /* annotations/excerpt.h has these. */
    struct jobprof_excerpt *(*excerpt_create)(void);
    void (*excerpt_destroy)(struct jobprof_excerpt *excerpt);
    void (*excerpt_set_open)(struct jobprof_excerpt *excerpt, bool is_open);
    const char *(*excerpt_save)(struct jobprof_excerpt *excerpt, jobprof_chooser *choose,
                                void *context);

    unsigned features;   /* of journal/environment.h */
    const char *library; /* the preloaded one's path */

    void (*work)(double flops, double bytes);
};

/* Defined by the preloaded library. Fills in the members for what this process records, and leaves
 * the others as they are. */
void jobprof_connect_recorder(struct jobprof_recorder *recorder);

/* Likewise, for a process that has just loaded that library or set its variables. */
void jobprof_connect_late(struct jobprof_recorder *recorder);

/* The rest is defined by libjobprof.so, for jobprof's other bindings. A member is NULL while the
 * process does not record what it is for, and may be set later on. */
const struct jobprof_recorder *jobprof_private_recorder(void);

/* Loads the library of ENV_INSTALLATION, which starts to record as the other variables say.
 * Returns NULL, or why it could not. */
const char *jobprof_private_load(void);

#endif
