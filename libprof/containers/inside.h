/* The trial that container.sh makes of the library, inside a container. */
#ifndef CONTAINERS_INSIDE_H
#define CONTAINERS_INSIDE_H

/* Returns unless this process is that trial. Otherwise, if the container's programs can be
 * profiled, prints the shell's commands that make them so; and exits. */
void container_answer_trial(void);

#endif
