/* A spool that is open for sealing, a checkpoint or `jobprof top`: its launches and their ranks. */
#ifndef SEAL_OPEN_SPOOL_H
#define SEAL_OPEN_SPOOL_H

#include "seal/trace/trace.h"
#include "store/bundle.h"

/* Times on the monotonic clock, after which each is done without. */
extern struct seal_deadlines {
    int64_t names_ns, measuring_ns, traces_ns, samples_ns;
} seal_deadlines;

bool seal_has_time(int64_t deadline_ns);

enum spool_purpose {
    FOR_STEPS_END, /* the job still holds its cores, and runs nothing on them */
    FOR_RECOVERY,
    /* The step may be running. */
    FOR_CHECKPOINT,
    FOR_GLANCE, /* which needs no names of samples */
};

struct open_spool {
    const char *path;
    enum spool_purpose purpose;
    struct manifest manifest;
    struct table settings, exits, roster, spans;
    struct resolver *resolver;
    struct source_states *states; /* NULL until it has been previewed */
};

/* Close it even on failure. */
int open_spool_read(struct open_spool *spool, const char *path, enum spool_purpose purpose,
                    struct error *error);
void open_spool_close(struct open_spool *spool);

/* Once it has its roster: has the sources look it over, and finds the names that they want. */
void open_spool_preview(struct open_spool *spool);

/* For a source's preview. Returns false unless the entry has a journal in which that feature is on,
 * and names are wanted. Destroy the copy, which starts as zeros, either way. */
bool open_spool_preview_journal(const struct open_spool *spool, const struct roster_entry *entry,
                                unsigned feature, struct journal_copy *journal);

/* One launch's part of a spool. Start it as {&spool}. */
struct open_launch {
    const struct open_spool *spool;
    const struct roster_entry *entries, *end;
    bool is_own; /* the spool's own step, not an mpirun inside it */
    struct launch_row launch;
    struct allocation allocation;
    const struct trace_clock *clock; /* NULL while traces are left out */
    struct event_array *held;
    bool lacked_room; /* a write has failed for that, so it gets no bundle */
};

/* Moves on to the roster's next launch, if there is one. */
bool open_launch_next(struct open_launch *part);

/* Returns the id that its step should have, or NULL if steps are numbered as they come. */
char *open_launch_wanted_id(const struct open_launch *part);

typedef int (*step_writer)(const struct open_launch *part, const char *step_folder,
                           struct error *error);

/* Claims the launch's folder, and calls `write` with it under the job's umask; unless the site's
 * rules leave the launch out. */
int open_launch_write(struct open_launch *part, step_writer write, struct names *step_folders,
                      struct error *error);

/* Of the rank whose entries begin there: the process that all its others descend from. */
int64_t open_launch_first_pid(const struct open_launch *part, const struct roster_entry *first);

/* Builds the rank that `*next` belongs to, and moves `*next` past its entries. `writer` takes its
 * trace, if there is a clock. */
void open_launch_build_rank(const struct open_launch *part, const struct roster_entry **next,
                            struct store_writer *writer, struct profile *profile);

/* Writes the ranks of those entries, unless the spool is sealed by another process meanwhile.
 * `bundle` may be NULL; it gets the rank of a rank file. */
int open_launch_write_file(const struct open_launch *part, const struct roster_entry *next,
                           const struct roster_entry *end, const char *path, enum file_kind kind,
                           struct bundle *bundle, struct error *error);

#endif
