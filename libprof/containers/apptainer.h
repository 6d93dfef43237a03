/* Apptainer and Singularity pass LD_PRELOAD on to a container that lacks the library, and start its
 * programs by a way that nothing can stand in front of. So the library, once it is loaded into the
 * runtime's own command, starts that command anew without itself. Where it is safe, it also has the
 * runtime bind the library, the spool and container.sh, which decides the rest from inside. */
#ifndef CONTAINERS_APPTAINER_H
#define CONTAINERS_APPTAINER_H

/* Returns unless this process is such a runtime. Call it before the program's own code runs. */
void apptainer_start_anew(char **arguments);

#endif
