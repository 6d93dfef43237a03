/* What one rank's exchanges add to the timeline: arguments for its MPI calls, and beside each
 * thread a lane with its waiting and its messages. A viewer draws an arrow to the beginning of a
 * slice, and a receive may begin before its send. So each arrow joins two instants on those lanes.
 *
 * The exchanges are sorted by thread and time in a fixed amount of memory. */
#ifndef EXPORT_MESSAGES_H
#define EXPORT_MESSAGES_H

#include "export/matches.h"
#include "export/writer.h"

enum {
    MOST_CALL_ARGUMENTS = 5
};

/* What the ranks of a step share. */
struct step_messages {
    struct step_matches *matches;
    const char *ranks; /* those that are written, as a list of journal/filters.h */
    uint64_t first_arrow;
    int64_t early; /* arrows that would run backwards, and so end when they begin */
    int64_t most_early_ns;
    bool has_failed; /* a temporary file has */
};

/* Reserves an id for each arrow. */
void step_messages_init(struct step_messages *step, struct step_matches *matches, const char *ranks,
                        struct canvas *canvas);

/* Says on stderr what is amiss. */
void step_messages_tell(const struct step_messages *step);

struct rank_messages;

/* Returns NULL if the rank has no exchanges, which the others accept. Go through `tracks` in order.
 */
struct rank_messages *rank_messages_create(struct step_messages *step, struct canvas *canvas,
                                           int64_t rank, const struct table *tracks);
void rank_messages_destroy(struct rank_messages *messages);

/* For each MPI call of a thread's track, with its times before clipping. Returns how many
 * arguments it has. */
size_t rank_messages_describe(struct rank_messages *messages, size_t track, int64_t node,
                              int64_t begin_ns, int64_t end_ns,
                              struct argument arguments[MOST_CALL_ARGUMENTS]);

/* After a track's calls; and last, with the number of tracks, for threads that have none. Returns
 * whether the track has anything for a lane. */
bool rank_messages_seek_lane(struct rank_messages *messages, size_t track);

/* Gives the lane's next slice, which lasts until the next call. A label that has no id is new. */
bool rank_messages_next(struct rank_messages *messages, struct slice *slice);

#endif
