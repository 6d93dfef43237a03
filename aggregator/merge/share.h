/* One process's part in merging a step: it reads some of the files, joins in the reduction, and
 * later writes its ranks' rows of the shared tables. No process holds ranks x regions. */
#ifndef MERGE_SHARE_H
#define MERGE_SHARE_H

#include "crew/crew.h"
#include "merge/partial.h"
#include "merge/rank_files.h"
#include "merge/spill.h"
#include "model/heaviest.h"

/* It points into itself, so it must not be moved. */
struct share {
    const struct crew *crew;
    struct partial partial; /* after the reduction, the leader's is the whole step */
    struct spill spill;
    struct table extents; /* how many rows each rank has in each shared table */
    struct schema extent_schema;
    size_t table_count;                       /* of shared tables */
    uint64_t text_widths[MOST_SHARED_TABLES]; /* that they need in a file */
    struct profile own;        /* the tables that the spill's rows point to, as they number them */
    struct table open_threads; /* those that were inside something, which the digest needs */
    bool is_crowded;           /* the step has too many names, so its merge has been cut short */
    size_t counted_rows;       /* of the tree, when that was last judged */
    const struct heaviest *kept; /* or NULL: the names that stay, in a merge of such a step */
};

void share_init(struct share *share, const struct crew *crew, const char *scratch_folder);
void share_destroy(struct share *share);

/* Takes rows out of `rank`. */
void share_add_rank(struct share *share, struct profile *rank);

/* Leaves the leader with the finished step, but for the shared tables. Of those, it has only the
 * open threads. Or else every member `is_crowded`. Returns false if a process is gone. */
bool share_reduce(struct share *share);

/* For a leader that is alone: puts the shared tables into the step. Returns 0 or an errno. */
int share_keep_in_memory(struct share *share);

/* Returns the same to every member: 0, or one of their errnos. */
int agree_on_cause(const struct crew *crew, int cause);

/* For the leader: sets the `rows` and `text_widths` that the step needs. */
void share_measure(const struct share *share, struct shared_file *file);

/* For the leader: has all members write their rows. Returns 0, or the errno of a failure. */
int share_lead_writing(struct share *share, const struct shared_file *file);

/* For the leader: ends the others' share_follow. */
void share_dismiss(const struct share *share);

/* For the other members: writes rows whenever the leader says so. */
void share_follow(struct share *share);

#endif
