/* Starting programs: stands in front of the exec family, posix_spawn, system and popen, and takes
 * jobprof's item out of LD_PRELOAD for a program whose loader would fail on it. Any other call goes
 * unchanged to the next definition, which may be another tool's. */
#ifndef CORE_LIFECYCLE_EXEC_H
#define CORE_LIFECYCLE_EXEC_H

/* Finds the functions that exec.c stands in front of, while dlsym is still safe to call. */
void exec_find_originals(void);

#endif
