/* The plugin inside slurmstepd. Nothing here fails: a step runs, profiled or not. */
#ifndef SPANK_NODE_H
#define SPANK_NODE_H

#include <slurm/spank.h>

/* As root, before the step's tasks exist: has the spool made, and learns their environment. */
void node_prepare(spank_t spank);

/* Just before the tasks start. Only now has the step a stderr, to tell how preparing went. */
void node_begin_tasks(void);

/* In each task, while it is still root. */
void node_enter_task(spank_t spank);

/* In each task, as the user. */
void node_set_task_environment(spank_t spank);

/* As root, after each task. The last one has the journals sealed. */
void node_note_task_exit(spank_t spank);

#endif
