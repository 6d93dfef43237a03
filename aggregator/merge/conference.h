/* Holds a crew/conference.h over a step's rank files, and keeps what the sources made of it. */
#ifndef MERGE_CONFERENCE_H
#define MERGE_CONFERENCE_H

#include "crew/conference.h"
#include "merge/means.h"
#include "model/source.h"
#include "util/scratch.h"

struct held_conference {
    struct conference conference; /* first, so that its calls can find the rest */
    const struct rank_files *files;
    const struct merge_means *means;
    int64_t start_ns;
    bool may_write; /* in the step's folder */
    bool gave_up;
    bool has_sought_scratch;
    char *scratch;       /* or NULL */
    struct scratch made; /* that folder, in the leader */
    void *outcomes[MOST_SOURCES];
};

/* `files` and `means` must last while ranks are read. */
void conference_init(struct held_conference *held, const struct crew *crew,
                     const struct rank_files *files, const struct merge_means *means,
                     bool may_write);

/* For this process alone, with no deadline and with its scratch folder in TMPDIR. */
void conference_alone(struct held_conference *held, const struct rank_files *files);

/* Runs each source's comparison. Returns false if the watcher gave up, or a process is gone. */
bool conference_compare(struct held_conference *held);

/* Adds their outcomes to a rank that has just been read. */
void conference_amend(const struct held_conference *held, struct profile *rank);

/* The leader's also removes the scratch folder, so the other processes must be done with it. */
void conference_destroy(struct held_conference *held);

#endif
