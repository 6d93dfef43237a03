/* Child processes of the command: starting, limiting and reaping them, and two ways to hand one
 * work that may crash or stall. */
#ifndef UTIL_CHILD_H
#define UTIL_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

enum child_link {
    LINK_PIPE,    /* from the child to its parent */
    LINK_STREAM,  /* bytes, both ways */
    LINK_PACKETS, /* whole messages, both ways */
};

/* As fork. Each process gets its own end of the link in `fd`, which an exec closes. A failure
 * leaves nothing open. */
pid_t child_fork(enum child_link link, int *fd);

/* In a child: has it killed when that process ends, or exits if it has ended already. */
void child_die_with(pid_t parent);

/* In a child: has it killed by SIGALRM after so long, whatever signal mask it inherited. */
void child_die_after(unsigned seconds);

/* Each reaps a child and returns its wait status, which is 0 where SIGCHLD is ignored. */
int child_wait(pid_t child);
int child_kill(pid_t child);

/* Returns all that `work` wrote in a child and a NUL; free it. Returns NULL if it did not finish by
 * a time on CLOCK_MONOTONIC, and the child is then killed. */
char *answer_from_child(void (*work)(FILE *out, void *context), void *context, int64_t deadline_ns,
                        size_t *size);

/* Runs `work` in a child, whose stderr is passed on for as long as it is waited for. Returns
 * whether it ended within `wait_s`. If not, it goes on alone, and is killed after `life_s`. The
 * user is told of a child that dies. Where no child can be started, the caller does the work. */
bool run_aside(void (*work)(void *context), void *context, double wait_s, unsigned life_s);

#endif
