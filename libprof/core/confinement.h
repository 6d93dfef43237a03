/* A program may forbid itself system calls with seccomp, on pain of death. If any of ours is among
 * them, the process records no more. */
#ifndef CORE_CONFINEMENT_H
#define CORE_CONFINEMENT_H

/* Each takes the first arguments of a call that the program is about to make, and keeps errno. */
void confinement_before_seccomp(long operation, long flags, long filter);
void confinement_before_prctl(long option, long mode, long filter);

#endif
