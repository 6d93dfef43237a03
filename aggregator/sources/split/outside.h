/* What is seen of a process from outside: its CPU time, which a kill would take with it, and when
 * it was stopped, which it cannot know. The watcher keeps this in one file of the spool. */
#ifndef SOURCES_SPLIT_OUTSIDE_H
#define SOURCES_SPLIT_OUTSIDE_H

#include "model/table.h"
#include "split/records.h"

enum {
    MOST_STOPS = 8
};

struct stop {
    int64_t from_ns, to_ns;
    int64_t ns; /* less than that, once later stops have had to join it */
};

struct outside_view {
    int64_t pid, start_ns; /* as in its journal's header */
    struct process_reading reading;
    int64_t tree_cpu_ns; /* of a rank's first process: with all that it has started; or 0 */
    int64_t gone_ns;     /* about when it vanished, if it left no ending; or 0 */
    int64_t stop_count;
    struct stop stops[MOST_STOPS];
    /* The rest is the watcher's own. */
    struct process_reading full[2]; /* the last two that came from /proc */
    int64_t threads_read_at_ns;     /* its age then */
    bool is_at_rest;
};

extern const struct schema outside_schema;

/* Stops come in order. One that begins where the last ended goes on with it. */
void outside_add_stop(struct outside_view *view, int64_t from_ns, int64_t to_ns);

void outside_write(const char *spool, const struct table *views);

/* Returns an empty table if there is no file. The job can have changed the figures in it. */
struct table outside_read(const char *spool);

/* In a container with pids of its own, they mean other processes here. */
bool outside_can_see(const struct journal_header *header);

#endif
