/* Keeps a spool through its removal. With RemoveIPC, systemd-logind deletes all that a user has in
 * /dev/shm when their last login on the node ends, even if they have a job there.
 *
 * The keeper holds each of the spool's files open. Once they are gone it puts copies in their
 * place, and keeps those up to date for as long as a process still writes to the originals. */
#ifndef LIVE_KEEPER_H
#define LIVE_KEEPER_H

#include "spool/manifest.h"

#include <signal.h>

/* Wakes the keeper. Its process must have it blocked. */
#define KEEPER_SIGNAL SIGIO

struct keeper {
    const char *spool;
    const char *own_file; /* which it leaves alone */
    int folder;
    struct table files;
    uint64_t most_files;
    int64_t supervisor; /* for its user to set, once the manifest has been read */
    bool was_removed, has_news, is_over;
    double next_listing_s, next_unasked_s, next_copy_s;
};

/* Takes over `manifest_fd`, which was opened before the job could remove anything; or is -1. */
void keeper_init(struct keeper *keeper, const char *spool, int manifest_fd, const char *own_file);
void keeper_destroy(struct keeper *keeper);

enum keeper_event {
    KEEPER_ON_TIME,
    KEEPER_PUT_BACK, /* all but the manifest; call keeper_finish_putting_back */
    KEEPER_DONE,     /* the spool has been sealed, or keeper_ask_to_finish has been answered */
};

/* Works until that time on the monotonic clock, or until something happens. */
enum keeper_event keeper_work_until(struct keeper *keeper, double time_s);
void keeper_finish_putting_back(struct keeper *keeper);

/* From another process. Returns whether the keeper has copies to bring up to date a last time. */
bool keeper_ask_to_finish(const char *spool, pid_t keeper);

#endif
