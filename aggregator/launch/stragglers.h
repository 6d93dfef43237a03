/* Stragglers: sruns that outlive what started them while their nodes are still sealing. Open MPI's
 * mpirun does not wait for the srun that runs its daemons, nor does a killed script for any. They
 * are on this node, so no other node has to be polled. */
#ifndef LAUNCH_STRAGGLERS_H
#define LAUNCH_STRAGGLERS_H

enum stragglers {
    SRUNS_OF_MPIRUN,
    ALL_SRUNS,
};

/* Waits, a few seconds at most, for those of the job in whose environment `variable` is `value`. */
void stragglers_wait(enum stragglers which, const char *job_id, const char *variable,
                     const char *value);

#endif
