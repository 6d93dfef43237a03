/* One look at a job's running ranks: the rows that each node's probe prints, and that `jobprof top`
 * gathers. A row is a line of under 1,024 bytes, which is what Slurm forwards in one piece. */
#ifndef TOP_GLANCE_H
#define TOP_GLANCE_H

#include "analysis/hang/hang.h"

/* Every row begins with the launch that it is of. */
struct glanced_step {
    const char *launch, *step, *command;
    int64_t ranks, start_unix_s;
};

struct glanced_rank {
    const char *launch;
    struct waiter waiter;
    const char *node;
    const char *path; /* the regions that it is in, with " > " between */
    int64_t elapsed_ms, resident_bytes;
    int64_t recent_ms, mpi_ms, gpu_ms, cpu_ms; /* the last three within the first, or NOT_KNOWN */
};

/* A rank's time split, with NOT_KNOWN for what was not measured. It would not fit the rank's line.
 */
struct glanced_split {
    const char *launch;
    int64_t rank;
    int64_t recent_ms[SPLIT_PARTS], so_far_ms[SPLIT_PARTS];
};

struct glanced_communicator {
    const char *launch;
    struct communicator_row row;
};

/* The folder of a profile that has just got a checkpoint, or what kept it from that. */
struct glanced_folder {
    const char *folder, *job_id, *trouble;
};

/* A probe's last line. */
struct glanced_node {
    const char *node;
    int64_t spools;
};

struct glance {
    struct table steps, ranks, communicators, folders, nodes, splits;
    size_t silent_nodes; /* that did not answer in time */
    bool has_every_node;
};

void glance_init(struct glance *glance);
void glance_destroy(struct glance *glance);

/* `number` tells which request it answers. */
void glance_print(FILE *out, const struct glance *glance, int64_t number);

/* Returns false for a line that is no probe's. One that answers another request is dropped. */
bool glance_take_line(struct glance *glance, const char *line, int64_t number);

#endif
