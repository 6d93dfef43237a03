/* Keeps a process's times on the clock of those who watch and seal it. */
#ifndef CORE_NODE_TIME_H
#define CORE_NODE_TIME_H

/* As the process starts. It makes no system call unless its clocks look shifted. */
void node_time_start(void);

/* A forked child may be in another time namespace than its parent. */
void node_time_check(void);

#endif
